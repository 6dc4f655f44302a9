// What to play next, and what sounds alike.

import { chooseCrate } from "../crates/crates.js";
import { api } from "../lib/api.js";
import { $, $$, h, icon, iconButton } from "../lib/dom.js";
import { percent, tempo } from "../lib/format.js";
import { empty, present } from "../lib/states.js";
import { keyChip } from "../music/keys.js";
import { damageBadge, titleOf, trackHref } from "../tracks/parts.js";
import { playButton } from "../tracks/player.js";
import { session } from "./session.js";

const SHOWN = 10;
/** @type {"next" | "similar"} */
let ranking = "next";
let shownFor = "";

/** @param {ItemOf<`/api/tracks/${string}/next`>} match */
function line(match) {
  const [title, add] = [titleOf(match), () => chooseCrate({ track_ids: [match.id], name: `“${titleOf(match)}”` })];
  return h(
    "li.match",
    { "data-track": match.id },
    playButton(match),
    h(
      ".clip",
      { dir: "auto" },
      h("a", { href: trackHref(match.id) }, title),
      match.artist && h("span.muted", {}, ` · ${match.artist}`),
    ),
    h(
      ".row",
      {},
      damageBadge(match),
      h("strong", {}, tempo(match.bpm)),
      keyChip(match),
      h("span.score.muted", { title: "Match" }, percent(Math.max(match.score, 0))),
    ),
    iconButton("crate", `Add ${title} to a crate`, add),
    h(
      "p.reasons.muted",
      {},
      match.reasons.join(" · "),
      match.warnings.map((text) => h("span.warn.toned", {}, icon("warning"), " ", text)),
    ),
  );
}

/** @param {import("./session.js").Detail} track */
function show({ id, bpm, key, job_state, musical }) {
  const wanted = JSON.stringify([ranking, id, bpm, key, job_state === "completed"]);
  if (wanted === shownFor) return;
  shownFor = wanted;
  for (const tab of $$("[data-command=ranking]")) tab.ariaPressed = String(tab.dataset.value === ranking);
  present($("#matches"), async () => {
    const { items } = await api.get(/** @type {`/api/tracks/${string}/next`} */ (`/api/tracks/${id}/${ranking}`), {
      limit: SHOWN,
    });
    if (items.length) return h("ol.lines", {}, items.map(line));
    return empty(
      "No matches yet",
      musical ? "They appear as more tracks are analysed." : "They appear once this track has been analysed.",
    );
  });
}

/** @param {Page} page */
export function mountMatches(page) {
  shownFor = "";
  page.commands({
    ranking: {
      run(chosen) {
        ranking = chosen === "similar" ? "similar" : "next";
        show(session.track);
      },
    },
  });
  session.on(page, "track", show);
}
