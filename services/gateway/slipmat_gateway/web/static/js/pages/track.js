// /library/tracks/{id}

import "../deck/screen.js";
import "../deck/grid-tools.js";
import "../deck/key-tools.js";
import "../deck/review.js";
import "../deck/cues.js";
import "../deck/tags.js";
import "../deck/matches.js";
import "../deck/measurements.js";
import "../deck/history.js";
import { session } from "../deck/session.js";
import { withQuery } from "../lib/api.js";
import { commands, suspendKeys } from "../lib/commands.js";
import { $, $$, fill, h } from "../lib/dom.js";
import { onLive } from "../lib/live.js";
import { present } from "../lib/states.js";
import { analyse, chooseCrate } from "../tracks/actions.js";
import { deleteEntries } from "../tracks/deletion.js";
import { art, status, titleOf } from "../tracks/parts.js";

function credits({ artist, album, album_id, genre, labels }) {
  const link = (text, filters) => text && h("a", { href: withQuery("/library", filters), dir: "auto" }, text);
  const links = [link(artist, { artist }), link(album, { album_id, sort: "position" }), link(genre, { genre })];
  return [...links, ...labels.map((label) => link(`#${label}`, { label }))]
    .filter(Boolean)
    .map((item, index) => [index > 0 && " · ", item]);
}

session.on("track", (track) => {
  document.title = `${titleOf(track)} · Slipmat`;
  $("h1").textContent = titleOf(track);
  fill($("#credits"), credits(track));
  fill($("#art"), art(track));
  fill($("#status"), status(track));
  $("#missing").hidden = track.available;
  $("#shared").hidden = track.editable;
  for (const element of $$("[data-owner-only]")) element.hidden = !track.editable;
  $("#tags fieldset").disabled = !track.editable;
});

const onTrack = (act) => () =>
  session.track.editable && act({ track_ids: [session.track.id] }, `“${titleOf(session.track)}”`);
commands({
  addToCrate: { keys: ["A"], label: "Add to a crate", run: onTrack(chooseCrate) },
  analyse: { run: onTrack((...track) => analyse(...track).then(() => session.reload())) },
  delete: { run: onTrack(async (...track) => (await deleteEntries(...track)) && location.assign("/library")) },
});

function showDeck(shown) {
  $("#prepare").hidden = !shown;
  suspendKeys(!shown);
}

const open = () =>
  present($("#opening"), async () => {
    showDeck(false);
    await session.open(location.pathname.split("/").filter(Boolean).at(-1));
    showDeck(true);
  });

// What was being typed is saved to the track that it was typed for.
session.on("leave", () => document.activeElement.blur());
addEventListener("popstate", () => location.pathname.includes(session.track?.id) || open());
onLive(() => session.followAnalysis());
open();
