// Choosing the set to check or export: a crate, the whole library, or the tracks that another page handed over.

import { crateChoices, crates, loadCrates } from "../crates/crates.js";
import { options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count } from "../lib/format.js";
import { handedOver } from "../lib/handover.js";

const HANDED = "handed";

/**
 * Fills the select, and gives a function that reads its choice as the API takes it.
 * @param {Page} page
 * @param {HTMLSelectElement} select
 */
export async function chooseSet(page, select) {
  const handed = handedOver();
  const tracks = handed && !handed.crate_id ? handed : null;
  const label = tracks?.track_ids
    ? count(tracks.track_ids.length, "selected track")
    : "The tracks that you searched for";
  await loadCrates();
  crates.watch(({ all }) => {
    const choices = [...(tracks ? [[HANDED, label]] : []), ["", "The whole library"], ...crateChoices(all ?? [])];
    const first = tracks ? HANDED : handed?.crate_id;
    draw(select, options(choices, select.options.length ? select.value : first));
  }, page.signal);
  return () => (select.value === HANDED && tracks) || { crate_id: select.value || null };
}
