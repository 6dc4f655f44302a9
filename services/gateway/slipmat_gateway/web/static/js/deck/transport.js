// Plays the deck's track. An <audio> element's clock is too loose to judge a grid by, so this feeds Web Audio
// short slices, end to end. Seeks, loops and clicks are then exact to the sample.

import { mixClicks } from "./click.js";
import { openSamples } from "./samples.js";
import { session } from "./session.js";
import { pause, secondsHeard, sound, speakersAt } from "./speakers.js";

/** @typedef {{ seconds: number, end_seconds: number }} Loop */
/** @typedef {import("./speakers.js").Slice} Slice */

const SLICE_SECONDS = 0.1;
const AHEAD_SECONDS = 0.3; // long enough to ride out a busy page, short enough that a nudge is heard at once
const START_SECONDS = 0.02;

/** Emits "change" when it starts, stops, seeks or loops. */
class Transport extends EventTarget {
  clicks = false;
  /** Beats to click on in place of the track's own. @type {import("../music/grid.js").Beat[] | null} */
  clickBeats = null;
  /** @type {Loop | null} */
  loop = null;
  #restingAt = 0;
  /** @type {Slice[] | null} */
  #run = null;
  /** @type {ReturnType<typeof openSamples> | null} */
  #wav = null;
  /** @type {AudioContext | null} */
  #context = null;

  get playing() {
    return this.#run !== null;
  }

  get waiting() {
    return this.#run?.length === 0;
  }

  get seconds() {
    return this.#run?.length && this.#context ? secondsHeard(this.#context, this.#run) : this.#restingAt;
  }

  /** Stops, and forgets the audio. */
  eject() {
    this.pause();
    [this.#wav, this.loop, this.#restingAt] = [null, null, 0];
  }

  async play() {
    if (this.playing) return;
    if (this.#restingAt >= session.duration - SLICE_SECONDS) this.#restingAt = 0;
    /** @type {Slice[]} */
    const run = [];
    this.#run = run;
    this.#changed();
    try {
      await this.#feed(run);
    } catch (error) {
      this.#wav = null;
      throw error;
    } finally {
      if (run === this.#run) this.pause();
    }
  }

  pause() {
    this.#restingAt = this.seconds;
    for (const { node } of this.#run ?? []) node.stop();
    this.#run = null;
    this.#changed();
  }

  /** @param {number} seconds */
  seek(seconds) {
    const wasPlaying = this.playing;
    this.pause();
    this.#restingAt = Math.min(Math.max(seconds, 0), session.duration);
    if (this.loop && !(this.loop.seconds <= seconds && seconds < this.loop.end_seconds)) this.loop = null;
    if (wasPlaying && this.#restingAt < session.duration - SLICE_SECONDS) this.play();
    this.#changed();
  }

  /** @param {Loop | null} loop */
  setLoop(loop) {
    this.loop = loop;
    this.#changed();
  }

  /** @param {Slice[]} run */
  async #feed(run) {
    this.#wav ??= openSamples(session.track.id);
    const wav = await this.#wav;
    if (run !== this.#run) return;
    const { rate } = wav;
    const context = await speakersAt(rate);
    this.#context = context;
    let [frame, when] = [Math.round(this.#restingAt * rate), 0];
    while (run === this.#run) {
      const [start, end] = [this.loop?.seconds ?? 0, this.loop?.end_seconds ?? Infinity].map((at) =>
        Math.round(at * rate),
      );
      const last = Math.min(end, wav.frames);
      // A short loop may have been sent past its end before it was set. Wrapping keeps it in time.
      if (this.loop && frame >= last && start < last) frame = start + ((frame - start) % (last - start));
      if (frame >= last) break;
      const channels = await wav.read(frame, Math.min(Math.round(SLICE_SECONDS * rate), last - frame));
      if (run !== this.#run) return;
      if (this.clicks) mixClicks(channels, frame, rate, this.clickBeats ?? session.beats);
      const { length } = channels[0];
      if (when <= context.currentTime * rate) when = Math.ceil((context.currentTime + START_SECONDS) * rate);
      run.push({ frame, when, length, node: sound(context, channels, when / rate) });
      while (run[0].when + rate < context.currentTime * rate) run.shift();
      [frame, when] = [frame + length, when + length];
      while (run === this.#run && when / rate - context.currentTime > AHEAD_SECONDS) await pause(SLICE_SECONDS / 2);
    }
    await pause(when / rate - context.currentTime + (context.outputLatency ?? 0));
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

export const transport = new Transport();
