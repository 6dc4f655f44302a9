// A track's copies and versions, on its own page.

import { copyLines, dismissButton, versionLines } from "../duplicates/lines.js";
import { ownedIn, ownedSentence, unlessProblem } from "../duplicates/owned.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { navigate } from "../lib/navigation.js";
import { trackHref } from "../tracks/parts.js";
import { markPlaying } from "../tracks/player.js";
import { session } from "./session.js";

/** @param {Page} page */
export function mountDuplicates(page) {
  let shownFor = "";

  /** @param {string} id @param {Api["DuplicateGroup"][]} copies @param {Api["Duplicate"][]} versions */
  function show(id, copies, versions) {
    const owned = ownedIn(copies).get(id);
    draw(page.$("#owned"), owned && ownedSentence(owned)).hidden = !owned;
    const own = versions.find((track) => track.id === id);
    const listed = versions.filter((track) => track === own || track.version !== own?.version);
    /** This page's own track may just have left the library. @param {Api["Duplicate"]} kept */
    const showKept = (kept) => kept.id !== id && navigate(trackHref(kept.id), { unguarded: true });
    /** @param {string} title @param {HTMLElement[]} lines */
    const part = (title, lines) => lines.length > 0 && [h("h2", {}, title), h("ul.lines", { key: title }, lines)];
    const parts = [
      part("Copies", copyLines(copies[0]?.tracks ?? [], showKept)),
      copies.length > 0 && dismissButton(copies[0].tracks),
      part("Versions", versionLines(versions, listed)),
    ];
    draw(page.$("#duplicates"), parts).hidden = !parts.some(Boolean);
    markPlaying();
  }

  async function load() {
    const { id, editable } = session.track;
    /** @param {string} kind */
    const groups = async (kind) =>
      editable ? (await api.list("/api/duplicates", { kind, track_id: id, dismissed: true })).items : [];
    const [copies, versions] = await Promise.all([groups("copies"), groups("versions")]);
    if (id === session.track.id && !page.signal.aborted) show(id, copies, versions[0]?.tracks ?? []);
  }

  session.on(page, "track", ({ id, pcm_id }) => {
    if (shownFor === `${id} ${pcm_id}`) return;
    shownFor = `${id} ${pcm_id}`;
    show(id, [], []);
    load().catch(unlessProblem);
  });
  page.onChange(load, { seldom: true });
}
