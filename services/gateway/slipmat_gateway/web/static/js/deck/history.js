// @ts-nocheck
// The track's history, from its events.

import { allItems } from "../lib/api.js";
import { $, h } from "../lib/dom.js";
import { moment, sentence } from "../lib/format.js";
import { present } from "../lib/states.js";
import { session } from "./session.js";

const EVENTS = {
  track_added: "Added",
  track_observed: "File seen anew",
  track_measured: "Analysed",
  track_reviewed: "Approved",
  track_edited: "Tags edited",
  cues_set: "Cues changed",
};

function line({ event, at, user, revision, path, bpm, key }, before) {
  const changes = [
    bpm !== before?.bpm && bpm && `${bpm} BPM`,
    key !== before?.key && key,
    before && path !== before.path && `moved to ${path}`,
  ];
  const what = [EVENTS[event] ?? sentence(event), ...changes].filter(Boolean).join(" · ");
  const when = [user, `revision ${revision}`, moment(at)].filter(Boolean).join(" · ");
  return h("li", {}, h("span.wraps", {}, what), h("span.muted", {}, when));
}

/** @param {Page} page */
export function mountHistory(page) {
  session.on(page, "track", ({ id, editable }) => {
    if (!editable) return;
    const load = async () =>
      (await allItems(`/api/tracks/${id}/history`)).map((item, index, all) => line(item, all[index + 1]));
    present($("#history"), async () => h("ol.lines.history", {}, await load()), { quietly: true });
  });
}
