// Where a list of tracks comes from: a search of the library, or a crate.

import { api } from "../lib/api.js";

/** @typedef {{ filters: Record<string, string> } | { crate_id: string, revision?: number }} Source */

/**
 * @typedef {object} Order The rows of a list.
 * @property {string[]} keys Each row's identity: its entry in a crate, or else its track.
 * @property {number} total It is more than there are keys while only the list's first page has been loaded.
 * @property {Map<string, string>} [trackIds] By entry. A crate can hold a track twice.
 * @property {Set<string>} [shared] The tracks that somebody else has shared.
 * @property {Api["CrateDetail"]} [crate]
 */

export const ROWS_AT_ONCE = 100;

/** @param {Order} order @param {string} key */
export const trackIdOf = (order, key) => order.trackIds?.get(key) ?? key;

/** @param {Source} source @param {AbortSignal} [signal] @returns {Promise<Order>} */
export async function loadOrder(source, signal) {
  if ("filters" in source) {
    const { track_ids: keys, shared_ids } = await api.get("/api/track-order", source.filters, signal);
    return { keys, total: keys.length, shared: new Set(shared_ids) };
  }
  const crate = await api.get(`/api/crates/${source.crate_id}`, { revision: source.revision }, signal);
  const trackIds = crate.entries ? new Map(crate.entries.map(({ id, track_id }) => [id, track_id])) : undefined;
  const keys = trackIds ? [...trackIds.keys()] : crate.track_ids;
  return { keys, total: keys.length, trackIds, crate };
}

/** Those that still exist, in the same order. @param {string[]} ids @param {AbortSignal} [signal] */
export async function loadTracks(ids, signal) {
  const requests = [];
  for (let start = 0; start < ids.length; start += ROWS_AT_ONCE) {
    requests.push(api.get("/api/track-rows", { track_id: ids.slice(start, start + ROWS_AT_ONCE) }, signal));
  }
  return (await Promise.all(requests)).flatMap(({ items }) => items);
}
