// Going through a list track by track: for the player, and for "next" on a track's page.

import { api } from "../lib/api.js";
import { navigate } from "../lib/navigation.js";
import { notify } from "../lib/notices.js";
import { stored } from "../lib/stored.js";
import { isAnalysing, trackHref } from "./parts.js";
import { loadOrder, loadTracks, trackIdOf } from "./source.js";

/**
 * @typedef {object} Origin A list that the user was looking at.
 * @property {string} name
 * @property {string} href
 * @property {import("./source.js").Source} source
 * @property {boolean} [reviewing] Only its tracks that wait for a review count.
 */

const LOOKED_AT_ONCE = 20;
/** @type {Origin} */
const WHOLE_LIBRARY = { name: "Tracks", href: "/library", source: { filters: {} }, reviewing: true };

export class Sequence {
  /** The list as it stood at the start. Working on a track may move it, or take it out. @type {Promise<string[]> | null} */
  #ids = null;
  #place = -1;
  #visited = new Set();

  /** @param {Origin} origin @param {number} [place] The row that it starts from. */
  constructor(origin, place = -1) {
    this.origin = origin;
    this.#place = place;
    this.#order().catch(() => {}); // It is tried again, and reported, when it is needed.
  }

  #order() {
    this.#ids ??= loadIds(this.origin).catch((error) => {
      this.#ids = null;
      throw error;
    });
    return this.#ids;
  }

  /** Takes in the list's present order, if that still has the track. @param {string} id */
  async catchUp(id) {
    const ids = await loadIds(this.origin);
    if (ids.includes(id)) this.#ids = Promise.resolve(ids);
  }

  /**
   * The track that comes after this one, or before it if `step` is -1. Tracks whose files are missing are passed over.
   * For a track that is not in the list, it goes on from the last one that was. Nothing moves until `visit`.
   * @param {string | null} id
   */
  async after(id, step = 1) {
    const ids = await this.#order();
    if (id) await this.visit(id);
    const { reviewing } = this.origin;
    const onward = step > 0 ? ids.slice(this.#place + 1) : ids.slice(0, Math.max(this.#place, 0)).reverse();
    const candidates = reviewing && step > 0 ? ids.filter((other) => !this.#visited.has(other)) : onward;
    for (let start = 0; start < candidates.length; start += LOOKED_AT_ONCE) {
      const tracks = await loadTracks(candidates.slice(start, start + LOOKED_AT_ONCE));
      const found = tracks.find((track) => track.available && (!reviewing || step < 0 || awaitsReview(track)));
      if (found) return found;
    }
    return undefined;
  }

  /** A crate can hold a track twice, so the nearest row that has it counts. @param {string} id */
  async visit(id) {
    const ids = await this.#order();
    this.#visited.add(id);
    const onward = ids.indexOf(id, Math.max(this.#place, 0));
    const place = onward < 0 ? ids.lastIndexOf(id) : onward;
    if (place >= 0) this.#place = place;
  }
}

/** @param {Track} track */
const awaitsReview = (track) => track.review !== "reviewed" && !isAnalysing(track);

/** Unless the user has sorted the list, a review starts from the most doubtful track. @param {Origin} origin */
async function loadIds({ source, reviewing }) {
  if (reviewing && "filters" in source) {
    return (await api.get("/api/review-order", { sort: "confidence", kind: "track", ...source.filters })).track_ids;
  }
  const order = await loadOrder(source);
  const ids = order.keys.map((key) => trackIdOf(order, key));
  if (!reviewing) return ids;
  const waiting = new Set((await api.get("/api/review-order")).track_ids);
  return ids.filter((id) => waiting.has(id));
}

const lastOrigin = stored(sessionStorage, "came-from", WHOLE_LIBRARY);
/** @type {Sequence | undefined} */
let followed;

/** The list that a track was last opened from in this tab. */
export function cameFrom() {
  followed ??= new Sequence(lastOrigin.get());
  return followed;
}

/** @param {Origin} origin @param {number} [place] */
export function comeFrom(origin, place) {
  lastOrigin.set(origin);
  followed = new Sequence(origin, place);
  return followed;
}

/** Opens the first track of a list that waits for a review. @param {Origin} origin */
export async function startReview(origin) {
  const track = await comeFrom({ ...origin, reviewing: true }).after(null);
  if (track) await navigate(trackHref(track.id));
  else notify("No analysed track in this list is waiting for a review.", { tone: "info" });
}
