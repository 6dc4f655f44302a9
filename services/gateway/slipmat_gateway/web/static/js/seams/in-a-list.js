// The ways to hear the seams of a list of tracks: a button between each two rows, and two keys.

import { iconButton } from "../lib/dom.js";
import { notify } from "../lib/notices.js";
import { titleOf } from "../tracks/parts.js";
import { trackIdOf } from "../tracks/source.js";
import { hearSeams } from "./dialog.js";

/** @param {Page} page @param {() => import("../tracks/list.js").TrackList} list */
export function seamsOf(page, list) {
  /** @param {Parameters<typeof hearSeams>[1]} options */
  function hear(options) {
    const { order } = list().state;
    if (order.keys.length < 2) return notify("A seam needs two tracks.", { tone: "info" });
    const trackIds = order.keys.map((key) => trackIdOf(order, key));
    return hearSeams(trackIds, options);
  }
  /** @param {number} place */
  const hearBefore = (place) => hear({ index: place - 1 });

  page.commands({
    hearSeam: {
      keys: ["H"],
      label: "Hear the seam after this track",
      run: () => hear({ index: list().state.cursorIndex }),
    },
    audition: { keys: ["Shift+H"], label: "Audition the whole set", run: () => hear({ through: true }) },
  });
  /** @type {import("../tracks/columns.js").Column} */
  const column = {
    name: "seam",
    label: "Seam",
    width: 24,
    fixed: true,
    cell: (track, { place }) =>
      place > 0 &&
      iconButton("seam", `Hear the seam into ${titleOf(track)}`, () => hearBefore(place), { tabindex: -1 }),
  };
  return { column, hearBefore };
}
