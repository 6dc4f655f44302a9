// The click track. It is mixed into the music's own samples, so the two cannot drift apart.

import { beatAt } from "../music/grid.js";

const CLICK_SECONDS = 0.04;
const [DOWNBEAT_HZ, BEAT_HZ] = [2000, 1250];
const [MUSIC_GAIN, CLICK_GAIN] = [0.55, 0.45];

/**
 * `channels` hold the audio from `firstFrame` on, and are changed in place.
 * @param {Float32Array[]} channels
 * @param {number} firstFrame
 * @param {number} rate
 * @param {import("../music/grid.js").Beat[]} beats
 */
export function mixClicks(channels, firstFrame, rate, beats) {
  const { length } = channels[0];
  for (const samples of channels) for (let at = 0; at < length; at++) samples[at] *= MUSIC_GAIN;
  const sounding = beats.slice(
    Math.max(beatAt(beats, firstFrame / rate - CLICK_SECONDS), 0),
    beatAt(beats, (firstFrame + length) / rate) + 1,
  );
  for (const { seconds, place } of sounding) {
    const start = Math.round(seconds * rate) - firstFrame;
    const hz = place === 1 ? DOWNBEAT_HZ : BEAT_HZ;
    for (let at = Math.max(start, 0); at < Math.min(start + CLICK_SECONDS * rate, length); at++) {
      const age = (at - start) / rate;
      const value = CLICK_GAIN * Math.sin(2 * Math.PI * hz * age) * Math.exp((-5 * age) / CLICK_SECONDS);
      for (const samples of channels) samples[at] += value;
    }
  }
}
