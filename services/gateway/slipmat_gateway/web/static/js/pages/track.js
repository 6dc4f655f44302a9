// @ts-nocheck
// /library/tracks/{id}

import { chooseCrate } from "../crates/crates.js";
import { mountCues } from "../deck/cues.js";
import { mountGridTools } from "../deck/grid-tools.js";
import { mountHistory } from "../deck/history.js";
import { mountKeyTools } from "../deck/key-tools.js";
import { mountMatches } from "../deck/matches.js";
import { mountMeasurements } from "../deck/measurements.js";
import { mountReview } from "../deck/review.js";
import { mountScreen } from "../deck/screen.js";
import { session } from "../deck/session.js";
import { mountTags } from "../deck/tags.js";
import { mountTimeline } from "../deck/timeline.js";
import { withQuery } from "../lib/api.js";
import { $, $$, fill, h } from "../lib/dom.js";
import { navigate } from "../lib/navigation.js";
import { present } from "../lib/states.js";
import { leaveField } from "../lib/typing.js";
import { deleteEntries } from "../tracks/deletion.js";
import { analyse } from "../tracks/jobs.js";
import { art, status, titleOf } from "../tracks/parts.js";
import { cameFrom } from "../tracks/sequence.js";

const PARTS = [
  mountTimeline,
  mountScreen,
  mountGridTools,
  mountKeyTools,
  mountReview,
  mountCues,
  mountTags,
  mountMatches,
  mountMeasurements,
  mountHistory,
];

function credits({ artist, album, album_id, genre, labels }) {
  const link = (text, filters) => text && h("a", { href: withQuery("/library", filters), dir: "auto" }, text);
  const links = [link(artist, { artist }), link(album, { album_id, sort: "position" }), link(genre, { genre })];
  return [...links, ...labels.map((label) => link(`#${label}`, { label }))]
    .filter(Boolean)
    .map((item, index) => [index > 0 && " · ", item]);
}

function showHeading(track) {
  document.title = `${titleOf(track)} · Slipmat`;
  $("h1").textContent = titleOf(track);
  fill($("#credits"), credits(track));
  fill($("#art"), art(track));
  fill($("#status"), status(track));
  $("#missing").hidden = track.available;
  $("#shared").hidden = track.editable;
  for (const element of $$("[data-owner-only]")) element.hidden = !track.editable;
  $("#tags fieldset").disabled = !track.editable;
}

/** @param {Page} page */
export async function mount(page) {
  const id = location.pathname.split("/").filter(Boolean).at(-1);
  await session.close();
  if (page.signal.aborted) return;
  const onTrack = (act) => () =>
    session.track?.editable && act({ track_ids: [session.track.id], name: `“${titleOf(session.track)}”` });
  async function remove({ track_ids, name }) {
    if (await deleteEntries({ track_ids }, name)) await navigate(cameFrom().origin.href, { unguarded: true });
  }

  await present(page.$("#opening"), async () => {
    await session.open(id, page.signal);
    if (page.signal.aborted) return;
    page.$("#prepare").hidden = false;
    for (const mountPart of PARTS) mountPart(page);
    page.commands({
      addToCrate: { keys: ["A"], label: "Add to a crate", run: onTrack(chooseCrate) },
      analyse: { run: onTrack((chosen) => analyse(chosen).then(() => session.reload())) },
      delete: { run: onTrack(remove) },
    });
    session.on(page, "track", showHeading);
    // What was being typed is saved to the track that it was typed for.
    session.on(page, "leave", leaveField);
    page.onChange(() => session.followAnalysis());
    session.announce();
  });
}
