// Sends slices of samples to Web Audio, which plays each at an exact time.

/** @type {AudioContext | null} */
let context = null;

/** At the samples' own rate, because slices that were resampled one by one would not join. @param {number} sampleRate */
export async function speakersAt(sampleRate) {
  if (context?.sampleRate !== sampleRate) {
    context?.close();
    context = new AudioContext({ sampleRate });
    // Without this an iPhone's mute switch silences it.
    Object.assign(Reflect.get(navigator, "audioSession") ?? {}, { type: "playback" });
  }
  const speakers = context;
  await speakers.resume();
  return speakers;
}

/** @param {AudioContext} speakers @param {Float32Array[]} channels @param {number} whenSeconds */
export function sound(speakers, channels, whenSeconds) {
  const buffer = speakers.createBuffer(channels.length, channels[0].length, speakers.sampleRate);
  for (const [channel, samples] of channels.entries()) buffer.getChannelData(channel).set(samples);
  const node = new AudioBufferSourceNode(speakers, { buffer });
  node.connect(speakers.destination);
  node.start(whenSeconds);
  return node;
}

/**
 * A piece of audio that has been sent. `frame` is its place in the music, and `when` on the speakers' clock.
 * @typedef {{ frame: number, when: number, length: number, node: AudioBufferSourceNode }} Slice
 */

/** What is being heard now, which lags what has been sent by the output's latency. @param {AudioContext} speakers @param {Slice[]} slices */
export function secondsHeard({ currentTime, outputLatency = 0, sampleRate }, slices) {
  const now = (currentTime - outputLatency) * sampleRate;
  const slice = slices.findLast(({ when }) => when <= now) ?? slices[0];
  return (slice.frame + Math.min(Math.max(now - slice.when, 0), slice.length)) / sampleRate;
}

/** @param {number} seconds */
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
