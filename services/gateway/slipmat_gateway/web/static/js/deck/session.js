// The track on the deck: what the server has, the edits on their way to it, and the corrections not yet approved.

import { api, Problem } from "../lib/api.js";
import { undoLast } from "../lib/undo.js";
import { unlessOvertaken, write, writesSettled } from "../lib/writes.js";
import { beatsOf, mainBpm } from "../music/grid.js";

/** @typedef {Api["TrackDetail"]} Detail */
/** @typedef {import("../music/grid.js").Grid} Grid */
/** @typedef {Api["Cue"] & { id: string }} Cue */
/** @typedef {(track: Detail) => Partial<Detail>} Edit */
/**
 * @typedef {object} Corrections
 * @property {Grid} [grid]
 * @property {{ key: string, camelot: string }} [key]
 * @property {number} [pivot] The beat one that the user chose, which changes of tempo leave in place.
 * @property {number} [shift] How far the grid has been moved, in seconds.
 * @property {number} [revision] The revision that the first correction was made on.
 */

/**
 * Emits "leave" and then "open" for another track, "track" when it changes, "change" for that or a correction, and
 * "conflict" when an approval is refused as stale.
 */
class Session extends EventTarget {
  /** @type {import("../music/grid.js").Beat[]} */
  beats = [];
  /** @type {Corrections} */
  corrections = {};
  /** @type {Detail | null} */
  #saved = null;
  /** @type {Detail | null} */
  #shown = null;
  /** @type {Edit[]} */
  #unsaved = [];
  /** The corrections before each step, or null for a step that the server has saved. @type {(Corrections | null)[]} */
  #steps = [];
  #ownApproval = 0;
  #takesCuesAlong = true;

  /** @param {Page} page @param {string} type @param {(track: Detail) => unknown} listener */
  on(page, type, listener) {
    page.on(this, type, () => this.#shown && listener(this.#shown));
  }

  get isOpen() {
    return this.#shown !== null;
  }

  /** With the edits that are still being saved. */
  get track() {
    if (!this.#shown) throw new Error("No track is on the deck.");
    return this.#shown;
  }

  get grid() {
    return this.corrections.grid ?? /** @type {Grid | null} */ (this.track.grid);
  }

  get bpm() {
    return this.corrections.grid ? mainBpm(this.corrections.grid, this.duration) : this.track.bpm;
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

  /** How far the cues will move when the corrections are approved. */
  get cueShift() {
    return this.#takesCuesAlong ? (this.corrections.shift ?? 0) : 0;
  }

  /** Where they will be then. */
  get cues() {
    return /** @type {Cue[]} */ (this.track.cues).map((cue) => movedCue(cue, this.cueShift));
  }

  get takesCuesAlong() {
    return this.#takesCuesAlong;
  }

  set takesCuesAlong(takes) {
    this.#takesCuesAlong = takes;
    this.#emit("change");
  }

  close() {
    this.#start(null);
  }

  /** @param {string} id @param {AbortSignal} signal */
  async open(id, signal) {
    await writesSettled();
    const track = await api.get(`/api/tracks/${id}`);
    if (signal.aborted) return;
    this.#emit("leave");
    this.#start(track);
    this.announce();
  }

  /** Has every part of the page show the track from the start. */
  announce() {
    this.#emit("open", "track", "change");
  }

  async reload() {
    const id = this.#saved?.id;
    const track = id && (await unlessOvertaken(() => api.get(`/api/tracks/${id}`)));
    if (track) this.#take(track);
  }

  /** @param {Corrections} changes */
  correct(changes) {
    this.#steps.push(this.corrections);
    this.corrections = { revision: this.track.revision, ...this.corrections, ...changes };
    this.#emit("change");
  }

  /** Takes back the last thing done here, whether that was a correction or a saved edit. */
  async undo() {
    const before = this.#steps.pop();
    if (before) {
      this.corrections = before;
      return this.#emit("change");
    }
    await undoLast();
    await this.reload();
  }

  /** Shows an edit until the function that this returns is called. @param {Edit} edit */
  preview(edit) {
    this.#unsaved.push(edit);
    this.#show();
    return () => {
      this.#unsaved = this.#unsaved.filter((other) => other !== edit);
      this.#show();
    };
  }

  /**
   * Shows an edit at once, and the server's version of it when that comes.
   * @param {Edit} edit
   * @param {Promise<Detail>} saving
   */
  async save(edit, saving) {
    const endPreview = this.preview(edit);
    this.#steps.push(null);
    try {
      const track = await saving;
      this.#unsaved = this.#unsaved.filter((other) => other !== edit);
      this.#take(track);
    } finally {
      endPreview();
    }
  }

  async approve() {
    const [{ id, revision }, sent] = [this.track, this.corrections];
    if (revision === this.#ownApproval && !this.isCorrected) return; // A second press has nothing to add.
    const review = { grid: sent.grid, key: sent.key?.key, shift_cues_seconds: this.cueShift };
    // An approval of this tab's own that was still on its way is not somebody else's change.
    const body = () => ({ expected_revision: Math.max(sent.revision ?? revision, this.#ownApproval), ...review });
    const notice = (/** @type {Detail} */ { title, path }) => `Approved “${title ?? path}”.`;
    try {
      this.#approved(await write.post(`/api/tracks/${id}/review`, body, { notice }), sent);
    } catch (error) {
      if (error instanceof Problem && error.reason === "stale_revision") await this.#showConflict(error, id);
      throw error;
    }
  }

  /** @param {Detail} track @param {Corrections} sent */
  #approved(track, sent) {
    if (track.id !== this.#saved?.id) return;
    const later = this.corrections;
    this.#ownApproval = track.revision;
    this.#steps = [];
    // The cues have now moved by the shift that was sent.
    this.corrections = later === sent ? {} : { ...later, shift: (later.shift ?? 0) - (sent.shift ?? 0) };
    this.#take(track);
    this.#emit("change");
  }

  /** @param {Problem} problem @param {string} id */
  async #showConflict(problem, id) {
    const latest = await api.get(`/api/tracks/${id}`);
    if (id !== this.#saved?.id) return;
    problem.shown = true;
    if (this.isCorrected) this.corrections = { ...this.corrections, revision: latest.revision };
    this.#take(latest);
    this.#emit("conflict");
  }

  /** @param {Detail | null} track */
  #start(track) {
    [this.#saved, this.#shown] = [track, track];
    [this.corrections, this.#unsaved, this.#steps, this.#ownApproval] = [{}, [], [], 0];
  }

  /** @param {Detail} track */
  #take(track) {
    if (track.id !== this.#saved?.id || track.revision < this.#saved.revision) return;
    this.#saved = track;
    this.#show();
  }

  #show() {
    if (!this.#saved) return;
    const [before, shown] = [this.#shown, { ...this.#saved }];
    for (const edit of this.#unsaved) Object.assign(shown, edit(shown));
    this.#shown = shown;
    if (JSON.stringify(shown) !== JSON.stringify(before)) this.#emit("track", "change");
  }

  /** @param {string[]} types */
  #emit(...types) {
    if (!this.#shown) return;
    this.beats = beatsOf(this.grid, this.duration);
    for (const type of types) this.dispatchEvent(new Event(type));
  }
}

/** A loop keeps its length. @template {Api["Cue"]} C @param {C} cue @param {number} seconds */
export function movedCue(cue, seconds) {
  const step = Math.max(seconds, -cue.seconds);
  return { ...cue, seconds: cue.seconds + step, end_seconds: cue.end_seconds ? cue.end_seconds + step : null };
}

export const session = new Session();
