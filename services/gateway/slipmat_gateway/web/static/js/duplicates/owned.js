// "You own this already", for tracks that have just arrived.

import { api, Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { trackHref } from "../tracks/parts.js";

/** @typedef {{ path: string, id: string, isBetter: boolean }} Owned The earlier copy, and whether the new one is better. */

const IDS_PER_REQUEST = 100;

/** @param {Api["DuplicateGroup"][]} groups @returns {Map<string, Owned>} */
export function ownedIn(groups) {
  const owned = new Map();
  for (const { tracks, keep } of groups) {
    for (const { id, owned_as, dismissed } of tracks) {
      const earlier = tracks.find((track) => track.id === owned_as);
      if (earlier && !dismissed) owned.set(id, { id: earlier.id, path: earlier.path, isBetter: id === keep });
    }
  }
  return owned;
}

/** @param {string[]} ids */
export async function findOwned(ids) {
  const groups = [];
  for (let start = 0; start < ids.length; start += IDS_PER_REQUEST) {
    const track_id = ids.slice(start, start + IDS_PER_REQUEST);
    groups.push(...(await api.list("/api/duplicates", { track_id, limit: IDS_PER_REQUEST })).items);
  }
  return ownedIn(groups);
}

/** A page works without word of copies, and the next change asks again. @param {unknown} error */
export function unlessProblem(error) {
  if (!(error instanceof Problem)) throw error;
}

/** @param {Owned} owned */
export const ownedSentence = ({ id, path, isBetter }) => [
  "You own this already, as ",
  h("a.wraps", { href: trackHref(id) }, path),
  isBetter ? ". This file is the better one." : ".",
];
