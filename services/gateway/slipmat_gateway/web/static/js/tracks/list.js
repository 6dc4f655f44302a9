// The state of a track table. The cursor and the selection are kept by identity, and hold only rows of the list.

import { api } from "../lib/api.js";
import { holdKeys } from "../lib/commands.js";
import { count } from "../lib/format.js";
import { Store } from "../lib/store.js";
import { unlessOvertaken, writes } from "../lib/writes.js";
import { titleOf } from "./parts.js";
import { loadOrder, loadTracks, ROWS_AT_ONCE, trackIdOf } from "./source.js";

/** @typedef {import("./source.js").Source} Source */
/** @typedef {import("./source.js").Order} Order */
/** @typedef {{ keys: string[], track_ids: string[], name: string }} Chosen Rows to act on, and what to call them. */

const ROWS_AHEAD = 30;
const MOST_TRACKS_KEPT = 3000;

const BLANK = {
  source: /** @type {Source | null} */ (null),
  order: /** @type {Order} */ ({ keys: [], total: 0 }),
  /** The tracks that have been loaded, by id. */
  tracks: /** @type {Map<string, Track>} */ (new Map()),
  /** The rows of the source before stay until this one's have arrived. */
  loading: true,
  error: /** @type {unknown} */ (null),
  cursor: /** @type {string | null} */ (null),
  /** Where the cursor is, or where it was when its row left the list. */
  cursorIndex: -1,
  selected: /** @type {Set<string>} */ (new Set()),
};

/** @extends {Store<typeof BLANK>} */
export class TrackList extends Store {
  #inView = { first: 0, last: 0 };
  /** The tracks that have been asked for since the last refresh. @type {Set<string>} */
  #fresh = new Set();
  #request = new AbortController();
  /** @type {Promise<void>} */
  #latestRefresh = Promise.resolve();
  /** @type {Promise<void> | null} */
  #loadingRest = null;

  /** @param {typeof BLANK} [state] What a list held when its page was left. */
  constructor(state = BLANK, alwaysLoaded = 0) {
    super(state);
    /** This many rows at the top are loaded whether or not they are in view. */
    this.alwaysLoaded = alwaysLoaded;
  }

  get isWhole() {
    return this.state.order.keys.length >= this.state.order.total;
  }

  /** @param {string | null | undefined} key */
  track(key) {
    return key ? this.state.tracks.get(trackIdOf(this.state.order, key)) : undefined;
  }

  get current() {
    return this.track(this.state.cursor);
  }

  /** The selected rows in the list's order, or without any the row under the cursor. */
  chosen() {
    const { order, selected, cursor } = this.state;
    if (selected.size) return this.choose(order.keys.filter((key) => selected.has(key)));
    return cursor ? this.choose([cursor]) : null;
  }

  /** Tracks that somebody else has shared are left out, unless there are no others. @param {string[]} keys @returns {Chosen} */
  choose(keys) {
    const { order, tracks } = this.state;
    const ids = [...new Set(keys.map((key) => trackIdOf(order, key)))];
    const own = ids.filter((id) => !order.shared?.has(id));
    const track_ids = own.length ? own : ids;
    const only = track_ids.length === 1 && tracks.get(track_ids[0]);
    return { keys, track_ids, name: only ? `“${titleOf(only)}”` : count(track_ids.length, "track") };
  }

  /** Ticks and the cursor stay on those of their tracks that the new source has too. @param {Source} source */
  show(source) {
    const isSame = JSON.stringify(source) === JSON.stringify(this.state.source) && !this.state.loading;
    if (isSame) return this.refresh();
    this.#inView = { first: 0, last: this.#inView.last - this.#inView.first };
    this.set({ source, loading: true, error: null, cursor: null, cursorIndex: -1 });
    return this.refresh();
  }

  /** A refresh that is overtaken by another resolves with that one, so the list is always fresh afterwards. */
  refresh() {
    this.#latestRefresh = this.#refresh().then((wasOvertaken) => (wasOvertaken ? this.#latestRefresh : undefined));
    return this.#latestRefresh;
  }

  async #refresh() {
    const { source, loading } = this.state;
    if (!source) return false;
    this.#request.abort();
    this.#request = new AbortController();
    const { signal } = this.#request;
    try {
      const load = () => this.#load(source, signal);
      const answer = await (loading ? load() : unlessOvertaken(load));
      if (!answer || signal.aborted) return signal.aborted;
      this.#fresh = new Set(answer.tracks.map(({ id }) => id));
      this.setOrder(answer.order, { tracks: this.#withTracks(answer.tracks), loading: false, error: null });
    } catch (error) {
      if (!signal.aborted) this.set({ error });
    }
    return signal.aborted;
  }

  /** One request serves a search that is looked at from its top, which is most of them. @param {Source} source @param {AbortSignal} signal */
  async #load(source, signal) {
    if ("filters" in source && !this.#reachesPastFirstPage()) {
      const { items, total } = await api.get("/api/tracks", { ...source.filters, limit: ROWS_AT_ONCE }, signal);
      const keys = items.map(({ id }) => id);
      const { cursor, selected } = this.state;
      const hasAllMarks = !selected.size && (!cursor || keys.includes(cursor));
      const isEnough = total <= keys.length || (hasAllMarks && !this.#reachesPastFirstPage());
      if (isEnough) return { order: { keys, total }, tracks: items };
    }
    const order = await loadOrder(source, signal);
    return { order, tracks: await loadTracks(this.#wantedIds(order), signal) };
  }

  #reachesPastFirstPage() {
    return this.#inView.last + ROWS_AHEAD > ROWS_AT_ONCE || this.state.selected.size > 0;
  }

  /** @param {Order} order */
  #wantedIds(order) {
    const { first, last } = this.#inView;
    const start = Math.max(Math.min(first, order.total - (last - first)) - ROWS_AHEAD, 0);
    const keys = [
      ...order.keys.slice(0, this.alwaysLoaded),
      ...order.keys.slice(start, last + ROWS_AHEAD),
      ...(this.state.cursor ? [this.state.cursor] : []),
    ];
    return [...new Set(keys.map((key) => trackIdOf(order, key)))];
  }

  /** @param {Track[]} arrived */
  #withTracks(arrived) {
    const tracks = new Map(this.state.tracks);
    for (const track of arrived) {
      tracks.delete(track.id);
      tracks.set(track.id, track);
    }
    return new Map([...tracks].slice(-MOST_TRACKS_KEPT));
  }

  /** @param {Order} order @param {Partial<typeof BLANK>} [changes] */
  setOrder(order, changes = {}) {
    const { cursor, cursorIndex, selected } = { ...this.state, ...changes };
    const index = cursor ? order.keys.indexOf(cursor) : -1;
    this.set({
      ...changes,
      order,
      cursor: index < 0 ? null : cursor,
      cursorIndex: index < 0 ? cursorIndex : index,
      selected: selected.size ? new Set(order.keys.filter((key) => selected.has(key))) : selected,
    });
  }

  /** Shows a change at once, ahead of its write. @param {string[]} ids @param {Partial<Track>} changes */
  change(ids, changes) {
    const loaded = ids.flatMap((id) => this.state.tracks.get(id) ?? []);
    this.set({ tracks: this.#withTracks(loaded.map((track) => ({ ...track, ...changes }))) });
  }

  /** The table says which rows it shows, and what they lack is loaded. @param {number} first @param {number} last */
  look(first, last) {
    const { loading, error, order } = this.state;
    if (loading || error) return;
    this.#inView = { first, last };
    const lacksKeys = !this.isWhole && last + ROWS_AHEAD > order.keys.length;
    const lacksTracks = order.keys.slice(first, last).some((key) => !this.#fresh.has(trackIdOf(order, key)));
    if (lacksKeys || lacksTracks) this.#loadRest(lacksKeys);
  }

  /** One load at a time, so that dragging the scroll bar does not ask for every row on the way. @param {boolean} withKeys */
  #loadRest(withKeys) {
    const { source } = this.state;
    if (this.#loadingRest || !source) return this.#loadingRest;
    const load = async () => {
      if (withKeys) {
        const order = await loadOrder(source);
        if (source === this.state.source) this.setOrder(order);
      }
      await this.fetchTracks(this.#wantedIds(this.state.order).filter((id) => !this.#fresh.has(id)));
    };
    /** @param {unknown} error */
    const end = (error = null) => {
      this.#loadingRest = null;
      this.set(error ? { error } : {});
    };
    this.#loadingRest = load().then(() => end(), end);
    return this.#loadingRest;
  }

  /** @param {string[]} ids */
  async fetchTracks(ids) {
    const { waiting, made } = writes.state;
    const arrived = await loadTracks(ids);
    for (const id of ids) this.#fresh.add(id);
    const mayLackWrite = waiting.length > 0 || writes.state.made !== made;
    this.set({ tracks: this.#withTracks(arrived.filter(({ id }) => !(mayLackWrite && this.state.tracks.has(id)))) });
  }

  /** Loads every row's identity, and then runs `act`. @param {() => unknown} act */
  #withAllKeys(act) {
    const { source } = this.state;
    if (!source) return;
    return holdKeys(async () => {
      const order = await loadOrder(source);
      if (source !== this.state.source) return;
      this.setOrder(order);
      act();
    });
  }

  selectAll() {
    const select = () => this.set({ selected: new Set(this.state.order.keys) });
    const { crate, shared } = this.state.order;
    // Only the whole order says which tracks are somebody else's.
    if (this.isWhole && (crate || shared)) select();
    else this.#withAllKeys(select);
  }

  selectNone() {
    this.set({ selected: new Set() });
  }

  /** @param {number} step */
  moveBy(step, { selecting = false } = {}) {
    const { cursor, cursorIndex } = this.state;
    // The row after one that has left has taken its place.
    const from = !cursor && cursorIndex >= 0 && step > 0 ? cursorIndex - 1 : cursorIndex;
    this.moveTo(from + step, selecting ? "range" : undefined);
  }

  /** @param {number} index @param {"toggle" | "range"} [select] Flips the row's tick, or ticks every row on the way. */
  moveTo(index, select) {
    const move = () => {
      const { order, cursorIndex } = this.state;
      if (!order.keys.length) return;
      const to = Math.max(Math.min(index, order.keys.length - 1), 0);
      const from = Math.max(cursorIndex, 0);
      const cursor = order.keys[to];
      const selected = select ? new Set(this.state.selected) : this.state.selected;
      if (select === "toggle" && !selected.delete(cursor)) selected.add(cursor);
      if (select === "range")
        for (const key of order.keys.slice(Math.min(from, to), Math.max(from, to) + 1)) selected.add(key);
      this.set({ cursor, cursorIndex: to, selected });
      this.onCursorMove();
      if (!this.current) holdKeys(() => this.fetchTracks([trackIdOf(order, cursor)]));
    };
    if (this.isWhole || index < this.state.order.keys.length) move();
    else this.#withAllKeys(move);
  }

  /** The table follows the cursor when the user moves it, and not when a refresh does. */
  onCursorMove = () => {};
}
