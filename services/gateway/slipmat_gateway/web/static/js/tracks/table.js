// A table of tracks that stays quick at any length: only the rows in view exist.

import { holdKeys, inTurn } from "../lib/commands.js";
import { closest, fill, h, iconButton } from "../lib/dom.js";
import { draw, memo } from "../lib/draw.js";
import { failure, loading } from "../lib/states.js";
import { isTextField } from "../lib/typing.js";
import { CellEditors, rate } from "./cell-editing.js";
import { gridVariables, heading, layout, phone, shownColumns } from "./column-layout.js";
import { startDrag } from "./dragging.js";
import { TrackList } from "./list.js";
import { titleOf } from "./parts.js";
import { markPlaying } from "./player.js";
import { comeFrom } from "./sequence.js";
import { tableKeys } from "./table-keys.js";

/** @typedef {import("./columns.js").Column} Column */

const SPARE_ROWS = 6;

/**
 * @typedef {object} Options
 * @property {() => string} name What the list is called elsewhere, such as in the player.
 * @property {() => Child} whenEmpty
 * @property {(sort: string) => void} [onSort]
 * @property {number} [alwaysLoaded] How many rows at the top the page needs for something else.
 * @property {Column[]} [leading] Columns that come before the user's own.
 */

export class TrackTable {
  #options;
  #wasLoading = false;
  /** The table's size is kept, since reading it after each change would make the browser lay the page out twice. */
  #size = { width: 0, height: 0, rowHeight: 1 };
  head = h(".track-row.head", { role: "row", "aria-rowindex": 1 });
  body = h(".track-rows", { role: "rowgroup" });
  grid = h(".track-grid", { role: "grid", tabindex: 0, "aria-label": "Tracks", "aria-multiselectable": "true" });
  foot = h("div");

  /** @param {Page} page @param {Options} options */
  constructor(page, options) {
    this.#options = options;
    this.element = fill(page.$("#tracks"), fill(this.grid, this.head, this.body), this.foot);
    /** @type {{ state: TrackList["state"], scrollTop: number } | undefined} */
    const before = page.remember("table", () => ({ state: this.list.state, scrollTop: this.element.scrollTop }));
    /** @type {TrackList} */
    this.list = new TrackList(before?.state, options.alwaysLoaded);
    this.list.onCursorMove = () => this.revealCursor();
    this.editors = new CellEditors(this.list, this.grid);

    this.#measure();
    for (const store of [this.list, this.editors.store, layout]) store.watch(() => this.#draw(), page.signal);
    this.element.addEventListener("scroll", () => this.#draw(), { passive: true });
    page.onResize(this.element, () => {
      this.#measure();
      this.#draw();
    });
    // Rows stay where they are under a field that is being typed in.
    page.onChange(() => this.#isBeingEdited() || this.list.refresh());
    tableKeys(page, this);

    if (before) {
      this.element.scrollTop = before.scrollTop;
      this.#draw();
      if (before.state.cursor) this.grid.focus({ preventScroll: true });
    }
  }

  get rowHeight() {
    return this.#size.rowHeight;
  }

  get columns() {
    return [...(this.#options.leading ?? []), ...shownColumns(this.#size.width)];
  }

  /** @returns {import("./sequence.js").Origin} */
  get origin() {
    const source = this.list.state.source ?? { filters: {} };
    return { name: this.#options.name(), href: location.pathname + location.search, source };
  }

  /** Keys wait for the rows, so that they act on this list and not on the one before. @param {import("./source.js").Source} source */
  show(source) {
    return holdKeys(() => this.list.show(source));
  }

  revealCursor() {
    const { cursorIndex } = this.list.state;
    const lowest = (cursorIndex + 1) * this.rowHeight + this.head.offsetHeight - this.element.clientHeight;
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, lowest), cursorIndex * this.rowHeight);
    if (!this.#isBeingEdited()) this.grid.focus({ preventScroll: true });
    this.#draw();
  }

  #isBeingEdited() {
    return isTextField(document.activeElement) && this.grid.contains(document.activeElement);
  }

  #measure() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const rowHeight = parseFloat(getComputedStyle(this.element).getPropertyValue("--row-height"));
    this.#size = { width, height, rowHeight };
  }

  #draw() {
    if (!this.element.isConnected) return;
    const { order, selected, loading: isLoading, error, source } = this.list.state;
    if (this.#wasLoading && !isLoading) this.element.scrollTop = 0;
    this.#wasLoading = isLoading;
    const { scrollTop } = this.element;
    const first = Math.max(Math.floor(scrollTop / this.rowHeight) - SPARE_ROWS, 0);
    const last = Math.ceil((scrollTop + this.#size.height) / this.rowHeight) + SPARE_ROWS;
    const { columns } = this;
    const shown = isLoading && error ? [] : order.keys.slice(first, last).map((_, offset) => first + offset);
    const edited = this.editors.store.state.open
      .map(({ key }) => order.keys.indexOf(key))
      .filter((index) => index >= 0);
    const indexes = [...new Set([...shown, ...edited])].sort((a, b) => a - b);

    const variables = { ...gridVariables(columns), "--rows": String(isLoading && error ? 0 : order.total) };
    for (const [name, value] of Object.entries(variables)) this.grid.style.setProperty(name, value);
    const sortedBy = source && "filters" in source ? (source.filters.sort ?? "title") : undefined;
    draw(
      this.head,
      this.#allBox(selected.size, order.total),
      columns.map((column) => heading(column, sortedBy, this.#options.onSort)),
    );
    draw(
      this.body,
      indexes.map((index) => this.#row(index, columns)),
    );
    if (error)
      draw(
        this.foot,
        failure(error, () => this.list.refresh()),
      );
    else draw(this.foot, !order.total && (isLoading ? loading() : this.#options.whenEmpty()));
    this.grid.ariaBusy = String(isLoading && !error);
    this.grid.ariaRowCount = String(order.total + 1);
    this.grid.ariaActiveDescendantElement = this.body.querySelector(".cursor .title-cell");
    markPlaying();
    this.list.look(first, last);
  }

  /** @param {number} size @param {number} total */
  #allBox(size, total) {
    const box = h("input", {
      type: "checkbox",
      checked: size > 0,
      "data-some": size > 0 && size < total,
      "aria-label": size ? "Select none" : "Select all that match",
      onchange: () => inTurn(() => (size ? this.list.selectNone() : this.list.selectAll())),
    });
    return h(".select", { role: "columnheader" }, box, h("span.unseen", {}, "Selected"));
  }

  /** @param {number} index @param {Column[]} columns */
  #row(index, columns) {
    const { order, selected, cursor, source } = this.list.state;
    const key = order.keys[index];
    const track = this.list.track(key);
    if (!track) return h(".track-row.pending", { key: `pending ${key}`, "--index": index, "aria-hidden": "true" });
    const state = {
      index,
      isSelected: selected.has(key),
      isCursor: key === cursor,
      editing: this.editors.columnsOpenIn(key),
    };
    const inputs = [track, state, columns.map(({ name }) => name), source];
    return memo(key, inputs, () => {
      const { isSelected, isCursor, editing } = state;
      const row = {
        origin: this.origin,
        place: index,
        rate: (/** @type {number} */ stars) => rate(this.list, this.list.choose([key]), stars),
      };
      const attributes = {
        role: "row",
        draggable: String(!editing.length),
        "--index": index,
        "data-index": index,
        "data-key": key,
        "data-track": track.id,
        "aria-rowindex": index + 2,
        "aria-selected": String(isSelected),
      };
      const box = h("input", {
        type: "checkbox",
        tabindex: -1,
        checked: isSelected,
        "aria-label": `Select ${titleOf(track)}`,
      });
      return h(
        `.track-row.${track.available ? "" : "missing"}.${isCursor ? "cursor" : ""}`,
        {
          ...attributes,
          onclick: (event) => this.#onClick(event, key),
          ondragstart: (event) => startDrag(event, (isSelected && this.list.chosen()) || this.list.choose([key])),
        },
        h(".select", { role: "gridcell" }, box),
        columns.map((column) =>
          editing.includes(column.name)
            ? h(`.${column.name}-cell`, { role: "gridcell" }, this.editors.field(key, track, column, columns))
            : this.#cell(key, column, column.cell(track, row)),
        ),
      );
    });
  }

  /** @param {string} key @param {Column} column @param {Child} content */
  #cell(key, { name, label, edits }, content) {
    if (!edits || phone.matches) return h(`.${name}-cell`, { role: "gridcell" }, content);
    const edit = () => this.editors.open(key, name);
    const pencil = iconButton("edit", `Edit: ${label}`, edit, { tabindex: -1 });
    return h(
      `.${name}-cell.editable`,
      { role: "gridcell", ondblclick: (event) => void (closest(event, "a") || edit()) },
      content,
      pencil,
    );
  }

  /** @param {MouseEvent} event @param {string} key */
  #onClick(event, key) {
    const { shiftKey, ctrlKey, metaKey } = event;
    const indexOfRow = () => this.list.state.order.keys.indexOf(key);
    if (isTextField(event.target)) return;
    if (closest(event, "a")) {
      this.list.moveTo(indexOfRow());
      comeFrom(this.origin, indexOfRow());
      return;
    }
    const toggles = ctrlKey || metaKey || closest(event, ".select");
    inTurn(
      () => indexOfRow() >= 0 && this.list.moveTo(indexOfRow(), shiftKey ? "range" : toggles ? "toggle" : undefined),
    );
  }
}
