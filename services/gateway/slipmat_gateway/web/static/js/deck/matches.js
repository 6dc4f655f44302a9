// What to play next, and what sounds alike.

import { chooseCrate, crates } from "../crates/crates.js";
import { api } from "../lib/api.js";
import { $, $$, field, h, icon, iconButton, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { percent, tempo } from "../lib/format.js";
import { empty, present } from "../lib/states.js";
import { keyChip } from "../music/keys.js";
import { keyLock } from "../seams/audition.js";
import { hearSeams } from "../seams/dialog.js";
import { damageBadge, titleOf, trackHref } from "../tracks/parts.js";
import { playButton } from "../tracks/player.js";
import { session } from "./session.js";
import { transport } from "./transport.js";

const SHOWN = 10;
/** @type {"next" | "similar"} */
let ranking = "next";
let shownFor = "";
/** They outlive the page, so that they hold while a set is built track by track. */
let limits = { in_crate: "", not_in_crate: "" };

/** @param {ItemOf<`/api/tracks/${string}/next`>} match */
function line(match) {
  const [title, add] = [titleOf(match), () => chooseCrate({ track_ids: [match.id], name: `“${titleOf(match)}”` })];
  function hear() {
    transport.pause();
    return hearSeams([session.track.id, match.id]);
  }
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
    h(
      ".match-actions",
      {},
      iconButton("seam", `Hear the mix into ${title}`, hear),
      iconButton("crate", `Add ${title} to a crate`, add),
    ),
    h(
      "p.reasons.muted",
      {},
      match.reasons.join(" · "),
      match.warnings.map((text) => h("span.warn.toned", {}, icon("warning"), " ", text)),
    ),
  );
}

/** @param {import("./session.js").Detail} track */
function show({ id, bpm, key, energy, job_state, musical }) {
  const wanted = JSON.stringify([ranking, limits, keyLock.get(), id, bpm, key, energy, job_state === "completed"]);
  if (wanted === shownFor) return;
  shownFor = wanted;
  for (const tab of $$("[data-command=ranking]")) tab.ariaPressed = String(tab.dataset.value === ranking);
  $("#next-options").hidden = ranking !== "next";
  present($("#matches"), async () => {
    const { items } = await api.get(/** @type {`/api/tracks/${string}/next`} */ (`/api/tracks/${id}/${ranking}`), {
      limit: SHOWN,
      ...(ranking === "next" && { ...limits, key_lock: String(keyLock.get()) }),
    });
    if (items.length) return h("ol.lines", {}, items.map(line));
    if (ranking === "next" && (limits.in_crate || limits.not_in_crate)) return empty("No matches within these limits");
    return empty(
      "No matches yet",
      musical ? "They appear as more tracks are analysed." : "They appear once this track has been analysed.",
    );
  });
}

function showLimits() {
  const known = (crates.state.all ?? []).filter(({ kind }) => kind !== "folder");
  /** @param {Partial<typeof limits>} changes */
  function change(changes) {
    limits = { ...limits, ...changes };
    showLimits();
    show(session.track);
  }
  /** @param {"in_crate" | "not_in_crate"} name @param {string} none */
  function crateChoice(name, none) {
    if (!known.some(({ id }) => id === limits[name])) limits[name] = "";
    const choices = options([["", none], ...known.map((crate) => [crate.id, crate.name])], limits[name]);
    return h("select", { onchange: ({ currentTarget }) => change({ [name]: currentTarget.value }) }, choices);
  }
  const lock = h("input", {
    type: "checkbox",
    checked: keyLock.get(),
    onchange: ({ currentTarget }) => {
      keyLock.set(currentTarget.checked);
      change({});
    },
  });
  draw(
    $("#next-options"),
    field("Choose from", crateChoice("in_crate", "All tracks")),
    field("Leave out", crateChoice("not_in_crate", "Nothing")),
    h("label.row", {}, lock, "Key lock"),
  );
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
  crates.watch(showLimits, page.signal);
  session.on(page, "track", show);
}
