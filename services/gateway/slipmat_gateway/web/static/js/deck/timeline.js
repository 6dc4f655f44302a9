// What analysis drew of the deck's track: its waveforms, sections, vocal passages and suggested cues.

import { api, Problem } from "../lib/api.js";
import { loadWaveform } from "../music/waveform.js";
import { session } from "./session.js";

/** @typedef {import("../music/waveform.js").Waveform} Waveform */
/** @typedef {{ waveform: Waveform | null, overview: Waveform | null, timeline: Api["Timeline"], notice: string }} Drawn */

/** @type {Drawn} */
const BLANK = {
  waveform: null,
  overview: null,
  timeline: { sections: [], vocals: [], suggested_cues: [] },
  notice: "",
};

/** Emits "change". `notice` says why there is no waveform, and `loaded` resolves when the latest load has ended. */
export const drawn = Object.assign(new EventTarget(), BLANK, { loaded: Promise.resolve() });
let loadedFor = "";

/** @param {Partial<Drawn>} fields */
function show(fields) {
  Object.assign(drawn, BLANK, fields).dispatchEvent(new Event("change"));
}

/** @param {string} id @returns {Promise<Partial<Drawn>>} */
async function load(id) {
  try {
    const [waveform, overview, timeline] = await Promise.all([
      loadWaveform(id, "detail"),
      loadWaveform(id, "overview"),
      api.get(`/api/tracks/${id}/timeline`),
    ]);
    return { waveform, overview, timeline };
  } catch (error) {
    if (error instanceof Problem) return { notice: error.message };
    throw error;
  }
}

/** @param {Page} page */
export function mountTimeline(page) {
  session.on(page, "open", () => {
    loadedFor = "";
    show({ notice: "Loading…" });
  });

  session.on(page, "track", ({ id, pcm_id, musical }) => {
    const wanted = JSON.stringify([id, pcm_id, musical]);
    if (wanted === loadedFor) return;
    loadedFor = wanted;
    if (!pcm_id) return show({ notice: "The waveform appears once the track has been analysed." });
    drawn.loaded = load(id).then((fields) => {
      if (wanted === loadedFor) show(fields);
    });
  });
}
