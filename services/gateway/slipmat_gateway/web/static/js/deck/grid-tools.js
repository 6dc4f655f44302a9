// Correcting the tempo and the grid.

import { $, button } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { notify } from "../lib/notices.js";
import { MAX_BPM, MIN_BPM, mainBpm, nearestBeat, period, segmentAt } from "../music/grid.js";
import * as edits from "../music/grid-edits.js";
import { session } from "./session.js";
import { tapper } from "./tap.js";
import { transport } from "./transport.js";

/** @typedef {import("../music/grid.js").Grid} Grid */

/** @type {Record<string, number>} */
const NUDGE_SECONDS = { ",": -0.005, ".": 0.005, "<": -0.001, ">": 0.001 };

/** @param {string} text */
const warn = (text) => notify(text, { tone: "warn" });
const pivot = () => session.corrections.pivot ?? (session.grid ? edits.firstDownbeat(session.grid) : 0);
const beatHere = () => nearestBeat(session.beats, transport.seconds);
const bpmHere = () => (session.grid ? segmentAt(session.grid, transport.seconds).bpm : session.bpm);

/** @param {Grid["segments"]} segments */
function apply(segments, newPivot = session.corrections.pivot, movedSeconds = 0) {
  if (!session.track.editable) return;
  if (!segments.every(({ bpm }) => bpm >= MIN_BPM && bpm <= MAX_BPM))
    return warn(`A tempo is from ${MIN_BPM} to ${MAX_BPM} BPM.`);
  session.correct({
    grid: edits.tidy(segments, session.duration),
    pivot: newPivot,
    shift: (session.corrections.shift ?? 0) + movedSeconds,
  });
}

/** @param {number | null} bpm */
function startGrid(bpm) {
  if (bpm) apply(edits.constant(bpm, transport.seconds), transport.seconds);
  else warn("This track has no grid. Type or tap a BPM to start one at the playhead.");
}

/**
 * A track with a tagged tempo and no grid gets one at the first touch.
 * @param {(grid: Grid, value: string) => unknown} edit
 */
const withGrid = (edit) => (/** @type {string} */ value) =>
  session.grid && session.beats.length ? edit(session.grid, value) : startGrid(session.bpm);

/** @param {number} bpm */
function setTempo(bpm) {
  if (session.grid) apply(edits.withTempo(session.grid, bpm, transport.seconds, pivot()), pivot());
  else if (bpm >= MIN_BPM) startGrid(bpm);
  else warn(`A tempo is from ${MIN_BPM} to ${MAX_BPM} BPM.`);
}

/** @param {string} fraction */
function scale(fraction) {
  const [above, below = 1] = fraction.split("/").map(Number);
  if (session.grid) apply(edits.scaled(session.grid, above / below, pivot()), pivot());
  else startGrid(((session.bpm ?? 0) * above) / below);
}

/** @param {Grid} grid @param {string} key */
const nudge = (grid, key) =>
  apply(edits.nudged(grid, NUDGE_SECONDS[key]), pivot() + NUDGE_SECONDS[key], NUDGE_SECONDS[key]);

/** @param {Grid} grid */
function moveBeatOneHere(grid) {
  const [beat, { seconds }] = [beatHere(), transport];
  const moved = seconds - beat.seconds;
  apply(edits.nudged({ segments: edits.withDownbeat(grid, beat) }, moved), seconds, moved);
}

/** @param {Grid} grid */
function shiftByHalfBeat(grid) {
  const moved = period(segmentAt(grid, transport.seconds)) / 2;
  apply(edits.offBeat(grid), pivot() + moved, moved);
}

/** @param {Grid} grid */
function removeMarker(grid) {
  if (grid.segments.length > 1) apply(edits.withoutMarker(grid, transport.seconds));
}

/** @param {Grid} grid */
function flatten(grid) {
  const bpm = Math.round(mainBpm(grid, session.duration) * 100) / 100;
  const downbeat =
    nearestBeat(
      session.beats.filter(({ place }) => place === 1),
      transport.seconds,
    ) ?? beatHere();
  apply(edits.constant(bpm, downbeat.seconds, segmentAt(grid, downbeat.seconds).beats_per_bar), downbeat.seconds);
}

const nextTap = tapper();
/** @type {import("./session.js").Corrections | null} */
let afterLastTap = null;

/** A run of taps is one step to undo. */
function tap() {
  const bpm = nextTap(performance.now());
  if (!bpm) {
    afterLastTap = null;
    return;
  }
  if (session.corrections === afterLastTap) session.undo();
  const before = session.corrections;
  setTempo(Math.round(bpm * 10) / 10);
  afterLastTap = session.corrections === before ? null : session.corrections;
}

function showTempo() {
  const field = $("input#bpm");
  if (document.activeElement === field) return;
  field.defaultValue = bpmHere()?.toFixed(2) ?? "";
  field.value = field.defaultValue;
}

/** @param {Page} page */
export function mountGridTools(page) {
  const field = page.$("input#bpm");
  field.addEventListener("change", () => {
    const typed = field.value.trim().replace(",", ".");
    const fraction = /^[x×*]?(\d+\/[1-9]\d*)$/.exec(typed)?.[1];
    if (fraction) scale(fraction);
    else if (Number(typed)) setTempo(Number(typed));
    else if (typed) warn("Type a BPM such as 127.5, or a ratio such as 3/2.");
  });
  field.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") field.value = field.defaultValue;
    if (key === "Escape" || key === "Enter") field.blur();
  });
  field.addEventListener("focus", () => field.select());
  field.addEventListener("blur", showTempo);

  page.commands({
    downbeat: {
      keys: ["D"],
      label: "Make the nearest beat beat one",
      run: withGrid((grid) => apply(edits.withDownbeat(grid, beatHere()), beatHere().seconds)),
    },
    downbeatHere: { keys: ["Shift+D"], label: "Move beat one to the playhead", run: withGrid(moveBeatOneHere) },
    nudge: { keys: [",", "."], label: "Nudge the grid by 5 ms", repeats: true, run: withGrid(nudge) },
    fineNudge: { keys: ["<", ">"], label: "Nudge the grid by 1 ms", repeats: true, run: withGrid(nudge) },
    offBeat: {
      keys: ["O"],
      label: "Shift the grid by half a beat",
      run: withGrid(shiftByHalfBeat),
    },
    halve: { keys: ["H"], label: "Halve the tempo", run: () => scale("1/2") },
    double: { keys: ["X"], label: "Double the tempo", run: () => scale("2") },
    scale: { run: scale },
    typeTempo: { keys: ["B"], label: "Type a BPM, or a ratio such as 3/2", run: () => field.focus() },
    tap: { keys: ["T"], label: "Tap the tempo", run: tap },
    marker: {
      keys: ["G"],
      label: "Add a tempo marker",
      run: withGrid((grid) => apply(edits.withMarker(grid, beatHere()))),
    },
    removeMarker: { keys: ["Shift+G"], label: "Remove the marker before the playhead", run: withGrid(removeMarker) },
    takeCues: {
      keys: ["Shift+S"],
      label: "Move the cues with the grid, or leave them",
      run() {
        session.takesCuesAlong = !session.takesCuesAlong;
      },
    },
    flatten: { keys: ["F"], label: "Use one tempo throughout", run: withGrid(flatten) },
  });

  $("#deck").addEventListener("frame", showTempo);
  session.on(page, "change", () => {
    showTempo();
    const [shown, hasMarkers] = [session.bpm ?? 0, (session.grid?.segments.length ?? 0) > 1];
    $("#marker-tools").hidden = !hasMarkers;
    $("[data-command=takeCues]").hidden = !session.cues.length;
    $("[data-command=takeCues]").ariaPressed = String(session.takesCuesAlong);
    const others = session.track.musical?.bpm_alternatives.filter((bpm) => Math.abs(bpm - shown) > 0.05) ?? [];
    const choose = (/** @type {number} */ bpm) => (hasMarkers ? scale(`${bpm}/${shown}`) : setTempo(bpm));
    draw(
      $("#other-tempos"),
      others.slice(0, 2).map((bpm) => button(`or ${+bpm.toFixed(2)}`, () => choose(bpm), "quiet")),
    );
  });
}
