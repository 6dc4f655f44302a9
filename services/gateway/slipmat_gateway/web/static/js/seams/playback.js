// Plays a seam, and keeps the audio of the tracks around it, so that the next seam starts at once.

import { pause, secondsHeard, sound, speakersAt } from "../deck/speakers.js";
import { RATE, Stream } from "../deck/stream.js";
import { mixFrom } from "./mixer.js";
import { readFrames } from "./stretch.js";

/** @typedef {import("./levels.js").Seam} Seam */
/** @typedef {import("../deck/speakers.js").Slice} Slice */

const AHEAD_SECONDS = 2; // A tab in the background has its timers slowed to one a second.
const START_SECONDS = 0.05;
const STREAMS_KEPT = 3;

export class Playback {
  /** @type {Slice[] | null} */
  #run = null;
  /** @type {AudioContext | null} */
  #speakers = null;
  /** @type {Map<string, Promise<Stream>>} */
  #streams = new Map();

  /** The place in the mix that is being heard, or null if nothing is. */
  get seconds() {
    return this.#run?.length && this.#speakers ? secondsHeard(this.#speakers, this.#run) : null;
  }

  /** Call it straight from a click or a key, since a phone lets sound begin only then. */
  async wake() {
    this.#speakers = await speakersAt(RATE);
    return this.#speakers;
  }

  /** Resolves to whether it was heard to its end. @param {Seam} seam @param {number} from @param {boolean} keyLock */
  async play(seam, from, keyLock) {
    this.stop();
    /** @type {Slice[]} */
    const run = [];
    this.#run = run;
    const [speakers, streams] = await Promise.all([this.wake(), this.#streamsOf(seam)]);
    const now = () => speakers.currentTime * RATE;
    let when = 0;
    for await (const { frame, channels } of mixFrom(seam, streams, from, keyLock)) {
      if (run !== this.#run) return false;
      if (when <= now()) when = Math.ceil(now() + START_SECONDS * RATE);
      const { length } = channels[0];
      run.push({ frame, when, length, node: sound(speakers, channels, when / RATE) });
      while (run[0].when + 2 * RATE < now() && run.length > 1) run.shift();
      when += length;
      while (run === this.#run && when - now() > AHEAD_SECONDS * RATE) await pause(AHEAD_SECONDS / 8);
    }
    if (run === this.#run) await pause((when - now()) / RATE);
    return run === this.#run;
  }

  stop() {
    for (const { node } of this.#run ?? []) node.stop();
    this.#run = null;
  }

  /** Fetches the first samples of a seam that is about to be played. @param {Seam} seam */
  async prepare(seam) {
    const streams = await this.#streamsOf(seam);
    const starts = seam.beats[0].map((seconds) => Math.max(Math.round(seconds * RATE), 0));
    await Promise.all(streams.map((stream, side) => readFrames(stream, starts[side], 1)));
  }

  /** @param {Seam} seam */
  #streamsOf({ tracks }) {
    const streams = tracks.map(({ id }) => {
      const stream = this.#streams.get(id) ?? Stream.open(id);
      stream.catch(() => this.#streams.delete(id));
      this.#streams.delete(id); // so that it counts as the most recently used
      this.#streams.set(id, stream);
      return stream;
    });
    for (const id of [...this.#streams.keys()].slice(0, -STREAMS_KEPT)) this.#streams.delete(id);
    return Promise.all(streams);
  }
}
