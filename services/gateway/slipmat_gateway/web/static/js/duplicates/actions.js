// Merging copies, and carrying cues to another version.

import { api } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { titleOf } from "../tracks/parts.js";

/** @typedef {Api["Duplicate"]} Duplicate */
/** @typedef {Api["DuplicateGroup"]} Group */
/** @typedef {{ name: string, what: string }} Remark */
/** @typedef {import("../lib/dialog.js").Progress} Progress */

const LARGEST_PAGE = 1000;
const MOST_MERGED = 20_000;
const WHAT_MOVES = "cues, grid, rating, tags, plays and places in crates";

/** @param {string} name @param {Child} label */
const checkbox = (name, label, checked = true) =>
  h("label.row.tick", {}, h("input", { type: "checkbox", name, checked }), h("span.wraps", {}, label));

const removal = () => [
  checkbox("remove", "Take the merged tracks out of the library"),
  h("p.muted", {}, "No file is deleted or changed, and you can undo this."),
];

/** @param {string} title @param {Remark[]} remarks */
function showRemarks(title, remarks) {
  const lines = remarks.map(({ name, what }) =>
    h("li", {}, h("span.grow.wraps", { dir: "auto" }, name), h("span.muted", {}, what)),
  );
  if (lines.length)
    ask({ title, wide: true, body: h("ul.lines.bounded", { tabindex: 0, "aria-label": title }, lines) });
}

/** @param {RequestBody<"post", "/api/duplicates/merge">} request @param {(progress: Progress) => void} progress */
async function merge(request, progress) {
  /** @param {{ merged: number, cues: number, left_total: number, left: Remark[], notes: Remark[] }} result */
  const describe = ({ merged, cues, left_total }) => ({
    text: `Merged ${count(merged, "copy", "copies")}${cues ? `, with ${count(cues, "cue")}` : ""}.${left_total ? ` ${number(left_total)} left.` : ""}`,
  });
  const accepted = await write.post("/api/duplicates/merge", request);
  const { left, notes } = await complete(accepted, describe, ({ done, total, detail }) =>
    progress({ text: "Merging…", done, total, detail }),
  );
  showRemarks("What did not merge as it was", [...left, ...notes]);
  return true;
}

/** Resolves to true once they are merged. @param {Duplicate} kept @param {Duplicate[]} copies */
export function confirmMerge(kept, copies) {
  const others = copies.filter(({ id }) => id !== kept.id);
  return ask({
    title: `Keep this copy of “${titleOf(kept)}”?`,
    action: "Merge",
    wide: true,
    body: [
      h("p.wraps", {}, h("strong", {}, kept.path), ` gets the ${WHAT_MOVES} of:`),
      others.map(({ id, path, dismissed }) => checkbox(id, path, !dismissed)),
      kept.id !== copies[0].id && h("p.note.warn.wraps", {}, `${copies[0].path} is the better file.`),
      removal(),
    ],
    submit(values, { progress }) {
      const chosen = others.map(({ id }) => id).filter((id) => values[id]);
      return chosen.length > 0 && merge({ keep: kept.id, merge: chosen, remove: Boolean(values.remove) }, progress);
    },
  });
}

/** @param {Duplicate[]} copies @param {boolean} dismissed */
export const dismiss = (copies, dismissed) =>
  write.post(
    "/api/duplicates/dismiss",
    { track_ids: copies.map(({ id }) => id), dismissed },
    { notice: { text: dismissed ? "These copies are kept side by side." : "These copies are listed again." } },
  );

/** As many groups as one merge takes. */
async function groupsToMerge() {
  const groups = [];
  let [room, cursor] = [MOST_MERGED, /** @type {string | null | undefined} */ (null)];
  do {
    const page = await api.list("/api/duplicates", { limit: LARGEST_PAGE, cursor });
    for (const { keep, tracks } of page.items) {
      const merge = tracks.filter(({ id, dismissed }) => id !== keep && !dismissed).map(({ id }) => id);
      room -= tracks.length;
      if (room >= 0 && merge.length) groups.push({ keep, merge });
    }
    cursor = page.next_cursor;
  } while (cursor && room > 0);
  return groups;
}

export const confirmMergeAll = () =>
  ask({
    title: "Merge all copies?",
    action: "Merge",
    danger: true,
    load: groupsToMerge,
    view({ shown }) {
      const copies = shown.reduce((sum, group) => sum + group.merge.length, 0);
      const text = `The best file of ${count(shown.length, "recording")} gets the ${WHAT_MOVES} of ${count(copies, "other copy", "other copies")}.`;
      return { blocked: !shown.length, body: [h("p", {}, text), removal()] };
    },
    submit: ({ remove }, { shown, progress }) => merge({ groups: shown, remove: Boolean(remove) }, progress),
  });

/** @param {Duplicate} target @param {Duplicate[]} sources Other versions that have cues. */
export const confirmCarryingCues = (target, sources) =>
  ask({
    title: `Carry cues to “${titleOf(target)}”`,
    action: "Carry cues",
    wide: true,
    body: [
      h("p", {}, "Each cue goes to where the same audio is in this version. Its own cues stay. Take them from:"),
      sources.map(({ id, path, cue_count }, index) =>
        h(
          "label.row.tick",
          {},
          h("input", { type: "radio", name: "source", value: id, checked: index === 0 }),
          h("span.wraps", {}, `${path} (${count(cue_count, "cue")})`),
        ),
      ),
    ],
    async submit({ source }, { progress }) {
      /** @param {{ cues: number, notes: Remark[] }} result */
      const describe = ({ cues }) => ({ text: `Carried ${count(cues, "cue")} over.`, undoable: cues > 0 });
      const accepted = await write.post("/api/duplicates/carry-cues", { source_id: source, target_id: target.id });
      const { notes } = await complete(accepted, describe, () => progress({ text: "Aligning the two versions…" }));
      showRemarks("Cues that did not carry over as they were", notes);
    },
  });
