// /library

import { crateHref, nameCrate } from "../crates/crates.js";
import { nextToReview } from "../deck/doubtful.js";
import { api } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { $ } from "../lib/dom.js";
import { notify } from "../lib/notices.js";
import { selectionBar } from "../tracks/actions.js";
import { currentSearch, filteredTable } from "../tracks/filters.js";
import { trackHref } from "../tracks/parts.js";

const editedSearchId = new URLSearchParams(location.search).get("editing");
if (editedSearchId) $("#save-search").textContent = "Update the saved search";

async function saveSearch() {
  const search = currentSearch();
  const crate = await (editedSearchId
    ? api.patch(`/api/crates/${encodeURIComponent(editedSearchId)}`, { search })
    : nameCrate({ kind: "search", search }));
  if (crate) location.assign(crateHref(crate));
}

async function review() {
  const track = await nextToReview();
  if (track) location.assign(trackHref(track.id));
  else notify("No analysed track is waiting for a review.");
}

selectionBar(filteredTable());
commands({
  saveSearch: { run: saveSearch },
  review: { keys: ["R"], label: "Review, from the most doubtful track", run: review },
});
