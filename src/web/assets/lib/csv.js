// Saves a table as CSV that a spreadsheet opens safely.

import { download } from "./download.js";
import { button } from "./widgets.js";

/** @import { View } from "./dom.js" */
/** @typedef {string | number | boolean | undefined} Cell */

// Without this, Excel does not take the file for UTF-8.
const BYTE_ORDER_MARK = "\ufeff";

/**
 * An apostrophe keeps text from being read as a formula, even by a spreadsheet that splits cells at semicolons.
 * @type {(cell: Cell) => string}
 */
function escapeCell(cell) {
  if (typeof cell === "number") return String(Number(cell.toFixed(6)));
  if (typeof cell !== "string") return String(cell ?? "");
  const text = cell.replace(/\p{Cc}/gu, " ").replace(/(^|;)(?=\s*[^\s\p{L}\p{N}])/gu, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

/**
 * The first row's keys are the headings.
 * @type {(rows: Record<string, Cell>[]) => string}
 */
function toCsv(rows) {
  const lines = [Object.keys(rows[0] ?? {}), ...rows.map((row) => Object.values(row).map(escapeCell))];
  return BYTE_ORDER_MARK + lines.map((cells) => `${cells.join(",")}\r\n`).join("");
}

/** @type {(fileName: string, rows: () => Record<string, Cell>[]) => View} */
export const csvButton = (fileName, rows) =>
  button("Download CSV", () => download(fileName, toCsv(rows())), { class: "small" });
