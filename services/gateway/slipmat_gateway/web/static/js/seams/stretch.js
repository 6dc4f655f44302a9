// Plays a track in step with another's beats.
//
// The mix is cut into steps of about a sixteenth note, each of which starts at a known place in both tracks. With key
// lock, the samples around each step's start are played at their own speed, so drums keep their attack and their time.
// Time is made up or lost in a crossfade late in the step, where least happens. Without key lock they are resampled.

/** @typedef {import("../deck/stream.js").Stream} Stream */
/** @typedef {Float32Array[]} Stereo */
/** `at` is a frame of the mix, and `source` the frame of the track that belongs there. @typedef {{ at: number, source: number, isBeat: boolean }} Step */

const LONGEST_STEP_SECONDS = 0.13;
const [FADE_START, FADE_END] = [0.45, 0.75];
/** How far a step may be moved so that its waves join those before it. Between beats nobody hears a few milliseconds. */
const PLAY_SECONDS = { onBeat: 0.001, between: 0.005 };
const SEARCH_STRIDE = 3;

/** @param {readonly (readonly number[])[]} beats Pairs of times, in the mix and in the track. @param {number} rate @returns {Step[]} */
export function stepsOf(beats, rate) {
  return beats.flatMap(([at, source], index) => {
    const [nextAt, nextSource] = beats[index + 1] ?? [at, source];
    const parts = 2 ** Math.max(Math.ceil(Math.log2((nextAt - at) / LONGEST_STEP_SECONDS)), 0);
    return Array.from({ length: parts }, (_, part) => ({
      at: Math.round((at + ((nextAt - at) * part) / parts) * rate),
      source: Math.round((source + ((nextSource - source) * part) / parts) * rate),
      isBeat: part === 0,
    }));
  });
}

/** There is silence before a track starts and after it ends. @param {Stream} stream @param {number} first @param {number} length */
export async function readFrames(stream, first, length) {
  const stereo = [new Float32Array(length), new Float32Array(length)];
  const end = Math.min(first + length, stream.frames);
  for (let frame = Math.max(first, 0); frame < end; ) {
    const part = await stream.read(frame, end - frame);
    for (const [channel, samples] of part.entries()) stereo[channel].set(samples, frame - first);
    frame += part[0].length;
  }
  return stereo;
}

/** Gives a function for the samples from one step to the next. It must be asked for them in order. @param {Stream} stream */
export function keepingPitch(stream) {
  let moved = 0;
  /** @param {Step} step @param {Step} next */
  return async (step, next) => {
    const length = next.at - step.at;
    const play = Math.round((next.isBeat ? PLAY_SECONDS.onBeat : PLAY_SECONDS.between) * stream.rate);
    const leaving = await readFrames(stream, step.source + moved, length);
    const arriving = await readFrames(stream, next.source - length - play, length + 2 * play);
    const [start, end] = [FADE_START, FADE_END].map((share) => Math.round(share * length));
    moved = bestJoin(leaving, arriving, start, end, play);
    for (const [channel, samples] of leaving.entries()) {
      for (let frame = start; frame < length; frame++) {
        const share = frame < end ? Math.sin(((frame - start) / (end - start)) * (Math.PI / 2)) ** 2 : 1;
        samples[frame] += share * (arriving[channel][frame + play + moved] - samples[frame]);
      }
    }
    return leaving;
  };
}

/**
 * By how many frames to move the arriving samples, so that they differ least from the leaving ones in the crossfade.
 * @param {Stereo} leaving @param {Stereo} arriving @param {number} start @param {number} end @param {number} play
 */
function bestJoin(leaving, arriving, start, end, play) {
  const [old, fresh] = [leaving, arriving].map(([left, right]) => left.map((sample, frame) => sample + right[frame]));
  /** @param {number} move */
  function difference(move) {
    let sum = 0;
    for (let frame = start; frame < end; frame += SEARCH_STRIDE) sum += (old[frame] - fresh[frame + play + move]) ** 2;
    return sum;
  }
  let [best, least] = [0, difference(0)];
  for (let move = -play; move <= play; move++) {
    const found = difference(move);
    if (found < least) [best, least] = [move, found];
  }
  return best;
}

/** Like `keepingPitch`, but as a turntable does it. @param {Stream} stream */
export function movingPitch(stream) {
  /** @param {Step} step @param {Step} next */
  return async (step, next) => {
    const [length, sourceLength] = [next.at - step.at, next.source - step.source];
    const source = await readFrames(stream, step.source - 1, sourceLength + 3);
    return source.map((samples) =>
      new Float32Array(length).map((_, frame) => cubic(samples, 1 + (frame * sourceLength) / length)),
    );
  };
}

/** Catmull-Rom interpolation. @param {Float32Array} samples @param {number} place */
function cubic(samples, place) {
  const whole = Math.floor(place);
  const part = place - whole;
  const [a, b, c, d] = [samples[whole - 1], samples[whole], samples[whole + 1], samples[whole + 2]];
  return b + 0.5 * part * (c - a + part * (2 * a - 5 * b + 4 * c - d + part * (3 * (b - c) + d - a)));
}
