// Reordering a crate, and taking tracks out of it.

import { api } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { $$ } from "../lib/dom.js";
import { inTurn } from "../lib/in-turn.js";
import { onSelection } from "../tracks/actions.js";
import { DRAGGED_TRACKS } from "./tree.js";

/** Each chosen track swaps with its unchosen neighbour, so a block moves as one and stops at the end. */
function shifted(ids, isChosen, direction) {
  const order = direction < 0 ? [...ids] : ids.toReversed();
  for (let at = 1; at < order.length; at++) {
    if (isChosen(order[at]) && !isChosen(order[at - 1])) [order[at - 1], order[at]] = [order[at], order[at - 1]];
  }
  return direction < 0 ? order : order.reverse();
}

function movedTo(ids, isChosen, index) {
  const others = (part) => part.filter((id) => !isChosen(id));
  return [...others(ids.slice(0, index)), ...ids.filter(isChosen), ...others(ids.slice(index))];
}

/** `shown()` gives the crate as the page shows it, and `reload()` shows it anew. */
export function editableOrder(table, shown, reload) {
  const rearrange = inTurn(async ({ track_ids: chosen }, change) => {
    const { id, revision, track_ids: before } = shown();
    const isChosen = Set.prototype.has.bind(new Set(chosen ?? before));
    const [track_ids, followed] = [change(before, isChosen), table.current?.id];
    try {
      await api.patch(`/api/crates/${id}`, { expected_revision: revision, track_ids });
    } finally {
      await Promise.all([reload(), table.refresh()]);
    }
    table.moveTo(track_ids.includes(followed) ? track_ids.indexOf(followed) : table.cursor);
  });

  const move = (direction) =>
    onSelection(table, (tracks) => rearrange(tracks, (ids, isChosen) => shifted(ids, isChosen, direction)));
  const takeOut = onSelection(table, async (tracks) => {
    await rearrange(tracks, (ids, isChosen) => ids.filter((id) => !isChosen(id)));
    table.selectAll(false);
  });
  commands({
    moveUp: { keys: ["Alt+ArrowUp"], label: "Play earlier", run: move(-1) },
    moveDown: { keys: ["Alt+ArrowDown"], label: "Play later", run: move(1) },
    takeOut: { keys: ["Delete", "Backspace"], label: "Take out of the crate", run: takeOut },
  });

  const gapAt = ({ clientY }) => Math.round((clientY - table.body.getBoundingClientRect().top) / table.rowHeight);
  const markGap = (index) => {
    for (const row of $$(".track-row", table.body)) {
      row.classList.toggle("gap-above", Number(row.dataset.index) === index);
      row.classList.toggle("gap-below", Number(row.dataset.index) + 1 === index);
    }
  };
  table.body.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes(DRAGGED_TRACKS)) return;
    event.preventDefault();
    markGap(gapAt(event));
  });
  table.body.addEventListener("dragend", () => markGap(null));
  table.body.addEventListener("drop", (event) => {
    event.preventDefault();
    const index = gapAt(event);
    markGap(null);
    rearrange(JSON.parse(event.dataTransfer.getData(DRAGGED_TRACKS)), (ids, isChosen) => movedTo(ids, isChosen, index));
  });
}
