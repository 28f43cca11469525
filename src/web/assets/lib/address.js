// The state that the address holds, and the scroll position that goes with it.

// Browsers refuse changes of the address that come much faster.
const REPLACE_INTERVAL_MS = 120;

let pendingReplace = 0;
let lastReplace = 0;

export const currentQuery = () => new URLSearchParams(location.search);

/** @type {(path: string, query: URLSearchParams | Record<string, string>) => string} */
export function address(path, query) {
  const text = String(new URLSearchParams(query));
  return text ? `${path}?${text}` : path;
}

/**
 * A step that Back undoes. Like Back, it is followed by `popstate`.
 * @type {(url: string) => void}
 */
export function goTo(url) {
  if (url !== location.pathname + location.search) history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * For a link within a page. It can still be opened in another tab.
 * @type {(event: MouseEvent & { currentTarget: HTMLAnchorElement }) => void}
 */
export function followInPlace(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const href = event.currentTarget.getAttribute("href");
  if (href) goTo(href);
}

/**
 * A change that makes no step of its own.
 * @type {(query: Record<string, string>) => void}
 */
export function replaceQuery(query) {
  const replace = () => {
    lastReplace = performance.now();
    history.replaceState(null, "", address(location.pathname, query));
  };
  const wait = lastReplace + REPLACE_INTERVAL_MS - performance.now();
  clearTimeout(pendingReplace);
  if (wait > 0) pendingReplace = setTimeout(replace, wait);
  else replace();
}

const SCROLLS_KEPT = 20;

/** @type {() => [string, number][]} */
const savedScrolls = () => JSON.parse(sessionStorage.getItem("scrolls") ?? "[]");

addEventListener("pagehide", () => {
  sessionStorage.setItem(
    "scrolls",
    JSON.stringify([[location.href, scrollY], ...savedScrolls()].slice(0, SCROLLS_KEPT)),
  );
});

let hasRestored = false;

/** After Back or a reload, the browser's own attempt comes before the page has its content. */
export function restoreScroll() {
  if (hasRestored) return;
  hasRestored = true;
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const saved = savedScrolls().find(([url]) => url === location.href);
  if (saved && arrival?.type !== "navigate") scrollTo(0, saved[1]);
}
