// The state of an audition: which seam is shown, where its points have been moved to, and whether it is playing.

import { api, Problem } from "../lib/api.js";
import { Store } from "../lib/store.js";
import { stored } from "../lib/stored.js";
import { undo } from "../lib/undo.js";
import { actions, unlessOvertaken, write } from "../lib/writes.js";
import { loadWaveform } from "../music/waveform.js";
import { extent } from "./levels.js";
import { Playback } from "./playback.js";

/** @typedef {import("./levels.js").Seam} Seam */
/** @typedef {{ out_bar?: number, in_bar?: number }} Points */

export const keyLock = stored(localStorage, "key-lock", true);
const mixBars = stored(localStorage, "mix-bars", 0);
const PREPARE_AFTER_MS = 2000;

const BLANK = {
  index: 0,
  seam: /** @type {Seam | null} */ (null),
  /** The detailed waveforms of the tracks that are shown, by id. */
  waveforms: /** @type {Record<string, import("../music/waveform.js").Waveform>} */ ({}),
  loading: false,
  playing: false,
  /** It goes on to the next seam by itself. */
  through: false,
  keyLock: true,
  /** The length of each mix, or 0 for as long as suits the tracks. */
  bars: 0,
  error: "",
  /** The action that kept this seam's points, while it can be undone from here. */
  kept: /** @type {string | null} */ (null),
};

/** @extends {Store<typeof BLANK>} */
export class Audition extends Store {
  #playback = new Playback();
  /** The points that have been moved, by seam, so that they are still there on coming back. @type {Map<number, Points>} */
  #moved = new Map();
  #request = new AbortController();
  /** Settles with the latest request for the seam. @type {Promise<unknown>} */
  #loaded = Promise.resolve();
  /** How far after the start of the mix it will go on, or null for the very beginning. @type {number | null} */
  #restingAt = null;

  /** @param {string[]} trackIds @param {Partial<typeof BLANK>} options */
  constructor(trackIds, options) {
    super({ ...BLANK, keyLock: keyLock.get(), bars: mixBars.get(), ...options });
    this.trackIds = trackIds;
    this.total = trackIds.length - 1;
  }

  /** The playhead, on the mix's timeline. */
  get seconds() {
    const { seam } = this.state;
    if (!seam) return 0;
    const { from, to } = extent(seam);
    const resting = this.#restingAt === null ? from : seam.outgoing.seconds + this.#restingAt;
    return this.#playback.seconds ?? (from <= resting && resting < to ? resting : from);
  }

  /** It should be playing, and its sound has not arrived yet. */
  get isWaiting() {
    return this.state.playing && this.#playback.seconds === null;
  }

  /** Shows a seam, and plays it from its beginning. @param {number} index */
  async open(index) {
    if (index < 0 || index >= this.total) return;
    this.#playback.stop();
    this.#playback.wake();
    this.#restingAt = null;
    this.set({ index, playing: true, kept: null });
    await this.#load();
  }

  close() {
    this.#request.abort();
    this.#playback.stop();
  }

  toggle() {
    if (this.state.playing) return this.#pause();
    return this.state.seam ? this.#play() : this.open(this.state.index);
  }

  /** @param {number} seconds */
  playFrom(seconds) {
    if (!this.state.seam || this.state.loading) return;
    this.#playback.stop();
    this.#restingAt = seconds - this.state.seam.outgoing.seconds;
    return this.#play();
  }

  /** Quick presses add up, since each goes on from the one before. @param {number} side @param {number} bars */
  moveBy(side, bars) {
    const { seam, index } = this.state;
    if (!seam || !this.#isShown(seam)) return;
    const [name, { bar, bar_lines }] = side ? ["in_bar", seam.incoming] : ["out_bar", seam.outgoing];
    const points = this.#moved.get(index) ?? {};
    const wanted = (Reflect.get(points, name) ?? bar) + bars;
    this.#moved.set(index, { ...points, [name]: Math.min(Math.max(wanted, 1), bar_lines.length) });
    this.set({ kept: null });
    return this.#load();
  }

  /** @param {Partial<Pick<typeof BLANK, "keyLock" | "bars">>} changes */
  choose(changes) {
    this.set(changes);
    keyLock.set(this.state.keyLock);
    mixBars.set(this.state.bars);
    return this.#load();
  }

  keep() {
    const { seam, index, loading } = this.state;
    if (!seam || !this.#isShown(seam)) return;
    if (!loading && seam.outgoing.is_cued && seam.incoming.is_cued) return;
    const points = { out_bar: seam.outgoing.bar, in_bar: seam.incoming.bar, ...(loading && this.#moved.get(index)) };
    return this.#change(async () => {
      const kept = await write.put(this.#path(index), points, { notice: "Kept the seam's points as cues." });
      if (index === this.state.index) this.set({ kept: actions.get(kept) ?? null });
    });
  }

  undoKeeping() {
    const { kept } = this.state;
    this.set({ kept: null });
    return kept && this.#change(() => undo(kept));
  }

  toggleMark() {
    const { seam } = this.state;
    if (!seam || !this.#isShown(seam)) return;
    const path = /** @type {const} */ (`/api/tracks/${seam.tracks[0].id}/next/${seam.tracks[1].id}`);
    this.set({ seam: { ...seam, marked: !seam.marked } });
    return this.#change(() => (seam.marked ? write.delete(path) : write.put(path)));
  }

  /** The last seam stays on show while the next one loads, and nothing may be done to it. @param {Seam} seam */
  #isShown({ tracks }) {
    return tracks.every(({ id }, side) => id === this.trackIds[this.state.index + side]);
  }

  /** @param {number} index */
  #path(index) {
    return /** @type {const} */ (`/api/tracks/${this.trackIds[index]}/seam/${this.trackIds[index + 1]}`);
  }

  /** @param {number} index */
  #fetch(index) {
    const query = { ...this.#moved.get(index), bars: this.state.bars || null, key_lock: String(this.state.keyLock) };
    return api.get(this.#path(index), query, this.#request.signal);
  }

  /** A write changes what is said of the seam, and not its sound, so that goes on. @param {() => Promise<unknown>} send */
  #change(send) {
    return this.#reporting(async () => {
      await send();
      await this.#loaded; // Its answer may lack this write, and so must not arrive last.
      const seam = await unlessOvertaken(() => this.#fetch(this.state.index));
      if (seam) this.set({ seam, error: "" });
    });
  }

  /** If it was playing, it goes on from the same place in the mix, so that a change is heard at once. */
  #load() {
    this.#request.abort();
    this.#request = new AbortController();
    const { signal } = this.#request;
    this.set({ loading: true, error: "" });
    const fetching = this.#fetch(this.state.index);
    this.#loaded = fetching.catch(() => {});
    return this.#reporting(async () => {
      const seam = await fetching.catch((error) => {
        if (!signal.aborted) this.#fail();
        throw error;
      });
      if (signal.aborted) return;
      this.#rest();
      this.set({ seam, loading: false });
      await Promise.all([this.state.playing && this.#play(), this.#loadWaveforms(seam)]);
    });
  }

  #fail() {
    this.#playback.stop();
    this.set({ seam: null, loading: false, playing: false });
  }

  #pause() {
    this.#rest();
    this.set({ playing: false });
  }

  #rest() {
    const { seconds } = this.#playback;
    if (seconds !== null && this.state.seam) this.#restingAt = seconds - this.state.seam.outgoing.seconds;
    this.#playback.stop();
  }

  #play() {
    const { seam, index, keyLock, loading } = this.state;
    this.set({ playing: true, error: "" });
    if (!seam || loading) return;
    return this.#reporting(async () => {
      const heard = this.#playback.play(seam, this.seconds, keyLock).catch((error) => {
        if (index === this.state.index) this.#pause();
        throw error;
      });
      this.#prepareNext(index);
      if (!(await heard)) return;
      this.#playback.stop();
      this.#restingAt = null;
      if (this.state.through && index + 1 < this.total) this.open(index + 1);
      else this.set({ playing: false });
    });
  }

  /** It waits, so as not to share the network with the start of this seam. A failure is reported in its turn. @param {number} index */
  #prepareNext(index) {
    const { signal } = this.#request;
    const prepare = async () => this.#playback.prepare(await this.#fetch(index + 1));
    if (index + 1 < this.total) setTimeout(() => signal.aborted || prepare().catch(() => {}), PREPARE_AFTER_MS);
  }

  /** @param {Seam} seam */
  async #loadWaveforms({ tracks }) {
    const analysed = tracks.filter(({ pcm_id }) => pcm_id);
    const loaded = await Promise.all(
      analysed.map(async ({ id }) => [id, this.state.waveforms[id] ?? (await loadWaveform(id, "detail"))]),
    );
    if (tracks.every(({ id }, side) => id === this.state.seam?.tracks[side].id)) {
      this.set({ waveforms: Object.fromEntries(loaded) });
    }
  }

  /** Notices lie behind the dialog, so a problem is shown in it. @param {() => Promise<unknown>} work */
  async #reporting(work) {
    try {
      await work();
    } catch (error) {
      if (error instanceof Problem) this.set({ error: error.message });
      else if (!(error instanceof DOMException && error.name === "AbortError")) throw error;
    }
  }
}
