// Draws the deck's two waveforms, with the grid, sections, vocals and cues over them.

import { sentence } from "../lib/format.js";
import { beatAt } from "../music/grid.js";
import { drawWaveform, surface } from "../music/waveform.js";
import { cueColour, inkOn, padName } from "./cue-colours.js";

/** @typedef {import("./timeline.js").Drawn & { cues: Api["Cue"][] }} Scene */
/** @typedef {import("../music/grid.js").Beat} Beat */

const SECTION_COLOURS = {
  intro: "#3aa794",
  groove: "#a07be0",
  build: "#d9a52e",
  drop: "#e5555b",
  breakdown: "#5b8cf0",
  outro: "#8b93a6",
};
export const VOCALS = "#d98cff";
const [MARKER, PLAYHEAD, INK] = ["#6ee7b7", "#ff3347", "#08090b"];
const FONT = "600 10px Inter, system-ui, sans-serif";
export const STRIP = 16;
const FLAG_PADDING = 8;
const HANDLE_WIDTH = 7;
export const FLAG_BOTTOM = 2 * STRIP;

/** @param {Api["Cue"]} cue */
const flagText = ({ pad, name = "" }, named = true) =>
  [pad != null && padName(pad), named && name.slice(0, 24)].filter(Boolean).join(" ");

/** @param {HTMLCanvasElement} canvas @param {Api["Cue"]} cue */
export const flagWidth = (canvas, cue) =>
  (canvas.getContext("2d")?.measureText(flagText(cue)).width ?? 0) + FLAG_PADDING;

/** A memory cue that mirrors a hot cue would hide its pad's letter. @template {Api["Cue"]} Cue @param {Cue[]} cues */
export function withoutMirrors(cues) {
  const placeOf = (/** @type {Cue} */ { seconds, end_seconds }) => `${seconds} ${end_seconds}`;
  const hot = new Set(cues.filter(({ pad }) => pad != null).map(placeOf));
  return cues.filter((cue) => cue.pad != null || !hot.has(placeOf(cue)));
}

/** Draws by time, for the view that starts at `from` and lasts `seconds`. */
export class Painter {
  /** @param {HTMLCanvasElement} canvas @param {number} from @param {number} seconds */
  constructor(canvas, from, seconds) {
    const { context, width, height } = surface(canvas);
    this.context = context;
    this.width = width;
    this.height = height;
    this.from = from;
    this.seconds = seconds;
    Object.assign(this.context, { font: FONT, textBaseline: "middle" });
  }

  /** @param {number} seconds */
  x(seconds) {
    return ((seconds - this.from) / this.seconds) * this.width;
  }

  /** @param {number} start @param {number} end @param {number} top @param {number} height @param {string} colour */
  band(start, end, top, height, colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(this.x(start), top, Math.max(this.x(end) - this.x(start) - 1, 1), height);
  }

  /** @param {number} seconds @param {number} top @param {number} height @param {string} colour */
  line(seconds, top, height, colour, thickness = 1) {
    this.context.fillStyle = colour;
    this.context.fillRect(this.x(seconds) - thickness / 2, top, thickness, height);
  }

  /** @param {string} text @param {number} x @param {number} top @param {string} colour */
  text(text, x, top, colour) {
    this.context.fillStyle = colour;
    this.context.fillText(text, x + 4, top + STRIP / 2);
  }

  /** @param {string} text @param {number} seconds @param {number} top @param {string} colour */
  flag(text, seconds, top, colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(this.x(seconds), top, this.context.measureText(text).width + FLAG_PADDING, STRIP - 1);
    this.text(text, this.x(seconds), top, inkOn(colour));
  }

  /**
   * A band whose name stays in view, if there is room for it.
   * @param {string} name
   * @param {number} start
   * @param {number} end
   * @param {number} top
   * @param {string} colour
   */
  namedBand(name, start, end, top, colour) {
    this.band(start, end, top, STRIP - 1, `${colour}48`);
    const x = Math.max(this.x(start), 0);
    if (this.x(end) - x > this.context.measureText(name).width + 8) this.text(name, x, top, "#e9eaee");
  }

  /** @param {Api["Section"][]} sections @param {number} top */
  sections(sections, top) {
    for (const { kind, start_seconds, end_seconds } of sections) {
      this.namedBand(sentence(kind), start_seconds, end_seconds, top, SECTION_COLOURS[kind]);
    }
  }

  /** @param {Api["Cue"][]} cues @param {number} top @param {number} height @param {{ named: boolean }} options */
  cues(cues, top, height, { named }) {
    for (const cue of withoutMirrors(cues)) {
      const colour = cueColour(cue);
      if (cue.end_seconds) this.band(cue.seconds, cue.end_seconds, top, height, `${colour}26`);
      this.line(cue.seconds, top, height, colour, 1.5);
      if (cue.end_seconds && named) this.line(cue.end_seconds, top, STRIP - 1, colour, HANDLE_WIDTH);
      this.flag(flagText(cue, named), cue.seconds, top, colour);
    }
  }

  /** @param {Beat[]} beats @param {number} top @param {number} height @param {boolean} isBold */
  grid(beats, top, height, isBold) {
    const [barColour, beatColour, thickness] = isBold ? [MARKER, `${MARKER}c0`, 2] : ["#ffffffb0", "#ffffff48", 1];
    const shown = beats.slice(Math.max(beatAt(beats, this.from) - 4, 0), beatAt(beats, this.from + this.seconds) + 1);
    const beatPixels = shown.length > 1 ? this.x(shown[1].seconds) - this.x(shown[0].seconds) : Infinity;
    const barsApart = [1, 4, 16].find((bars) => bars * 4 * beatPixels > 36) ?? 64;
    for (const { seconds, place, bar } of shown) {
      const isNumbered = place === 1 && (bar - 1) % barsApart === 0;
      if (isNumbered) {
        this.line(seconds, 0, top + height, barColour, thickness);
        this.text(String(bar), this.x(seconds), 0, "#c6cad4");
      } else if (beatPixels > 6 || (place === 1 && beatPixels > 2)) {
        this.line(seconds, top, height, beatColour, thickness);
      }
    }
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene & { grid: import("../music/grid.js").Grid | null, beats: Beat[], loop: import("./transport.js").Loop | null, playhead: number, seconds: number, boldGrid?: boolean }} scene
 */
export function drawDetail(
  canvas,
  { waveform, timeline, grid, beats, cues, loop, playhead, seconds, boldGrid = false },
) {
  const painter = new Painter(canvas, playhead - seconds / 2, seconds);
  const [top, bottom] = [STRIP, painter.height - STRIP];
  if (loop) painter.band(loop.seconds, loop.end_seconds, top, bottom - top, "#55d48f38");
  if (waveform) drawWaveform(painter, waveform, { from: painter.from, seconds, top: top + 4, bottom: bottom - 4 });
  painter.sections(timeline.sections, bottom + 1);
  for (const [start, end] of timeline.vocals) painter.namedBand("Vocals", start, end, bottom - STRIP + 1, VOCALS);
  painter.grid(beats, top, bottom - top, boldGrid);
  let clearFrom = -Infinity;
  for (const { start_seconds, bpm } of grid && grid.segments.length > 1 ? grid.segments : []) {
    if (painter.x(start_seconds) < clearFrom) continue;
    painter.line(start_seconds, top, bottom - top, MARKER);
    painter.flag(bpm.toFixed(2), start_seconds, top + STRIP, MARKER);
    clearFrom = painter.x(start_seconds) + 48;
  }
  painter.cues(cues, top, bottom - top, { named: true });
  painter.line(playhead, 0, painter.height, INK, 4);
  painter.line(playhead, 0, painter.height, PLAYHEAD, 2);
}

/** @param {HTMLCanvasElement} canvas @param {Scene & { duration: number }} scene */
export function drawOverview(canvas, { overview, timeline, cues, duration }) {
  const painter = new Painter(canvas, 0, duration);
  const bottom = painter.height - STRIP;
  if (overview) drawWaveform(painter, overview, { seconds: duration, top: 4, bottom: bottom - 4 });
  painter.sections(timeline.sections, bottom + 1);
  for (const [start, end] of timeline.vocals) painter.band(start, end, bottom - 3, 3, VOCALS);
  painter.cues(cues, 0, bottom, { named: false });
}
