// Beat grids, read exactly as `slipmat_shared.music.grid` reads them.

/** @typedef {Required<Api["Segment"]>} Segment */
/** @typedef {{ segments: Segment[] }} Grid */
/** Place 1 is the downbeat, and beats before the first one are in bar 0. @typedef {{ seconds: number, place: number, bar: number }} Beat */

export const [MIN_BPM, MAX_BPM] = [20, 999];

/** @param {Segment} segment */
export const period = (segment) => 60 / segment.bpm;
/** @param {number} value @param {number} divisor */
export const modulo = (value, divisor) => ((value % divisor) + divisor) % divisor;
/** @param {Segment} segment @param {number} count */
export const placeInBar = (segment, count) => modulo(segment.beat_in_bar - 1 + count, segment.beats_per_bar) + 1;

/** @param {Grid} grid @param {number} duration */
const spans = ({ segments }, duration) =>
  segments
    .map((segment, index) => ({ segment, end: Math.min(segments[index + 1]?.start_seconds ?? duration, duration) }))
    .filter(({ segment, end }) => segment.start_seconds < end);

/** @param {Grid | null} grid @param {number} duration */
export function beatsOf(grid, duration) {
  const beats = [];
  let bar = 0;
  for (const { segment, end } of grid ? spans(grid, duration) : []) {
    // A beat just before the next segment's first is that same beat, off by rounding or a tempo change.
    const margin = end < duration ? 0.25 : 0;
    const total = Math.ceil((end - segment.start_seconds) / period(segment) - margin);
    for (let count = 0; count < total; count++) {
      const place = placeInBar(segment, count);
      if (place === 1) bar++;
      beats.push({ seconds: segment.start_seconds + count * period(segment), place, bar });
    }
  }
  return beats;
}

/** The tempo that a DJ would quote: the median over time. @param {Grid} grid @param {number} duration */
export function mainBpm(grid, duration) {
  const lengths = spans(grid, duration).map(({ segment, end }) => [segment.bpm, end - segment.start_seconds]);
  let remaining = lengths.reduce((sum, [, length]) => sum + length, 0) / 2;
  for (const [bpm, length] of lengths.sort(([a], [b]) => a - b)) {
    remaining -= length;
    if (remaining <= 0) return bpm;
  }
  return grid.segments[0].bpm;
}

const A_HAIR_SECONDS = 0.001; // the playhead rests on whole samples, and so a little to either side of a beat

/** The index of the last beat at or before a time, or -1. @param {Beat[]} beats @param {number} seconds */
export function beatAt(beats, seconds) {
  let [low, high] = [0, beats.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (beats[middle].seconds <= seconds + A_HAIR_SECONDS) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {Beat[]} beats @param {number} seconds */
export function nearestBeat(beats, seconds) {
  const index = beatAt(beats, seconds);
  const [before, after] = [beats[index], beats[index + 1]];
  return !before || (after && after.seconds - seconds < seconds - before.seconds) ? after : before;
}

/** Counts beats from the first, with fractions. There must be two. @param {Beat[]} beats @param {number} seconds */
export function beatNumberAt(beats, seconds) {
  const index = Math.min(Math.max(beatAt(beats, seconds), 0), beats.length - 2);
  return index + (seconds - beats[index].seconds) / (beats[index + 1].seconds - beats[index].seconds);
}

/** The inverse of `beatNumberAt`. @param {Beat[]} beats @param {number} number */
export function secondsOfBeat(beats, number) {
  const index = Math.min(Math.max(Math.floor(number), 0), beats.length - 2);
  return beats[index].seconds + (number - index) * (beats[index + 1].seconds - beats[index].seconds);
}

/** @param {Grid} grid @param {number} seconds */
export const segmentAt = ({ segments }, seconds) =>
  segments.findLast(({ start_seconds }) => start_seconds <= seconds + A_HAIR_SECONDS) ?? segments[0];
