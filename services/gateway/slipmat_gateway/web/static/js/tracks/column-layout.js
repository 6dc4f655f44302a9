// Which columns the user has chosen and how wide they are, and the headings that sort and resize them.

import { ask } from "../lib/dialog.js";
import { button, h } from "../lib/dom.js";
import { Store } from "../lib/store.js";
import { stored } from "../lib/stored.js";
import { COLUMNS } from "./columns.js";

/** @typedef {import("./columns.js").Column} Column */

const [NARROWEST, WIDEST] = [40, 900];
const KEY_STEP = 16;
const TICK_WIDTH = 38;
const ON_A_PHONE = ["play", "waveform", "title", "artist", "bpm", "key", "status"];

/** `names` is null until the user has chosen, and the columns then go by the table's width. */
const AUTOMATIC = { names: /** @type {string[] | null} */ (null), widths: /** @type {Record<string, number>} */ ({}) };
const saved = stored(localStorage, "columns", AUTOMATIC);
export const layout = new Store(saved.get());
export const phone = matchMedia("(max-width: 760px)");

/** @param {Partial<typeof AUTOMATIC>} changes */
function change(changes) {
  layout.set(changes);
  saved.set(layout.state);
}

/** @param {number} tableWidth */
export function shownColumns(tableWidth) {
  const names = phone.matches ? ON_A_PHONE : layout.state.names;
  return COLUMNS.filter(({ name, fixed, from = Infinity }) => fixed || (names?.includes(name) ?? tableWidth >= from));
}

/** The CSS variables that lay these columns out. @param {Column[]} columns */
export function gridVariables(columns) {
  const { widths } = layout.state;
  /** @param {Column} column */
  const track = ({ name, width, grow }) =>
    grow && !widths[name] ? `minmax(${width}px, ${grow}fr)` : `${widths[name] ?? width}px`;
  const least = columns.reduce((sum, { name, width }) => sum + (widths[name] ?? width), TICK_WIDTH);
  return { "--columns": [`${TICK_WIDTH}px`, ...columns.map(track)].join(" "), "--least-width": `${least}px` };
}

/** @param {string} name @param {number} width */
const resize = (name, width) =>
  change({ widths: { ...layout.state.widths, [name]: Math.round(Math.min(Math.max(width, NARROWEST), WIDEST)) } });

/** Drag it, or use the arrow keys on it. A double click gives the column its own width back. @param {Column} column */
function resizer({ name, label, width }) {
  /** @param {HTMLElement} handle */
  const widthOf = (handle) => handle.parentElement?.offsetWidth ?? width;
  return h("span.resizer", {
    role: "separator",
    tabindex: 0,
    "aria-label": `Width of ${label}`,
    "aria-orientation": "vertical",
    "aria-valuemin": NARROWEST,
    "aria-valuemax": WIDEST,
    "aria-valuenow": layout.state.widths[name] ?? width,
    onpointerdown(down) {
      down.preventDefault();
      const handle = down.currentTarget;
      // The columns before it stop growing, or the edge would run away from the pointer.
      const widths = { ...layout.state.widths };
      for (
        let cell = handle.parentElement;
        cell;
        cell = /** @type {HTMLElement | null} */ (cell.previousElementSibling)
      ) {
        if (cell.dataset.column) widths[cell.dataset.column] = cell.offsetWidth;
      }
      const released = new AbortController();
      const { signal } = released;
      /** @param {PointerEvent} move */
      const drag = ({ clientX }) => {
        layout.set({ widths });
        resize(name, widths[name] + clientX - down.clientX);
      };
      handle.setPointerCapture(down.pointerId);
      handle.addEventListener("pointermove", drag, { signal });
      handle.addEventListener("lostpointercapture", () => released.abort(), { signal });
    },
    onkeydown(event) {
      const step = { ArrowLeft: -KEY_STEP, ArrowRight: KEY_STEP }[event.key];
      if (!step) return;
      event.preventDefault();
      resize(name, widthOf(event.currentTarget) + step);
    },
    ondblclick: () =>
      change({ widths: Object.fromEntries(Object.entries(layout.state.widths).filter(([other]) => other !== name)) }),
  });
}

/** @param {Column} column @param {string | undefined} sortedBy @param {(sort: string) => void} [onSort] */
export function heading(column, sortedBy, onSort) {
  const { name, label, sort, fixed } = column;
  const direction = sort && { [sort]: "ascending", [`-${sort}`]: "descending" }[sortedBy ?? ""];
  const words =
    sort && onSort
      ? button(h("span.clip", {}, label), () => onSort(direction === "ascending" ? `-${sort}` : sort), "", {
          "data-repeats": true,
        })
      : h(name === "play" ? "span.unseen" : "span.clip", {}, label);
  const attributes = { key: name, role: "columnheader", "aria-sort": direction, "data-column": !fixed && name };
  return h(`.${name}-cell`, attributes, words, !fixed && resizer(column));
}

/** @param {Column[]} shown */
export function chooseColumns(shown) {
  /** @param {Column} column */
  const choice = (column) =>
    h(
      "label.check",
      {},
      h("input", {
        type: "checkbox",
        name: column.name,
        checked: shown.includes(column),
        disabled: column.name === "title",
      }),
      column.label,
    );
  const reset = h("button.quiet", { name: "reset", value: "yes" }, "Go back to the usual columns and widths");
  return ask({
    title: "Columns",
    action: "Show them",
    body: [
      h("button", { hidden: true }), // Enter presses a form's first button, which must not be the one that resets.
      h(".column-choices", {}, COLUMNS.filter(({ fixed }) => !fixed).map(choice)),
      h(".row", {}, reset),
    ],
    submit: (values) => change(values.reset ? AUTOMATIC : { names: ["title", ...Object.keys(values)] }),
  });
}
