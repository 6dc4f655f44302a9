// The small waveforms in lists. Only those still on the page are fetched, a few at a time.

import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { drawWaveform, loadWaveform, surface } from "../music/waveform.js";

const AT_ONCE = 2; // leaves connections free for searches and audio
const MOST_KEPT = 2000;
const kept = new Map();
const trackOf = new WeakMap();
const waiting = new Set();
const watched = new Set();
let fetching = 0;

const resizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) if (contentRect.width && !paint(target)) waiting.add(target);
  for (const canvas of watched) {
    if (canvas.isConnected) continue;
    resizes.unobserve(canvas);
    watched.delete(canvas);
    waiting.delete(canvas);
  }
  for (let free = AT_ONCE - fetching; free > 0; free--) fetchWaiting();
});

function paint(canvas) {
  const waveform = kept.get(trackOf.get(canvas).pcm_id);
  if (waveform) drawWaveform(surface(canvas), waveform);
  return Boolean(waveform);
}

async function fetchWaiting() {
  fetching++;
  for (const canvas of waiting) {
    waiting.delete(canvas);
    if (!canvas.isConnected || paint(canvas)) continue;
    const track = trackOf.get(canvas);
    try {
      kept.set(track.pcm_id, await loadWaveform(track.id, "overview"));
      if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
      paint(canvas);
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
      canvas.title = error.message;
    }
  }
  fetching--;
}

export function thumbnail(track) {
  const canvas = h("canvas", { "aria-hidden": "true", width: 0, height: 0 });
  if (track.pcm_id) {
    trackOf.set(canvas, track);
    watched.add(canvas);
    resizes.observe(canvas);
  }
  return canvas;
}
