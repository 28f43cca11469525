// The API key, which is kept until the tab is closed.

// What editors and chats put round a key. A key is ASCII, so none of it can belong to one.
const WRAPPING = /^[\s\p{Cf}\p{Pi}\p{Pf}„‚]+|[\s\p{Cf}\p{Pi}\p{Pf}]+$/gu;

/**
 * The key in what was pasted, unless that holds something which no key can.
 * @type {(pasted: string) => string | undefined}
 */
export const keyIn = (pasted) => pasted.replace(WRAPPING, "").match(/^[!-~]+$/)?.[0];

export const currentKey = () => keyIn(sessionStorage.getItem("key") ?? "");

/** @type {(key: string) => void} */
export const keepKey = (key) => sessionStorage.setItem("key", key);

export const forgetKey = () => sessionStorage.removeItem("key");
