// @ts-nocheck
// What analysis drew of the deck's track: its waveforms, sections, vocal passages and suggested cues.

import { api, Problem } from "../lib/api.js";
import { loadWaveform } from "../music/waveform.js";
import { session } from "./session.js";

const BLANK = { waveform: null, overview: null, timeline: { sections: [], vocals: [], suggested_cues: [] } };

/** Emits "change". `notice` says why there is no waveform. */
export const drawn = Object.assign(new EventTarget(), BLANK, { notice: "" });
let loadedFor;

function show(fields) {
  Object.assign(drawn, fields).dispatchEvent(new Event("change"));
}

/** @param {Page} page */
export function mountTimeline(page) {
  session.on(page, "open", () => {
    loadedFor = null;
    show({ ...BLANK, notice: "Loading…" });
  });

  session.on(page, "track", async ({ id, pcm_id, musical }) => {
    const wanted = JSON.stringify([id, pcm_id, musical]);
    if (wanted === loadedFor) return;
    loadedFor = wanted;
    if (!pcm_id) return show({ ...BLANK, notice: "The waveform appears once the track has been analysed." });
    try {
      const requests = [
        loadWaveform(id, "detail"),
        loadWaveform(id, "overview"),
        api.get(`/api/tracks/${id}/timeline`),
      ];
      const [waveform, overview, timeline] = await Promise.all(requests);
      if (wanted === loadedFor) show({ waveform, overview, timeline, notice: "" });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (wanted === loadedFor) show({ ...BLANK, notice: error.message });
    }
  });
}
