/** Saves text that the page has put together as a file. */

/** How long the browser has to start reading the file. */
const KEEP_MS = 60_000;

/**
 * @param {string} fileName characters that a file system may refuse become "_"
 * @param {string} text
 */
export function download(fileName, text) {
  const url = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  const link = document.createElement("a");
  link.href = url;
  link.download = fileName.replace(/[^\p{L}\p{N}._-]+/gu, "_");
  link.click();
  setTimeout(() => URL.revokeObjectURL(url), KEEP_MS);
}
