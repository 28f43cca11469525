// Calls and streams, and the seats that this browser holds.

const SEATS_KEPT = 100;
// The server speaks at least every ten seconds.
const SILENCE_MS = 25000;

let clockSkew = 0;

export const serverNow = () => Date.now() + clockSkew;

export const useKey = (key) => sessionStorage.setItem("key", key.trim());

const heldSeats = () => JSON.parse(localStorage.getItem("seats") ?? "[]");

// Tokens by side.
export const seatTokens = (gameId) => heldSeats().find(([id]) => id === gameId)?.[1] ?? {};

export const keepSeats = (gameId, tokens) =>
  localStorage.setItem("seats", JSON.stringify([[gameId, tokens], ...heldSeats()].slice(0, SEATS_KEPT)));

export function notify(refusal) {
  const notice = document.querySelector("#notice");
  notice.textContent = refusal?.message ?? "";
  notice.hidden = !refusal;
  if (["BAD_API_KEY", "ROLE_NOT_ALLOWED"].includes(refusal?.reason)) document.querySelector("#key").hidden = false;
}

async function send(url, options = {}) {
  const key = sessionStorage.getItem("key");
  const response = await fetch(url, { ...options, headers: { ...options.headers, ...(key && { authorization: `Bearer ${key}` }) } });
  if (!response.ok) throw Object.assign(new Error(), await response.json(), { isFinal: response.status < 429 });
  return response;
}

export const get = async (url, headers) => (await send(url, { headers })).json();

export const call = async (method, message = {}) =>
  (await send(`/api/${method}`, { method: "POST", body: JSON.stringify(message) })).json();

function showConnection(state) {
  const label = document.querySelector("#connection");
  label.className = state;
  label.textContent = { live: "Live", offline: "Offline, reconnecting…", done: "" }[state];
}

// EventSource cannot send a key, so this reads the same format by hand.
async function* readEvents(response, onActivity) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    onActivity();
    const blocks = (pending + chunk.value).split("\n\n");
    pending = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries(block.split("\n").map((line) => line.match(/^(\w*):? ?(.*)$/s).slice(1)));
    }
  }
}

// Gives `onMessage` each message once, across any number of broken connections.
export async function follow(url, onMessage, headers = {}) {
  let lastId;
  let wasRefused = false;
  for (let pause = 250; ; pause = Math.min(2 * pause, 4000)) {
    // A browser allows six connections to a host, so a hidden tab gives its own up.
    while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const abort = new AbortController();
    document.addEventListener("visibilitychange", () => abort.abort(), { signal: abort.signal });
    let watchdog;
    const stillAlive = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => abort.abort(), SILENCE_MS);
    };
    try {
      stillAlive();
      const response = await send(url, { signal: abort.signal, headers: { ...headers, ...(lastId && { "last-event-id": lastId }) } });
      const skew = Date.parse(response.headers.get("date")) + 500 - Date.now();
      clockSkew = Math.abs(skew) > 1500 ? skew : 0;
      showConnection("live");
      if (wasRefused) notify();
      wasRefused = false;
      pause = 250;
      let hasEnded = false;
      for await (const { event, id, data } of readEvents(response, stillAlive)) {
        hasEnded = event === "end";
        if (!event) onMessage(JSON.parse(data));
        lastId = id ?? lastId;
      }
      if (hasEnded) return showConnection("done");
    } catch (error) {
      // The server has been restored from a backup, and knows less than this page.
      if (error.reason === "SEQUENCE_OUT_OF_RANGE") return location.reload();
      wasRefused ||= Boolean(error.reason);
      if (error.reason) notify(error);
      if (error.isFinal) return showConnection("done");
    } finally {
      clearTimeout(watchdog);
      abort.abort();
    }
    showConnection("offline");
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
