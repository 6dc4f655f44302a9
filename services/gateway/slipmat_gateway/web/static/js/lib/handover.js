// Passing a selection of tracks to another page: `{ track_ids }`, `{ search }` or `{ crate_id }`, as the API takes it.

const STORED = "slipmat.selection";

/** A list of ids can outgrow a URL, so it travels in the tab's storage. */
export function handOver(selection, path, hash = "") {
  if (selection.track_ids) sessionStorage.setItem(STORED, JSON.stringify(selection));
  location.assign(`${path}?${new URLSearchParams(selection.track_ids ? { selected: "yes" } : selection)}${hash}`);
}

/** What this page was handed, or null. */
export function handedOver() {
  const query = new URLSearchParams(location.search);
  if (query.has("selected")) return JSON.parse(sessionStorage.getItem(STORED));
  const name = ["crate_id", "search"].find((name) => query.has(name));
  return name ? { [name]: query.get(name) } : null;
}
