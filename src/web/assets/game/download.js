// The button that saves a game as a file.

import { download } from "../lib/download.js";
import { redraw } from "../lib/render.js";
import { button } from "../lib/widgets.js";
import { get } from "../net/calls.js";
import { describeError } from "../net/connection.js";

/** @import { View } from "../lib/dom.js" */

const TIMEOUT_MS = 15000;

export class GameDownload {
  error = "";
  #isFetching = false;

  /** @param {string} gameId */
  constructor(gameId) {
    this.gameId = gameId;
  }

  /** @param {string | undefined} token */
  async #save(token) {
    this.#isFetching = true;
    this.error = "";
    try {
      const options = { timeoutMs: TIMEOUT_MS, failsOnAnyRefusal: true };
      const headers = token ? { "seat-token": token } : undefined;
      const { fileName, text } = await get(`/page/record/${this.gameId}`, { ...options, headers });
      download(fileName, text);
    } catch (error) {
      this.error = describeError(error);
    }
    this.#isFetching = false;
    redraw();
  }

  /**
   * `token` is that of the seat whose view is shown, since a hidden game's file has that seat's secrets.
   * @type {(token: string | undefined) => View}
   */
  button(token) {
    return button("Download", !this.#isFetching && (() => this.#save(token)), { class: "small" });
  }
}
