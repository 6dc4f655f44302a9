// /library/tracks/{id}

import { chooseCrate } from "../crates/crates.js";
import { mountCues } from "../deck/cues.js";
import { mountDuplicates } from "../deck/duplicates.js";
import { mountGridTools } from "../deck/grid-tools.js";
import { mountHistory } from "../deck/history.js";
import { mountKeyTools } from "../deck/key-tools.js";
import { mountMatches } from "../deck/matches.js";
import { mountMeasurements } from "../deck/measurements.js";
import { mountOffer } from "../deck/offer.js";
import { mountReview } from "../deck/review.js";
import { mountScreen } from "../deck/screen.js";
import { session } from "../deck/session.js";
import { mountTags } from "../deck/tags.js";
import { mountTimeline } from "../deck/timeline.js";
import { withQuery } from "../lib/api.js";
import { $, $$, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { navigate } from "../lib/navigation.js";
import { present } from "../lib/states.js";
import { leaveField } from "../lib/typing.js";
import { setCoverArt } from "../tidy/cover-art.js";
import { writeTags } from "../tidy/write-tags.js";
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
  mountOffer,
  mountCues,
  mountTags,
  mountMatches,
  mountDuplicates,
  mountMeasurements,
  mountHistory,
];

/** @param {Track} track */
function credits({ artist, album, album_id, genre, labels }) {
  /** @param {string | null} text @param {Query} filters */
  const link = (text, filters) => text && h("a", { href: withQuery("/library", filters), dir: "auto" }, text);
  const links = [link(artist, { artist }), link(album, { album_id, sort: "position" }), link(genre, { genre })];
  return [...links, ...labels.map((label) => link(`#${label}`, { label }))]
    .filter(Boolean)
    .map((item, index) => [index > 0 && " · ", item]);
}

/** @param {Api["TrackDetail"]} track */
function showHeading(track) {
  document.title = `${titleOf(track)} · Slipmat`;
  $("h1").textContent = titleOf(track);
  draw($("#credits"), credits(track));
  draw($("#art"), art(track));
  draw($("#status"), status(track));
  $("#missing").hidden = track.available;
  $("#shared").hidden = track.editable;
  for (const element of $$("[data-owner-only]")) element.hidden = !track.editable;
}

/** @param {Page} page */
export async function mount(page) {
  const id = location.pathname.split("/").filter(Boolean).at(-1) ?? "";
  session.close();
  /** @param {(chosen: { track_ids: string[], name: string }) => unknown} act */
  const onTrack = (act) => () =>
    session.track.editable && act({ track_ids: [session.track.id], name: `“${titleOf(session.track)}”` });
  /** @param {{ track_ids: string[], name: string }} chosen */
  async function remove({ track_ids, name }) {
    if (await deleteEntries({ track_ids }, name)) await navigate(cameFrom().origin.href, { unguarded: true });
  }

  await present(page.$("#opening"), async () => {
    await session.open(id, page.signal);
    if (page.signal.aborted) return null;
    page.$("#prepare").hidden = false;
    for (const mountPart of PARTS) mountPart(page);
    page.commands({
      addToCrate: { keys: ["A"], label: "Add to a crate", run: onTrack(chooseCrate) },
      analyse: { run: onTrack(analyse) },
      setArt: { run: onTrack(({ track_ids, name }) => setCoverArt({ track_ids }, name)) },
      writeTags: { run: onTrack(({ track_ids, name }) => writeTags({ track_ids }, name)) },
      delete: { run: onTrack(remove) },
    });
    session.on(page, "track", showHeading);
    // What was being typed is saved to the track that it was typed for.
    session.on(page, "leave", leaveField);
    page.onChange(() => session.reload());
    session.announce();
    return null;
  });
}
