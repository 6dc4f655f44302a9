// Reordering a crate, and taking tracks out of it. Each change shows at once, and is sent as a move of named entries.

import { $$ } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { write } from "../lib/writes.js";
import { acceptDrag, dropped } from "../tracks/dragging.js";
import { addToCrate } from "./crates.js";

/** @typedef {import("../tracks/list.js").Chosen} Chosen */

/** @param {Page} page @param {import("../tracks/table.js").TrackTable} table @param {string} crateId */
export function editableOrder(page, table, crateId) {
  const { list, body } = table;

  /** Puts the rows together in the gap above the row at `index`. @param {Chosen} chosen @param {number} index */
  function moveTo({ keys: entry_ids, name }, index) {
    const { order } = list.state;
    const moved = new Set(entry_ids);
    const [above, below] = [order.keys.slice(0, index), order.keys.slice(index)].map((part) =>
      part.filter((key) => !moved.has(key)),
    );
    const keys = [...above, ...entry_ids, ...below];
    if (keys.every((key, place) => key === order.keys[place])) return;
    list.setOrder({ ...order, keys });
    if (list.state.cursor) table.revealCursor();
    const notice = `Moved ${name} to place ${above.length + 1}.`;
    write.post(`/api/crates/${crateId}/entries/move`, { entry_ids, before: below[0] ?? null }, { notice });
  }

  /** @param {number} direction */
  function move(direction) {
    const chosen = list.chosen();
    if (!chosen) return;
    const { keys } = list.state.order;
    const [first, last] = [chosen.keys[0], chosen.keys[chosen.keys.length - 1]].map((key) => keys.indexOf(key));
    moveTo(chosen, direction < 0 ? Math.max(first - 1, 0) : last + 2);
  }

  function takeOut() {
    const chosen = list.chosen();
    if (!chosen) return;
    const { order } = list.state;
    const gone = new Set(chosen.keys);
    const keys = order.keys.filter((key) => !gone.has(key));
    const cursor = keys[Math.min(order.keys.indexOf(chosen.keys[0]), keys.length - 1)] ?? null;
    list.setOrder({ ...order, keys, total: keys.length }, { cursor });
    const name = gone.size === 1 ? chosen.name : count(gone.size, "track");
    write.post(
      `/api/crates/${crateId}/entries/remove`,
      { entry_ids: chosen.keys },
      { notice: (crate) => `Took ${name} out of “${crate.name}”.` },
    );
  }

  page.commands({
    moveUp: { keys: ["Alt+ArrowUp"], label: "Play earlier", repeats: true, run: () => move(-1) },
    moveDown: { keys: ["Alt+ArrowDown"], label: "Play later", repeats: true, run: () => move(1) },
    takeOut: { keys: ["Delete", "Backspace"], label: "Take out of the crate", run: takeOut },
  });

  /** @param {DragEvent} event */
  const gapAt = ({ clientY }) =>
    Math.max(Math.round((clientY - body.getBoundingClientRect().top) / table.rowHeight), 0);
  /** @param {number | null} index */
  function markGap(index) {
    for (const row of $$(".track-row", body)) {
      row.classList.toggle("gap-above", Number(row.dataset.index) === index);
      row.classList.toggle("gap-below", Number(row.dataset.index) + 1 === index);
    }
  }
  table.element.addEventListener("dragover", (event) => acceptDrag(event) && markGap(gapAt(event)));
  table.element.addEventListener("dragleave", () => markGap(null));
  table.element.addEventListener("drop", (event) => {
    markGap(null);
    const chosen = dropped(event);
    if (!chosen) return;
    const isFromHere = chosen.keys.every((key) => list.state.order.trackIds?.has(key));
    if (isFromHere) moveTo(chosen, gapAt(event));
    else addToCrate(crateId, chosen.track_ids);
  });
}
