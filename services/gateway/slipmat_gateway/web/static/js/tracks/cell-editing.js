// Editing a track in its row: stars by a click or a digit, and text in a field that takes its cell's place.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { Store } from "../lib/store.js";
import { autosave } from "../lib/typing.js";
import { write } from "../lib/writes.js";
import { splitLabels, titleOf } from "./parts.js";

/** @typedef {import("./columns.js").Column} Column */
/** @typedef {{ key: string, column: string }} Cell */

/** The cells that hold a field. There can be several, since one stays until its text has been saved. */
export class CellEditors {
  store = new Store({ open: /** @type {Cell[]} */ ([]) });

  /** @param {import("./list.js").TrackList} list @param {HTMLElement} grid */
  constructor(list, grid) {
    this.list = list;
    this.grid = grid;
  }

  /** @param {string} key */
  columnsOpenIn(key) {
    return this.store.state.open.filter((cell) => cell.key === key).map(({ column }) => column);
  }

  /** @param {string} key @param {string} column */
  open(key, column) {
    if (!this.columnsOpenIn(key).includes(column))
      this.store.set({ open: [...this.store.state.open, { key, column }] });
    const field = this.grid.querySelector(`[data-key="${key}"] .${column}-cell input`);
    if (field instanceof HTMLInputElement) {
      field.focus();
      field.select();
    }
  }

  /** @param {string} key @param {string} column */
  #close(key, column) {
    this.store.set({ open: this.store.state.open.filter((cell) => cell.key !== key || cell.column !== column) });
  }

  /** @param {string} key @param {Track} track @param {Column} column @param {Column[]} columns Those that Tab goes through. */
  field(key, track, column, columns) {
    const { name, label, edits = "title" } = column;
    const saving = autosave(async (text) => {
      const value = { labels: splitLabels(text), year: Number(text) }[/** @type {string} */ (edits)] ?? text.trim();
      const notice = `Changed the ${label.toLowerCase().replace("my ", "")} of “${titleOf(track)}”.`;
      const saved = await write.patch(`/api/tracks/${track.id}`, { [edits]: value }, { notice });
      this.list.change([track.id], { [edits]: saved[edits] });
    });
    return h("input.cell-editor", {
      value: [track[edits] ?? ""].flat().join(", "),
      "aria-label": `${label} of ${titleOf(track)}`,
      dir: "auto",
      autocomplete: "off",
      ...(edits === "year" && { inputmode: "numeric", pattern: "\\d{0,4}", title: "A year, such as 1999" }),
      onblur: async (event) => {
        const field = event.currentTarget;
        await saving.onblur(event);
        if (field.ariaInvalid !== "true" && field !== document.activeElement) this.#close(key, name);
      },
      onkeydown: (event) => {
        saving.onkeydown(event);
        if (event.defaultPrevented) return this.grid.focus({ preventScroll: true });
        const editable = columns.filter(({ edits }) => edits);
        const next = event.key === "Tab" && editable[editable.indexOf(column) + (event.shiftKey ? -1 : 1)];
        if (!next) return;
        event.preventDefault();
        this.open(key, next.name);
      },
    });
  }
}

/** @param {import("./list.js").TrackList} list @param {import("./list.js").Chosen} chosen @param {number} rating */
export function rate(list, { track_ids, name }, rating) {
  list.change(track_ids, { rating });
  /** @param {number} changed */
  const describe = (changed) => {
    const what = changed === track_ids.length ? name : count(changed, "track");
    return rating ? `Gave ${what} ${count(rating, "star")}.` : `Took the stars from ${what}.`;
  };
  return write.patch(
    "/api/tracks",
    { track_ids, details: { rating } },
    { notice: (answer) => ("changed" in answer && answer.changed ? describe(answer.changed) : null) },
  );
}
