// Three-band waveforms: bass in blue, mids in amber and treble in white.

import { api } from "../lib/api.js";

/** @typedef {Awaited<ReturnType<typeof loadWaveform>>} Waveform */

const BANDS = /** @type {const} */ ([
  { name: "low", colour: "#2f6df6", weight: 1 },
  { name: "mid", colour: "#f59e2c", weight: 0.8 },
  { name: "high", colour: "#f4f1ea", weight: 0.5 },
]);
const QUIETEST_FULL_HEIGHT = 24; // of 255, so that near silence is not magnified into noise

/** @param {string} trackId @param {"overview" | "detail"} zoom */
export async function loadWaveform(trackId, zoom) {
  const answer = await api.get(`/api/tracks/${trackId}/waveform`, { zoom });
  const bands = BANDS.map(({ name }) => Uint8Array.from(atob(answer[name]), (letter) => letter.charCodeAt(0)));
  const peak = Math.max(QUIETEST_FULL_HEIGHT, ...bands.map((band) => band.reduce((a, b) => Math.max(a, b), 0)));
  return {
    bands,
    peak,
    pointsPerSecond: answer.points_per_second,
    seconds: bands[0].length / answer.points_per_second,
  };
}

/** A cleared context at the screen's resolution, which is drawn on in CSS pixels. @param {HTMLCanvasElement} canvas */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

/**
 * @param {ReturnType<typeof surface>} surface
 * @param {Waveform} waveform
 * @param {{ from?: number, seconds?: number, top?: number, bottom?: number }} [view]
 */
export function drawWaveform({ context, width, height }, waveform, view = {}) {
  const { from = 0, seconds = waveform.seconds, top = 0, bottom = height } = view;
  const [middle, reach] = [(top + bottom) / 2, (bottom - top) / 2];
  const pointsPerPixel = (seconds / width) * waveform.pointsPerSecond;
  // Columns are counted from the track's start, not from the view's edge, or they would shimmer as it scrolls.
  const pointsPerColumn = Math.max(pointsPerPixel, 1);
  const firstPoint = from * waveform.pointsPerSecond;
  waveform.bands.forEach((band, index) => {
    const outline = [];
    const lastPoint = Math.min(firstPoint + (width + 1) * pointsPerPixel + pointsPerColumn, band.length);
    for (
      let column = Math.max(Math.floor(firstPoint / pointsPerColumn) - 1, 0);
      column * pointsPerColumn < lastPoint;
      column++
    ) {
      let level = 0;
      const end = Math.min(Math.floor((column + 1) * pointsPerColumn), band.length);
      for (let point = Math.floor(column * pointsPerColumn); point < end; point++) level = Math.max(level, band[point]);
      const x = ((column + 0.5) * pointsPerColumn - firstPoint) / pointsPerPixel;
      outline.push([x, Math.max((level / waveform.peak) * BANDS[index].weight * reach, 0.3)]);
    }
    context.beginPath();
    for (const [x, size] of outline) context.lineTo(x, middle - size);
    for (const [x, size] of outline.reverse()) context.lineTo(x, middle + size);
    context.fillStyle = BANDS[index].colour;
    context.fill();
  });
}
