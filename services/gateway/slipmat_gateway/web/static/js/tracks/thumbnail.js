// The small waveforms in lists. Only those still on the page are fetched, a few at a time.

import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { drawWaveform, loadWaveform, surface } from "../music/waveform.js";

const AT_ONCE = 2; // This leaves connections free for searches and audio.
const MOST_KEPT = 2000;
/** By the identity of the audio. @type {Map<string, import("../music/waveform.js").Waveform>} */
const kept = new Map();
/** @type {Set<TrackWave>} */
const waiting = new Set();
let fetching = 0;

const resizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    if (target instanceof TrackWave && contentRect.width && !target.paint()) waiting.add(target);
  }
  for (let free = AT_ONCE - fetching; free > 0; free--) fetchWaiting();
});

class TrackWave extends HTMLElement {
  #canvas = h("canvas", { "aria-hidden": "true", width: 0, height: 0 });

  connectedCallback() {
    this.append(this.#canvas);
    resizes.observe(this);
  }

  disconnectedCallback() {
    resizes.unobserve(this);
    waiting.delete(this);
  }

  paint() {
    const waveform = kept.get(this.dataset.audio ?? "");
    if (waveform) drawWaveform(surface(this.#canvas), waveform);
    return Boolean(waveform);
  }
}
customElements.define("track-wave", TrackWave);

async function fetchWaiting() {
  fetching++;
  for (const wave of waiting) {
    waiting.delete(wave);
    if (wave.paint()) continue;
    const { of = "", audio = "" } = wave.dataset;
    try {
      kept.set(audio, await loadWaveform(of, "overview"));
      if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value ?? "");
      wave.paint();
    } catch (error) {
      if (error instanceof Problem) wave.title = error.message;
      else reportError(error);
    }
  }
  fetching--;
}

/** @param {Track} track */
export const thumbnail = ({ id, pcm_id }) =>
  pcm_id ? h("track-wave", { key: pcm_id, "data-of": id, "data-audio": pcm_id }) : null;
