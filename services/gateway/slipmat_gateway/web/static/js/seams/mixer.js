// Mixes two tracks into one run of samples. Since Web Audio gets them already mixed, no delay can pull them apart.

import { channels, extent, valueAt } from "./levels.js";
import { keepingPitch, movingPitch, readFrames, stepsOf } from "./stretch.js";

/** @typedef {import("./stretch.js").Stereo} Stereo */
/** @typedef {import("./stretch.js").Stream} Stream */

const BASS_HZ = 180;
const FADE_IN_SECONDS = 0.01;
const FADE_OUT_SECONDS = 2;
const CONTROL_FRAMES = 16; // The controls move this often, which is too often to be heard.

/** A Butterworth high-pass filter of the second order. Two in a row make a mixer's bass kill. @param {number} rate */
function highPass(rate) {
  const angle = (2 * Math.PI * BASS_HZ) / rate;
  const [cosine, damping] = [Math.cos(angle), Math.sin(angle) / Math.SQRT2];
  const [gain, first, second] = [(1 + cosine) / 2, -2 * cosine, 1 - damping].map((value) => value / (1 + damping));
  let [near, far] = [0, 0];
  return (/** @type {number} */ sample) => {
    const filtered = gain * sample + near;
    near = -2 * gain * sample - first * filtered + far;
    far = gain * sample - second * filtered;
    return filtered;
  };
}

/**
 * One channel of the mixer. It gives a function that adds a track's samples to the mix.
 * @param {import("./levels.js").Channel} channel @param {import("./levels.js").Curve} master @param {number} gainDb @param {number} rate
 */
function strip({ fader, bass }, master, gainDb, rate) {
  const filters = [0, 1].map(() => [highPass(rate), highPass(rate)]);
  /** @param {Stereo} track @param {Stereo} mix @param {number} firstFrame */
  return (track, mix, firstFrame) => {
    for (const [side, samples] of track.entries()) {
      const [once, twice] = filters[side];
      let [level, kept] = [0, 0];
      for (let frame = 0; frame < samples.length; frame++) {
        if (frame % CONTROL_FRAMES === 0) {
          const seconds = (firstFrame + frame) / rate;
          level = 10 ** (gainDb / 20) * valueAt(fader, seconds) * valueAt(master, seconds);
          kept = valueAt(bass, seconds);
        }
        mix[side][frame] += level * (kept * samples[frame] + (1 - kept) * twice(once(samples[frame])));
      }
    }
  };
}

/**
 * The mix from a time on, in short slices that follow each other without a gap.
 * @param {import("./levels.js").Seam} seam @param {Stream[]} streams @param {number} seconds @param {boolean} keyLock
 */
export async function* mixFrom(seam, [outgoing, incoming], seconds, keyLock) {
  const { rate } = outgoing;
  const { to } = extent(seam);
  const all = stepsOf(seam.beats, rate);
  const steps = all.slice(
    Math.max(
      all.findLastIndex(({ at }) => at <= seconds * rate),
      0,
    ),
  );
  const start = steps[0].at / rate;
  const master = [
    [start, 0],
    [start + FADE_IN_SECONDS, 1],
    [Math.max(to - FADE_OUT_SECONDS, start + 2 * FADE_IN_SECONDS), 1],
    [to, 0],
  ];
  const [outChannel, inChannel] = channels(seam);
  const addOutgoing = strip(outChannel, master, seam.outgoing.gain_db, rate);
  const addIncoming = strip(inChannel, master, seam.incoming.gain_db, rate);
  const inStep = (keyLock ? keepingPitch : movingPitch)(incoming);
  for (const [index, next] of steps.slice(1).entries()) {
    const step = steps[index];
    const length = next.at - step.at;
    const [leaving, arriving] = await Promise.all([readFrames(outgoing, step.at, length), inStep(step, next)]);
    const mix = [new Float32Array(length), new Float32Array(length)];
    addOutgoing(leaving, mix, step.at);
    addIncoming(arriving, mix, step.at);
    if (length) yield { frame: step.at, channels: mix };
  }
}
