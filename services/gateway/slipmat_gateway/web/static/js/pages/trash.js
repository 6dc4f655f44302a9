// /library/trash

import { CRATE_NOUNS, crateHref } from "../crates/crates.js";
import { api } from "../lib/api.js";
import { ask, progressBar } from "../lib/dialog.js";
import { badge, button, h, icon, iconButton } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { bytes, count, moment } from "../lib/format.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { showLeftFiles } from "../tracks/deletion.js";
import { titleOf } from "../tracks/parts.js";

/** @typedef {ItemOf<"/api/trash">} Item */
/** @typedef {import("../tracks/deletion.js").LeftFile} LeftFile */
/** @typedef {import("../lib/dialog.js").Progress} Progress */

/** @param {RequestBody<"post", "/api/trash/restore">} which @param {(progress: Progress) => void} [progress] */
async function restore(which, progress) {
  /** @param {{ restored: number, left: LeftFile[] }} result */
  const describe = ({ restored }) => ({ text: `Restored ${count(restored, "item")}.`, undoable: restored > 0 });
  const accepted = await write.post("/api/trash/restore", which);
  const { left } = await complete(accepted, describe, ({ done, total, detail }) =>
    progress?.({ text: "Restoring…", done, total, detail }),
  );
  if (left.length) await showLeftFiles(`${count(left.length, "file")} could not be restored`, left);
}

/** @param {RequestBody<"post", "/api/trash/empty">} which @param {(progress: Progress) => void} progress */
async function deleteForGood(which, progress) {
  /** @param {{ removed: number, removed_bytes: number, left: LeftFile[] }} result */
  const describe = ({ removed, removed_bytes }) => ({
    text: `Deleted ${count(removed, "file")} for good, which freed ${bytes(removed_bytes)}.`,
    undoable: false,
  });
  const accepted = await write.post("/api/trash/empty", which);
  const { left } = await complete(accepted, describe, ({ done, total, detail }) =>
    progress({ text: "Deleting…", done, total, detail }),
  );
  if (left.length) showLeftFiles(`${count(left.length, "file")} could not be deleted`, left);
}

const confirmEmptying = () =>
  ask({
    title: "Empty the trash?",
    action: "Delete for good",
    danger: true,
    load: () => api.get("/api/trash/summary"),
    view: ({ shown }) => ({
      blocked: !shown.files,
      body: [
        h(
          "p.note.warn",
          {},
          `${count(shown.files, "file")} (${bytes(shown.bytes)}) will be deleted from the disk. This cannot be undone.`,
        ),
        shown.entries > shown.files && h("p", {}, "Files that were left in their folders are not touched."),
      ],
    }),
    submit: (_, { shown, progress }) => deleteForGood({ all: true, as_of: shown.as_of }, progress),
  });

/** @param {Item} item */
const confirmDeleting = (item) =>
  ask({
    title: `Delete “${titleOf(item)}” for good?`,
    action: "Delete for good",
    danger: true,
    body: h(
      "p.note.warn",
      {},
      `${item.path} (${bytes(item.size_bytes)}) will be deleted from the disk. This cannot be undone.`,
    ),
    submit: (_, { progress }) => deleteForGood({ ids: [item.id] }, progress),
  });

/** @param {Item} item */
function itemLine(item) {
  const { id, kind, artist, path, size_bytes, removed_at, file } = item;
  const title = titleOf(item);
  const isInTrash = file === "trashed";
  return h(
    "li.removed",
    {},
    icon(kind === "video" ? "film" : "note"),
    h(
      ".grow",
      {},
      h(".clip", { dir: "auto" }, h("strong", {}, title), artist && h("span.muted", {}, ` · ${artist}`)),
      h(".clip.muted", {}, path),
    ),
    isInTrash ? badge(`In the trash · ${bytes(size_bytes)}`, "warn") : badge("File still in its folder"),
    removed_at && h("time.muted", { datetime: removed_at }, moment(removed_at)),
    h(
      ".row",
      {},
      button("Restore", () => restore({ ids: [id] }), "", { "aria-label": `Restore ${title}` }),
      iconButton("trash", `Delete ${title} for good`, () => confirmDeleting(item), { disabled: !isInTrash }),
    ),
  );
}

/** @param {ItemOf<"/api/removed/crates">} crate */
function crateLine({ id, name, kind, tracks, removed_at }) {
  /** @type {import("../lib/writes.js").Notice} */
  const notice = { text: `Restored “${name}”.`, link: ["Open", crateHref({ id })] };
  return h(
    "li.removed",
    {},
    icon(kind),
    h(
      ".grow.clip",
      { dir: "auto" },
      h("strong", {}, name),
      h("span.muted", {}, ` · ${kind === "crate" ? count(tracks, "track") : CRATE_NOUNS[kind]}`),
    ),
    removed_at && h("time.muted", { datetime: removed_at }, moment(removed_at)),
    button("Restore", () => write.post(`/api/crates/${id}/restore`, undefined, { notice }), "", {
      "aria-label": `Restore ${name}`,
    }),
  );
}

/** @param {Page} page */
export function mount(page) {
  const store = page.store(
    {
      summary: /** @type {Answer<"get", "/api/trash/summary"> | null} */ (null),
      progress: /** @type {Progress | null} */ (null),
    },
    ({ summary, progress }) => {
      const held =
        summary &&
        (summary.files
          ? `${count(summary.files, "file holds", "files hold")} ${bytes(summary.bytes)}`
          : "No space is held");
      draw(page.$("#held"), held);
      draw(page.$("#restoring"), progress && progressBar(progress));
      page.$("button[data-command=restoreAll]").disabled = !summary?.entries || Boolean(progress);
      page.$("button[data-command=emptyTrash]").disabled = !summary?.files || Boolean(progress);
    },
  );
  const items = new PagedList(page.$("#removed"), "/api/trash", {
    page,
    row: itemLine,
    whenEmpty: () =>
      empty(
        "No track or video has been removed",
        "What you delete waits here with all your work on it, until you empty the trash.",
      ),
  });
  const crates = new PagedList(page.$("#removed-crates"), "/api/removed/crates", {
    page,
    row: crateLine,
    whenEmpty: () => null,
  });
  crates.store.watch(({ total, error }) => page.$("#crate-panel").toggleAttribute("hidden", !total && !error));

  const loadSummary = async () => store.set({ summary: await api.get("/api/trash/summary") });
  page.onChange(loadSummary);
  page.commands({
    emptyTrash: { run: confirmEmptying },
    restoreAll: {
      once: true,
      run: () =>
        restore({ all: true }, (progress) => store.set({ progress })).finally(() => store.set({ progress: null })),
    },
  });
  return Promise.all([items.show(), crates.show(), loadSummary()]);
}
