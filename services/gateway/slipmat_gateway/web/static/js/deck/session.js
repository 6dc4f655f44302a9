// @ts-nocheck
// The track on the deck: what the server has, the corrections not yet approved, and how to undo them.

import { api } from "../lib/api.js";
import { write } from "../lib/writes.js";
import { beatsOf, mainBpm } from "../music/grid.js";
import { isAnalysing } from "../tracks/parts.js";

/**
 * Emits "leave" and then "open" for another track, "track" when the server's version changes, "change" for that or a
 * correction, and "conflict" when a save is refused as stale.
 */
class Session extends EventTarget {
  track = null;
  beats = [];
  /** Any of `grid`, `key`, and the `pivot`: the beat one that the user chose, which tempo changes leave in place. */
  corrections = {};
  #undoing = [];
  #lastSave = Promise.resolve();

  on(page, type, listener) {
    page.on(this, type, () => listener(this.track));
  }

  /** Saves wait for each other, so that a quick second edit names the revision that the first one made. */
  #inTurn(work) {
    const outcome = this.#lastSave.then(work);
    this.#lastSave = outcome.catch(() => {});
    return outcome.then();
  }

  get grid() {
    return this.corrections.grid ?? this.track.grid;
  }

  get bpm() {
    return this.corrections.grid ? mainBpm(this.grid, this.duration) : this.track.bpm;
  }

  get key() {
    return this.corrections.key ?? this.track;
  }

  get duration() {
    return this.track.duration_seconds;
  }

  get isCorrected() {
    return Boolean(this.corrections.grid || this.corrections.key);
  }

  get canUndo() {
    return this.#undoing.length > 0;
  }

  /** Forgets the last page's track, once its saves are done. */
  close() {
    [this.corrections, this.#undoing] = [{}, []];
    return this.#inTurn(() => (this.track = null));
  }

  async open(id, signal) {
    const track = await api.get(`/api/tracks/${id}`);
    this.dispatchEvent(new Event("leave"));
    await this.#inTurn(() => {});
    if (signal.aborted) return;
    [this.track, this.corrections, this.#undoing] = [track, {}, []];
    this.announce();
  }

  /** Has every part of the page show the track from the start. */
  announce() {
    this.#emit("open", "track", "change");
  }

  async reload() {
    this.#take(await api.get(`/api/tracks/${this.track.id}`));
  }

  /** Other changes are not taken in silently: a save must name the revision that the user was looking at. */
  async followAnalysis() {
    if (this.track && isAnalysing(this.track) && !this.isCorrected) await this.reload();
  }

  correct(changes) {
    const before = this.corrections;
    this.corrections = { ...before, ...changes };
    this.remember(() => (this.corrections = before));
  }

  remember(undo) {
    this.#undoing.push(undo);
    this.#emit("change");
  }

  async undo() {
    await this.#undoing.pop()?.();
    this.#emit("change");
  }

  /** `body(track)` is called when its turn comes. A save that was meant for the last track is dropped. */
  save(method, subpath, body) {
    const { id } = this.track;
    return this.#inTurn(async () => {
      if (id !== this.track?.id) return;
      try {
        const change = { expected_revision: this.track.revision, ...body(this.track) };
        this.#take(await write[method](`/api/tracks/${id}${subpath}`, change));
      } catch (error) {
        error.shown = error.reason === "stale_revision";
        if (error.shown) this.#emit("conflict");
        throw error;
      }
    });
  }

  async approve() {
    const sent = this.corrections;
    await this.save("post", "/review", () => ({ grid: sent.grid, key: sent.key?.key }));
    if (this.corrections === sent) [this.corrections, this.#undoing] = [{}, []];
    this.#emit("change");
  }

  #take(track) {
    if (track.id !== this.track?.id || track.revision < this.track.revision) return;
    const isSame = JSON.stringify(track) === JSON.stringify(this.track);
    this.track = track;
    if (!isSame) this.#emit("track", "change");
  }

  #emit(...types) {
    if (!this.track) return;
    this.beats = beatsOf(this.grid, this.duration);
    for (const type of types) this.dispatchEvent(new Event(type));
  }
}

export const session = new Session();
