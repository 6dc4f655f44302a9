// Searching within a crate. The rows keep their places, since the order is the set, and the cursor goes to each match.

import { api } from "../lib/api.js";
import { draw } from "../lib/draw.js";
import { count, number } from "../lib/format.js";
import { trackIdOf } from "../tracks/source.js";

/** @param {Page} page @param {import("../tracks/table.js").TrackTable} table @param {string} crateId */
export function findInCrate(page, { list, grid }, crateId) {
  const input = page.$("input[name=q]");
  /** @type {Promise<Set<string> | null>} */
  let matching = Promise.resolve(null);

  /** @param {number} step 0 goes to the first match. */
  async function show(step) {
    const asked = matching;
    const ids = await asked;
    if (asked !== matching || page.signal.aborted) return;
    const { order, cursorIndex } = list.state;
    const places = order.keys.flatMap((key, index) => (ids?.has(trackIdOf(order, key)) ? [index] : []));
    const onward = step < 0 ? places.findLast((at) => at < cursorIndex) : places.find((at) => at > cursorIndex);
    const place = (step ? onward : undefined) ?? places.at(Math.min(step, 0));
    const found =
      place === undefined
        ? count(0, "match", "matches")
        : `${number(places.indexOf(place) + 1)} of ${number(places.length)}`;
    draw(page.$("#found"), ids && found);
    if (place === undefined) return;
    const isTyping = document.activeElement === input;
    list.moveTo(place);
    if (isTyping) input.focus();
  }

  input.addEventListener("input", () => {
    const q = input.value.trim();
    matching = q
      ? api.get(`/api/crates/${crateId}/matches`, { q }).then(({ track_ids }) => new Set(track_ids))
      : Promise.resolve(null);
    show(0);
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") show(event.shiftKey ? -1 : 1);
    if (event.key === "Escape" || event.key === "ArrowDown") {
      event.preventDefault();
      grid.focus({ preventScroll: true });
    }
  });
  page.commands({ search: { keys: ["/"], label: "Find in this crate", run: () => input.select() } });
}
