// The delete dialog. It shows the server's preview, and confirms exactly that.

import { api, Problem } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { badge, h } from "../lib/dom.js";
import { bytes, count, number, sentence } from "../lib/format.js";
import { notify } from "../lib/notices.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";

/** @typedef {{ path: string, reason?: string, detail?: string | null }} LeftFile */
/** @typedef {{ deleted: number, trashed: unknown[], missing: unknown[], left: LeftFile[] }} Result */

const MOST_LISTED = 200;
const BLOCKED_RECHECK_MS = 1000;
/** The worst come first. @type {Record<string, [label: string, tone: Tone]>} */
const VERDICTS = {
  outside_root: ["Outside the library", "bad"],
  directory_not_writable: ["Folder is read-only", "bad"],
  missing: ["Already missing", "warn"],
  deletable: ["Goes to the trash", ""],
};

/** @template {{ path: string }} File @param {File[]} files @param {(file: File) => Child} describe */
function fileList(files, describe) {
  const lines = files
    .slice(0, MOST_LISTED)
    .map((file) => h("li", {}, h("span.grow.wraps", {}, file.path), describe(file)));
  const rest = files.length > MOST_LISTED && h("li.muted", {}, `and ${number(files.length - MOST_LISTED)} more`);
  return h("ul.lines.bounded", { tabindex: 0, "aria-label": "Files" }, lines, rest);
}

/** @param {string} title @param {LeftFile[]} left */
export function showLeftFiles(title, left) {
  const body = fileList(left, ({ reason = "", detail }) => h("p.detail", {}, detail ?? sentence(reason)));
  return ask({ title, body });
}

/** @param {Api["Preview"]} preview @param {string} noun */
function findings({ entries, files, bytes: size, crates, libraries, refusal, confirm }, noun) {
  const leaving = `${count(entries, noun)} will leave your library`;
  const deletable = files.filter(({ verdict }) => verdict === "deletable");
  const worstFirst = Object.keys(VERDICTS).flatMap((wanted) => files.filter(({ verdict }) => verdict === wanted));
  const held = libraries
    .filter(({ holder }) => holder)
    .map(({ name, holder }) => `“${name}” is held by a ${holder === "tags" ? "write of tags" : holder}.`);
  const filesGo = `${count(deletable.length, "file")} (${bytes(size)}) will move to the trash`;
  return [
    confirm.delete_files
      ? h("p.note.warn", {}, `${leaving}, and ${filesGo}. You can restore them until you empty it.`)
      : h("p", {}, `${leaving}. The files stay where they are, and Trash can bring everything back.`),
    crates.length > 0 &&
      h("p.wraps", {}, "In crates: ", crates.map(({ name, tracks }) => `${name} (${tracks})`).join(", ")),
    held.length > 0 && h("p", {}, held.join(" ")),
    refusal && h("p.note.bad", { role: "alert" }, refusal.detail),
    confirm.delete_files && fileList(worstFirst, ({ verdict }) => badge(...VERDICTS[verdict])),
  ];
}

/** @param {Result} result @param {string} noun @param {boolean} wasStopped */
function outcome({ deleted, trashed, missing, left }, noun, wasStopped) {
  const sentences = [
    wasStopped && left.length > 0 && "Stopped.",
    `Removed ${count(deleted, noun)}.`,
    trashed.length > 0 && `Moved ${count(trashed.length, "file")} to the trash.`,
    missing.length > 0 && `${count(missing.length, "file was", "files were")} already missing.`,
    left.length > 0 && `${count(left.length, "file stays where it was", "files stay where they were")}.`,
  ];
  return {
    text: sentences.filter(Boolean).join(" "),
    tone: /** @type {Tone} */ (left.length ? "warn" : "good"),
    undoable: deleted > 0,
  };
}

/**
 * Resolves to whether any went.
 * @param {{ track_ids: string[] } | { album_id: string } | { video_ids: string[] }} entries
 * @param {string} name
 */
export async function deleteEntries(entries, name) {
  const noun = "video_ids" in entries ? "video" : "track";
  const withFiles = h("input", { type: "checkbox" });
  let wasStopped = false;
  let recheck = 0;

  const result = await ask({
    title: `Delete ${name}?`,
    action: "Remove from the library",
    danger: true,
    body: h("label.check", {}, withFiles, "Also move the files to the trash"),
    load: () =>
      api.post("/api/deletions/preview", { ...entries, delete_files: withFiles.checked, trash: withFiles.checked }),
    view: ({ shown }) => ({
      body: findings(shown, noun),
      action: shown.confirm.delete_files ? "Move to the trash" : "Remove from the library",
      blocked: Boolean(shown.refusal) || !shown.entries,
    }),
    opened(dialog) {
      withFiles.addEventListener("change", dialog.reload);
      // What blocks a delete, such as a scan or an unplugged disk, can pass while the dialog is open.
      const checkAgain = async () => {
        if (dialog.shown?.refusal) await dialog.reload();
        if (!dialog.signal.aborted) recheck = setTimeout(checkAgain, BLOCKED_RECHECK_MS);
      };
      checkAgain();
    },
    async submit(_, dialog) {
      withFiles.disabled = true;
      wasStopped = false;
      const accepted = write.post(/** @type {"/api/deletions"} */ ("/api/deletions?wait=false"), dialog.shown.confirm);
      /** @param {{ done?: number, total?: number | null, detail?: string | null }} [operation] */
      function show({ done, total, detail } = {}) {
        const text = total ? `Moved ${number(done ?? 0)} of ${count(total, "file")}` : "Checking…";
        dialog.progress(wasStopped ? { text: "Stopping…", done, total } : { text, done, total, detail, stop });
      }
      async function stop() {
        wasStopped = true;
        show();
        await api.post(`/api/deletions/${(await accepted).operation}/stop`);
      }
      show();
      try {
        return await complete(
          await accepted,
          (/** @type {Result} */ result) => outcome(result, noun, wasStopped),
          show,
        );
      } catch (error) {
        const reason = error instanceof Problem && error.reason;
        if (reason === "selection_changed") setTimeout(dialog.reload);
        if (reason !== "cancelled") throw error;
        notify("Stopped. Nothing was removed.", { tone: "info" });
        return null;
      } finally {
        withFiles.disabled = false;
      }
    },
  });
  clearTimeout(recheck);
  if (result?.left.length && !wasStopped) {
    await showLeftFiles(`${count(result.left.length, "file was", "files were")} left on the disk`, result.left);
  }
  return Boolean(result?.deleted);
}
