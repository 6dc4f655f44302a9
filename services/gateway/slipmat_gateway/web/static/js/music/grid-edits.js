// Corrections to a grid. Each gives a new list of segments, which `tidy` makes into a valid grid.

import { modulo, period, placeInBar, segmentAt } from "./grid.js";

/** @typedef {import("./grid.js").Segment} Segment */
/** @typedef {import("./grid.js").Grid} Grid */
/** @typedef {import("./grid.js").Beat} Beat */

const ROUNDING_BEATS = 1e-6;

/** The same beats, counted from one that lies `count` beats on. @param {Segment} segment @param {number} count */
const startingAt = (segment, count) => ({
  ...segment,
  start_seconds: segment.start_seconds + count * period(segment),
  beat_in_bar: placeInBar(segment, count),
});

/** @param {Segment} segment @param {number} seconds */
const beatsInto = (segment, seconds) => (seconds - segment.start_seconds) / period(segment);
/** @param {Grid} grid @param {Segment} old @param {Segment[]} changed */
const replacing = (grid, old, ...changed) => grid.segments.flatMap((segment) => (segment === old ? changed : segment));

/**
 * Keeps the segments that are heard, in rising order, with the first reaching back to the track's start.
 * @param {Segment[]} segments
 * @param {number} duration
 * @returns {Grid}
 */
export function tidy(segments, duration) {
  /** @type {Segment[]} */
  const heard = [];
  for (const segment of segments) {
    if (heard.length && segment.start_seconds >= duration) break;
    while (heard.length && Math.max(heard[heard.length - 1].start_seconds, 0) >= segment.start_seconds) heard.pop();
    heard.push(segment);
  }
  const first = startingAt(heard[0], Math.ceil(beatsInto(heard[0], 0) - ROUNDING_BEATS));
  const rest = heard.slice(1);
  if (rest[0]?.start_seconds <= first.start_seconds) return tidy(rest, duration);
  return { segments: [{ ...first, start_seconds: Math.max(first.start_seconds, 0) }, ...rest] };
}

/** @param {Grid} grid */
export function firstDownbeat({ segments: [first] }) {
  return startingAt(first, modulo(1 - first.beat_in_bar, first.beats_per_bar)).start_seconds;
}

/** @param {number} bpm @param {number} downbeat */
export const constant = (bpm, downbeat, beats_per_bar = 4) => [
  { start_seconds: downbeat, bpm, beat_in_bar: 1, beats_per_bar },
];

/** @param {Grid} grid @param {number} seconds */
export const nudged = (grid, seconds) =>
  grid.segments.map((segment) => ({ ...segment, start_seconds: segment.start_seconds + seconds }));

/** @param {Grid} grid */
export const offBeat = (grid) =>
  grid.segments.map((segment) => ({ ...segment, start_seconds: segment.start_seconds + period(segment) / 2 }));

/** No beat moves; every bar line does, so that `beat` becomes a downbeat. @param {Grid} grid @param {Beat} beat */
export const withDownbeat = (grid, beat) =>
  grid.segments.map((segment) => ({ ...segment, beat_in_bar: placeInBar(segment, 1 - beat.place) }));

/**
 * The stretch at `seconds` gets a new tempo. The first stretch turns about `pivot`, and others about their marker.
 * @param {Grid} grid
 * @param {number} bpm
 * @param {number} seconds
 * @param {number} pivot
 */
export function withTempo(grid, bpm, seconds, pivot) {
  const segment = segmentAt(grid, seconds);
  const turnsAboutPivot = segment === grid.segments[0] && segmentAt(grid, pivot) === segment;
  const anchored = turnsAboutPivot ? startingAt(segment, Math.round(beatsInto(segment, pivot))) : segment;
  return replacing(grid, segment, { ...anchored, bpm });
}

/**
 * Every tempo times `ratio`. The beat nearest `pivot` stays where it is, and is a downbeat.
 * @param {Grid} grid
 * @param {number} ratio
 * @param {number} pivot
 */
export function scaled(grid, ratio, pivot) {
  const { segments } = grid;
  const beatsBefore = [0];
  segments.slice(1).forEach(({ start_seconds }, index) => {
    beatsBefore.push(beatsBefore[index] + Math.round(beatsInto(segments[index], start_seconds)));
  });
  const home = segmentAt(grid, pivot);
  const origin = beatsBefore[segments.indexOf(home)] + Math.round(beatsInto(home, pivot));
  return segments.map((segment, index) => {
    const oldBeat = beatsBefore[index] - origin;
    const newBeat = Math.ceil(oldBeat * ratio - ROUNDING_BEATS); // a segment has to start on a beat
    return {
      ...segment,
      start_seconds: segment.start_seconds + (newBeat / ratio - oldBeat) * period(segment),
      bpm: segment.bpm * ratio,
      beat_in_bar: modulo(newBeat, segment.beats_per_bar) + 1,
    };
  });
}

/** @param {Grid} grid @param {Beat} beat */
export function withMarker(grid, beat) {
  const segment = segmentAt(grid, beat.seconds);
  const count = Math.round(beatsInto(segment, beat.seconds));
  return count > 0 ? replacing(grid, segment, segment, startingAt(segment, count)) : grid.segments;
}

/** @param {Grid} grid @param {number} seconds */
export const withoutMarker = (grid, seconds) => replacing(grid, segmentAt(grid, seconds));
