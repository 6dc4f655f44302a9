// Following a readiness check, an export or an import, and showing its progress and then its report.

import { finish, Problem } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { number } from "../lib/format.js";

const RETRY_MS = 1000;

/**
 * @typedef {object} Transfer
 * @property {string} doing Such as "Exporting".
 * @property {() => Promise<{ operation: string }>} start
 * @property {(id: string) => Promise<Child>} report What to show once it has completed.
 * @property {(id: string) => unknown} [cancel]
 */

/** The place under a form where its transfers show, one at a time. */
export class Outcome {
  #page;
  #element;
  #controls;

  /** @param {Page} page @param {HTMLElement} element @param {HTMLFieldSetElement} controls Disabled while one runs. */
  constructor(page, element, controls) {
    this.#page = page;
    this.#element = element;
    this.#controls = controls;
  }

  get isBusy() {
    return this.#controls.disabled;
  }

  hide() {
    if (!this.isBusy) this.#element.hidden = true;
  }

  /** @param {Transfer} transfer */
  async follow(transfer) {
    if (this.isBusy) return;
    this.#controls.disabled = true;
    this.#showProgress(transfer, `${transfer.doing}…`);
    try {
      const { operation } = await transfer.start();
      await this.#wait(transfer, operation);
      if (!this.#page.signal.aborted) this.#element.replaceChildren(h(".stack", {}, await transfer.report(operation)));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      draw(this.#element, h(`p.note.${error.reason === "cancelled" ? "" : "bad"}`, { role: "alert" }, error.message));
    } finally {
      this.#controls.disabled = false;
    }
  }

  /** A transfer outlives a restart of the server, so the page waits for that. @param {Transfer} transfer @param {string} id */
  async #wait(transfer, id) {
    while (!this.#page.signal.aborted) {
      try {
        return await finish({ operation: id }, ({ done = 0, total, reason, detail }) => {
          const counted = total && done < total ? `${transfer.doing}: ${number(done)} of ${number(total)}` : null;
          const text = (reason === "parked" && detail) || counted || `${transfer.doing}…`;
          this.#showProgress(transfer, text, id, total ? { value: done, max: total } : {});
        });
      } catch (error) {
        if (!(error instanceof Problem && error.reason === "unreachable")) throw error;
        this.#showProgress(transfer, "Waiting for Slipmat to answer again…");
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  /** @param {Transfer} transfer @param {string} text @param {string} [id] */
  #showProgress({ doing, cancel }, text, id, share = {}) {
    const stop = id && cancel && button("Cancel", () => cancel(id));
    const row = h(".row", { key: "progress" }, h("span.muted.grow", {}, text), stop);
    draw(this.#element, row, h("progress", { "aria-label": doing, ...share })).hidden = false;
  }
}
