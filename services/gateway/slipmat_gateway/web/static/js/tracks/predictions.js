// What becomes of predictions: the offers of newer grids, and the range in which tempos are counted.

import { api } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { field, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";

/** @param {string[]} track_ids @param {boolean} accept */
export async function answerOffers(track_ids, accept) {
  /** @param {{ changed: number }} result */
  function describe({ changed }) {
    if (!changed) return { text: "No newer grid was on offer.", undoable: false };
    return { text: accept ? `Took ${count(changed, "newer grid")}.` : `Kept ${count(changed, "grid")}.` };
  }
  await complete(await write.post("/api/analysis/offers", { track_ids, accept }), describe);
}

export function chooseTempoRange() {
  /** @param {string} name @param {number} [value] */
  const bound = (name, value) => h("input", { name, value, type: "number", min: 40, max: 300, step: "any" });
  return ask({
    title: "Tempo range",
    action: "Save",
    body: h(
      "p.muted",
      {},
      "A track can often be counted at two tempos, such as 87 and 174. Those analysed from now on get the one in this range. Leave it empty to follow each file's BPM tag.",
    ),
    load: () => api.get("/api/analysis/settings"),
    view: ({ shown: { tempo_range } }) => ({
      body: h(".row", {}, field("From", bound("low", tempo_range?.low)), field("To", bound("high", tempo_range?.high))),
    }),
    submit({ low, high }) {
      const tempo_range = low || high ? { low: Number(low || 40), high: Number(high || 300) } : null;
      const notice = tempo_range
        ? `Tempos will be counted from ${tempo_range.low} to ${tempo_range.high} BPM. Analyse a track again to recount it.`
        : "No tempo range is set.";
      return write.put("/api/analysis/settings", { tempo_range }, { notice });
    },
  });
}
