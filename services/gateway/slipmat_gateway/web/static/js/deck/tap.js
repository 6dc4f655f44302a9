// Tapping a tempo.

const LONGEST_GAP_MS = 2000;
const FEWEST_TAPS = 4;

/** Gives a function that takes each tap's time, and answers with the BPM once there are enough of them. */
export function tapper() {
  /** @type {number[]} */
  let taps = [];
  return (/** @type {number} */ milliseconds) => {
    taps = milliseconds - (taps.at(-1) ?? -Infinity) < LONGEST_GAP_MS ? [...taps, milliseconds] : [milliseconds];
    if (taps.length < FEWEST_TAPS) return null;
    // The least-squares slope, which one early or late tap hardly moves.
    const offsets = taps.map((_, index) => index - (taps.length - 1) / 2);
    const dot = (/** @type {number[]} */ values) =>
      offsets.reduce((sum, offset, index) => sum + offset * values[index], 0);
    return 60_000 / (dot(taps) / dot(offsets));
  };
}
