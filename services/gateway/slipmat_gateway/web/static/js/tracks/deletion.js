// The delete dialog. It shows the server's preview, and can only be confirmed once that has no objection.

import { api, finish } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { $, badge, h } from "../lib/dom.js";
import { bytes, count, number, sentence } from "../lib/format.js";
import { notify } from "../lib/notices.js";
import { present } from "../lib/states.js";
import { announceTracks } from "./parts.js";

const MOST_LISTED = 200;
const VERDICTS = {
  outside_root: ["Outside the library", "bad"],
  directory_not_writable: ["Folder is read-only", "bad"],
  missing: ["Already missing", "warn"],
  deletable: ["Will be deleted", ""],
};

function fileList(files, describe) {
  const lines = files
    .slice(0, MOST_LISTED)
    .map((file) => h("li", {}, h("span.grow.wraps", {}, file.path), describe(file)));
  const rest = files.length > MOST_LISTED && h("li.muted", {}, `and ${number(files.length - MOST_LISTED)} more`);
  return h("ul.lines.bounded", { tabindex: 0, "aria-label": "Files" }, lines, rest);
}

function describe(preview, withFiles) {
  const { entries, files, crates, libraries, refusal } = preview;
  const leaving = `${count(entries, "entry", "entries")} will leave your library`;
  const deletable = files.filter(({ verdict }) => verdict === "deletable");
  const worstFirst = Object.keys(VERDICTS).flatMap((wanted) => files.filter(({ verdict }) => verdict === wanted));
  const held = libraries.filter(({ holder }) => holder).map(({ name, holder }) => `“${name}” is held by a ${holder}.`);
  return [
    withFiles
      ? h(
          "p.note.warn",
          {},
          `${leaving}, and ${count(deletable.length, "file")} (${bytes(preview.bytes)}) will be deleted for good.`,
        )
      : h("p", {}, `${leaving}. The files stay where they are, and you can restore them under Transfer.`),
    crates.length > 0 &&
      h("p.wraps", {}, "In crates: ", crates.map(({ name, tracks }) => `${name} (${tracks})`).join(", ")),
    held.length > 0 && h("p", {}, held.join(" ")),
    refusal && h("p.note.bad", { role: "alert" }, refusal.detail),
    withFiles && fileList(worstFirst, ({ verdict }) => badge(...VERDICTS[verdict])),
  ];
}

/** `entries` is `{ track_ids }`, `{ search }`, `{ album_id }` or `{ video_ids }`. Resolves to whether they went. */
export async function deleteEntries(entries, what) {
  const withFiles = h("input", { type: "checkbox", onchange: check });
  const findings = h(".stack");
  let previewed;

  function check() {
    const confirm = $("button.primary", findings.closest("form"));
    const request = (previewed = { ...entries, delete_files: withFiles.checked });
    Object.assign(confirm, {
      disabled: true,
      textContent: withFiles.checked ? "Delete the files" : "Remove from the library",
    });
    present(findings, async () => {
      const preview = await api.post("/api/deletions/preview", request);
      if (request.delete_files && !entries.video_ids) {
        // A search or an album can gain tracks at any time. Only files that were shown may go.
        Object.assign(request, { search: null, album_id: null, track_ids: preview.files.map(({ id }) => id) });
      }
      if (request === previewed) confirm.disabled = Boolean(preview.refusal);
      return describe(preview, request.delete_files);
    });
  }

  const answer = ask({
    title: `Delete ${what}?`,
    body: [h("label.check", {}, withFiles, "Also delete the files from the disk"), findings],
    action: "Delete",
    danger: true,
    submit: async () => report(await finish(await api.post("/api/deletions", previewed))),
  });
  check();
  return answer;
}

function report({ deleted, removed, missing, left }) {
  const outcome = [
    `Removed ${count(deleted, "entry", "entries")}.`,
    removed.length > 0 && `Deleted ${count(removed.length, "file")}.`,
    missing.length > 0 && `${count(missing.length, "file was", "files were")} already missing.`,
  ];
  notify(outcome.filter(Boolean).join(" "));
  announceTracks();
  if (left.length) {
    const body = fileList(left, ({ reason, detail }) => h("p.detail", {}, detail ?? sentence(reason)));
    return ask({ title: `${count(left.length, "file was", "files were")} left on the disk`, body }).then(() => true);
  }
  return true;
}
