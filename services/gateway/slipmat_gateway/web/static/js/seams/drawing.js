// Draws a seam: both tracks on one timeline as they are heard, and each whole track with the part that is used.

import { Painter, STRIP, VOCALS } from "../deck/drawing.js";
import { drawWaveform } from "../music/waveform.js";
import { channels, extent, valueAt } from "./levels.js";

/** @typedef {import("./levels.js").Seam} Seam */
/** @typedef {import("./levels.js").Curve} Curve */
/** @typedef {import("../music/waveform.js").Waveform} Waveform */

const [CLASH, SWAP, WINDOW, DIM] = ["#ff5560", "#6ee7b7", "#ff8a3d", "#08090bb0"];
const POINTS_PER_SECOND = 100;
const UNHEARD_OPACITY = 0.2;

/**
 * A track's waveform as it lies on the mix's timeline.
 * @param {Waveform} waveform
 * @param {Curve} times The track's time at each time of the mix.
 * @param {(band: number, seconds: number) => number} level
 * @returns {Waveform}
 */
function onTimeline(waveform, times, level) {
  const [from, to] = [times[0][0], times[times.length - 1][0]];
  const length = Math.floor((to - from) * POINTS_PER_SECOND);
  const edges = Array.from({ length: length + 1 }, (_, point) =>
    Math.floor(valueAt(times, from + point / POINTS_PER_SECOND) * waveform.pointsPerSecond),
  );
  const bands = waveform.bands.map((band, index) =>
    new Uint8Array(length).map((_, point) => {
      if (edges[point] < 0) return 0;
      const loudest = Math.max(0, ...band.subarray(edges[point], Math.max(edges[point + 1], edges[point] + 1)));
      return loudest * level(index, from + point / POINTS_PER_SECOND);
    }),
  );
  return { bands, peak: waveform.peak, pointsPerSecond: POINTS_PER_SECOND, seconds: to - from };
}

/** @param {HTMLCanvasElement} canvas @param {Seam} seam @param {(Waveform | null)[]} waveforms */
export function drawMix(canvas, seam, waveforms) {
  const { from, to } = extent(seam);
  const painter = new Painter(canvas, from, to - from);
  const middle = painter.height / 2;
  const lanes = [
    { top: STRIP, bottom: middle - STRIP / 2, sections: 0, vocals: middle - STRIP * 1.5 },
    { top: middle + STRIP / 2, bottom: painter.height - STRIP, sections: painter.height - STRIP + 1 },
  ];
  for (const [index, side] of [seam.outgoing, seam.incoming].entries()) {
    const { top, bottom, sections, vocals = top + 1 } = lanes[index];
    const { fader, bass } = channels(seam)[index];
    const times = seam.beats.map((beat) => [beat[0], beat[index]]);
    const inverse = times.map(([mix, own]) => [own, mix]);
    const inMix = (/** @type {number} */ seconds) => valueAt(inverse, seconds);
    const waveform = waveforms[index];
    if (waveform) {
      const view = { top: top + 4, bottom: bottom - 4 };
      /** @param {number} band @param {number} at */
      const heard = (band, at) => valueAt(fader, at) * (band === 0 ? valueAt(bass, at) : 1);
      painter.context.globalAlpha = UNHEARD_OPACITY;
      drawWaveform(
        painter,
        onTimeline(waveform, times, () => 1),
        view,
      );
      painter.context.globalAlpha = 1;
      drawWaveform(painter, onTimeline(waveform, times, heard), view);
    }
    const moved = side.sections.map(({ kind, start_seconds, end_seconds }) => ({
      kind,
      start_seconds: inMix(start_seconds),
      end_seconds: inMix(end_seconds),
    }));
    painter.sections(
      moved.filter((section) => section.start_seconds < section.end_seconds),
      sections,
    );
    for (const [start, end] of side.vocals.map((span) => span.map(inMix))) {
      if (start < end) painter.namedBand("Vocals", start, end, vocals, VOCALS);
    }
    for (const [bar, seconds] of side.bar_lines.entries()) {
      const isShown = from < inMix(seconds) && inMix(seconds) < to;
      if (isShown)
        painter.line(inMix(seconds), top, bottom - top, (bar + 1 - side.bar) % 4 ? "#ffffff20" : "#ffffff60");
    }
  }
  for (const [start, end] of seam.vocal_clashes) {
    painter.band(start, end, STRIP, painter.height - 2 * STRIP, `${CLASH}38`);
    painter.band(start, end, middle - STRIP / 2, STRIP - 1, CLASH);
    painter.namedBand("Both sing", start, end, STRIP + 1, CLASH);
  }
  drawMoments(painter, seam, middle - STRIP / 2);
}

/** @param {Painter} painter @param {Seam} seam @param {number} top */
function drawMoments(painter, { outgoing, bass_swap_seconds }, top) {
  const isNarrow = painter.width < 500;
  /** @type {[string, number, string][]} */
  const moments = [
    [isNarrow ? "In" : "Next track in", outgoing.seconds, WINDOW],
    [isNarrow ? "Bass" : "Bass swap", bass_swap_seconds, SWAP],
    [isNarrow ? "Out" : "First track out", outgoing.end_seconds, WINDOW],
  ];
  for (const [name, seconds, colour] of moments) {
    painter.line(seconds, STRIP, painter.height - 2 * STRIP, colour, 1.5);
    painter.flag(name, seconds, top, colour);
  }
}

/**
 * What is never heard in the set is dimmed: the outgoing track after the mix, and the incoming one before it.
 * @param {HTMLCanvasElement} canvas @param {Seam} seam @param {number} index @param {Waveform | null} waveform
 */
export function drawWhole(canvas, seam, index, waveform) {
  const [side, duration] = [index ? seam.incoming : seam.outgoing, seam.tracks[index].duration_seconds];
  const painter = new Painter(canvas, 0, duration);
  const bottom = painter.height - STRIP;
  if (waveform) drawWaveform(painter, waveform, { seconds: duration, top: 3, bottom: bottom - 3 });
  painter.sections(side.sections, bottom + 1);
  for (const [start, end] of side.vocals) painter.band(start, end, bottom - 3, 3, VOCALS);
  if (index) painter.band(0, side.seconds, 0, bottom, DIM);
  else if (side.end_seconds < duration) painter.band(side.end_seconds, duration, 0, bottom, DIM);
  const [left, right] = [side.seconds, Math.min(side.end_seconds, duration)].map((seconds) => painter.x(seconds));
  Object.assign(painter.context, { strokeStyle: WINDOW, lineWidth: 2 });
  painter.context.strokeRect(left + 1, 1, right - left - 2, bottom - 2);
}
