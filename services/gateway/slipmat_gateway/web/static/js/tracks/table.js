// A table of tracks that stays quick at any length: only the rows in view exist.

import { DRAGGED_TRACKS } from "../crates/tree.js";
import { $, $$, arrange, fill, h } from "../lib/dom.js";
import { onLive } from "../lib/live.js";
import { failure, loading } from "../lib/states.js";
import { COLUMNS } from "./columns.js";
import { Feed } from "./feed.js";
import { titleOf } from "./parts.js";
import { markPlaying } from "./player.js";
import { Selection } from "./selection.js";

const SPARE_ROWS = 6;
const LOOKAHEAD_ROWS = 30;

/** Emits "change" when its tracks or its selection change. */
export class TrackTable extends EventTarget {
  cursor = -1;
  #rows = new Map();
  #loading = null;
  #failed = false;

  constructor(element, { columns = COLUMNS, whenEmpty, onSort }) {
    super();
    Object.assign(this, { element, columns, whenEmpty });
    const onchange = () => this.selectAll(!this.selection.size);
    this.allBox = h("input", { type: "checkbox", "aria-label": "Select all that match", onchange });
    const headings = [
      h(".select", { role: "columnheader" }, this.allBox),
      columns.map((column) => heading(column, onSort)),
    ];
    this.head = h(".track-row.head", { role: "row", "aria-rowindex": 1 }, headings);
    this.body = h(".track-rows", { role: "rowgroup" });
    const grid = { role: "grid", tabindex: 0, "aria-label": "Tracks", "aria-multiselectable": "true" };
    this.grid = h(".track-grid", grid, this.head, this.body);
    this.foot = h("div", {}, loading());
    fill(element, this.grid, this.foot);

    element.addEventListener("scroll", () => this.#update(), { passive: true });
    new ResizeObserver(() => this.#update()).observe(element);
    document.addEventListener("trackschange", () => this.refresh());
    onLive(() => this.refresh());
  }

  /** The rows of the last query stay until the new one answers. */
  show(path, parameters, whole) {
    this.feed?.abort();
    this.feed = new Feed(path, parameters);
    this.selection = new Selection(this.feed, whole);
    [this.cursor, this.#loading, this.#failed, this.element.scrollTop] = [-1, null, false, 0];
    for (const cell of $$("[data-sort]", this.head)) {
      const directions = { [cell.dataset.sort]: "ascending", [`-${cell.dataset.sort}`]: "descending" };
      cell.ariaSort = directions[parameters.sort ?? "title"] ?? null;
    }
    this.#changed();
  }

  refresh() {
    this.feed?.expire();
    this.#failed = false;
    this.#update();
    return this.#loading;
  }

  get current() {
    return this.feed.items[this.cursor];
  }

  selectAll(selected) {
    this.selection.setAll(selected);
    this.#changed();
  }

  /** With `select` "toggle" it flips the row, and with "range" it adds every row on the way. */
  moveTo(index, select) {
    const { items } = this.feed;
    if (!items.length) return;
    const [from, to] = [Math.max(this.cursor, 0), Math.max(Math.min(index, items.length - 1), 0)];
    if (select === "toggle") this.selection.set(items[to].id, !this.selection.has(items[to].id));
    if (select === "range") {
      for (const { id } of items.slice(Math.min(from, to), Math.max(from, to) + 1)) this.selection.set(id, true);
    }
    this.cursor = to;
    const lowest = (to + 1) * this.rowHeight + this.head.offsetHeight - this.element.clientHeight;
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, lowest), to * this.rowHeight);
    this.grid.focus({ preventScroll: true });
    this.#changed();
  }

  get rowHeight() {
    return parseFloat(getComputedStyle(this.element).getPropertyValue("--row-height"));
  }

  #changed() {
    this.#update();
    this.dispatchEvent(new Event("change"));
  }

  #update() {
    if (!this.feed) return;
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(Math.floor(scrollTop / this.rowHeight) - SPARE_ROWS, 0);
    const last = Math.ceil((scrollTop + clientHeight) / this.rowHeight) + SPARE_ROWS;
    if (!this.#loading && !this.#failed && this.feed.lacks(first, last + LOOKAHEAD_ROWS)) {
      this.#loading = this.#load(this.feed, first, last + LOOKAHEAD_ROWS);
    }
    this.grid.ariaBusy = String(this.feed.total === null && !this.#failed);
    if (this.feed.total !== null || this.#failed) this.#draw(first, last);
  }

  async #load(feed, first, last) {
    const error = await feed.load(first, last).catch((error) => error);
    if (feed !== this.feed) return;
    [this.#loading, this.#failed] = [null, Boolean(error)];
    if (error)
      fill(
        this.foot,
        failure(error, () => this.refresh()),
      );
    else fill(this.foot, !feed.total ? this.whenEmpty() : feed.items.length < feed.total && loading("Loading more…"));
    this.#changed();
  }

  #draw(first, last) {
    const { items, total } = this.feed;
    const rows = new Map();
    items.slice(first, last).forEach((track, offset) => {
      const index = first + offset;
      const key = `${index} ${JSON.stringify(track)}`;
      const row = this.#rows.get(key) ?? this.#row(track, index);
      row.ariaSelected = $("input", row).checked = this.selection.has(track.id);
      row.classList.toggle("cursor", index === this.cursor);
      rows.set(key, row);
    });
    this.#rows = rows;
    arrange(this.body, [...rows.values()]);
    this.body.style.setProperty("--rows", items.length);
    this.grid.ariaRowCount = total + 1;
    this.grid.ariaActiveDescendantElement = $(".cursor .title-cell", this.body);
    const { size } = this.selection;
    Object.assign(this.allBox, { checked: size > 0 && size >= total, indeterminate: size > 0 && size < total });
    markPlaying();
  }

  #row(track, index) {
    const onclick = ({ target, shiftKey, ctrlKey, metaKey }) => {
      if (target.closest("a")) return;
      this.moveTo(index, shiftKey ? "range" : (ctrlKey || metaKey || target.closest(".select")) && "toggle");
    };
    const ondragstart = ({ dataTransfer }) => {
      const dragged = (this.selection.has(track.id) && this.selection.shortForm) || { track_ids: [track.id] };
      dataTransfer.setData(DRAGGED_TRACKS, JSON.stringify(dragged));
    };
    const place = { "--index": index, "data-index": index, "aria-rowindex": index + 2, "data-track": track.id };
    const box = h("input", { type: "checkbox", tabindex: -1, "aria-label": `Select ${titleOf(track)}` });
    return h(
      track.available ? ".track-row" : ".track-row.missing",
      { role: "row", draggable: "true", onclick, ondragstart, ...place },
      h(".select", { role: "gridcell" }, box),
      this.columns.map(({ name, cell }) => h(`.${name}-cell`, { role: "gridcell" }, cell(track, index))),
    );
  }
}

function heading({ name, label, unseen, sort = name }, onSort) {
  const cell = h(`.${name}-cell`, { role: "columnheader" });
  if (!sort || !onSort) return fill(cell, h(unseen ? "span.unseen" : "span", {}, label));
  cell.dataset.sort = sort;
  return fill(cell, h("button", { onclick: () => onSort(cell.ariaSort === "ascending" ? `-${sort}` : sort) }, label));
}
