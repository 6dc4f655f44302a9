// How the faders and the bass controls move during a mix. The sound and the picture both follow these.

/** @typedef {Api["SeamView"]} Seam */
/** Points that are joined by straight lines, in rising order. @typedef {readonly (readonly number[])[]} Curve */
/** @typedef {{ fader: Curve, bass: Curve }} Channel */

const LOW_FADER = 0.35;
const CUT_SECONDS = 0.03; // Any quicker, and a cut would click.
const EARLY_SECONDS = 0.01; // A cut is over just before the downbeat, so that the kick is whole.

/** Beyond its ends a curve stays level. @param {Curve} curve @param {number} at */
export function valueAt(curve, at) {
  const after = curve.findIndex((point) => point[0] > at);
  if (after <= 0) return curve[after < 0 ? curve.length - 1 : 0][1];
  const [before, next] = [curve[after - 1], curve[after]];
  return before[1] + ((at - before[0]) / (next[0] - before[0])) * (next[1] - before[1]);
}

/** @param {number} downbeat @param {number} from @param {number} to */
const cut = (downbeat, from, to) => [
  [downbeat - EARLY_SECONDS - CUT_SECONDS, from],
  [downbeat - EARLY_SECONDS, to],
];

/**
 * The incoming track rises without its bass, takes the bass over half way, and then the outgoing one sinks.
 * @param {Seam} seam
 * @returns {[outgoing: Channel, incoming: Channel]}
 */
export function channels({ outgoing: { seconds: start, end_seconds: end }, bass_swap_seconds: swap }) {
  return [
    { fader: [[swap, 1], ...cut(end, LOW_FADER, 0)], bass: cut(swap, 1, 0) },
    { fader: [...cut(start, 0, LOW_FADER), [(start + swap) / 2, 1]], bass: cut(swap, 0, 1) },
  ];
}

/** The part of the mix that is played and drawn, in the outgoing track's seconds. @param {Seam} seam */
export const extent = ({ beats }) => ({ from: beats[0][0], to: beats[beats.length - 1][0] });
