// A newer grid that waits for an answer, because cues or an export rest on the one that is shown.

import { button, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { answerOffers } from "../tracks/predictions.js";
import { session } from "./session.js";

/** @typedef {import("../music/grid.js").Grid} Grid */

/** @param {import("./session.js").Detail} track @param {Api["MusicalSummary"]} offer */
function note(track, offer) {
  const grid = /** @type {Grid} */ (offer.grid);
  const isTried = JSON.stringify(session.corrections.grid) === JSON.stringify(grid);
  const stopTrying = () => session.correct({ grid: undefined, shift: 0 });
  /** @param {boolean} accept */
  function answer(accept) {
    if (isTried) stopTrying();
    return answerOffers([track.id], accept);
  }
  const found = offer.bpm === track.bpm ? "another grid" : `${offer.bpm} BPM`;
  return h(
    ".note.info.stack",
    {},
    h("p", {}, `A newer analysis finds ${found}. This grid was kept, since cues or an export rest on it.`),
    h(
      ".row",
      {},
      button("Try it", isTried ? stopTrying : () => session.correct({ grid, shift: 0 }), "", {
        "aria-pressed": String(isTried),
      }),
      button("Take the newer", () => answer(true)),
      button("Keep this one", () => answer(false)),
    ),
  );
}

/** @param {Page} page */
export function mountOffer(page) {
  session.on(page, "change", (track) => {
    const shown = track.editable && track.offer && note(track, track.offer);
    draw(page.$("#offer"), shown).hidden = !shown;
  });
}
