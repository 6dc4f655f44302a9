// Passing a selection of tracks to another page, as the API takes it.

import { Problem, withQuery } from "./api.js";
import { navigate } from "./navigation.js";
import { stored } from "./stored.js";

/** @typedef {{ track_ids?: string[], search?: string, crate_id?: string }} Handed */

/** A list of ids can outgrow an address, so it travels in the tab's storage. */
const handed = stored(sessionStorage, "selection", /** @type {Handed | null} */ (null));

/** @param {Handed} selection @param {string} path */
export function handOver(selection, path, hash = "") {
  if (selection.crate_id) return navigate(withQuery(path, { crate_id: selection.crate_id }) + hash);
  if (!handed.set(selection)) throw new Problem({ detail: "That is too many tracks to pass on. Put them in a crate." });
  return navigate(`${path}?selected=yes${hash}`);
}

/** What this page was handed, or null. @returns {Handed | null} */
export function handedOver() {
  const query = new URLSearchParams(location.search);
  if (query.has("selected")) return handed.get();
  const name = ["crate_id", "search"].find((name) => query.has(name));
  return name ? { [name]: query.get(name) } : null;
}
