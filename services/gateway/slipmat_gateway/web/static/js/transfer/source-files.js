// A library's source files, and the state of each.

import { ask } from "../lib/dialog.js";
import { badge, button, field, h, options } from "../lib/dom.js";
import { bytes, number } from "../lib/format.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { trackHref } from "../tracks/parts.js";

/** @type {{ state: Api["FileState"], label: string, tone: Tone }[]} */
export const FILE_STATES = [
  { state: "imported", label: "Imported", tone: "good" },
  { state: "pending", label: "Not yet imported", tone: "info" },
  { state: "missing", label: "Missing", tone: "warn" },
  { state: "unreadable", label: "Unreadable", tone: "bad" },
  { state: "excluded", label: "Removed by you", tone: "" },
];

/** @param {Api["LibraryItem"]} library */
export function browseFiles(library, firstState = "") {
  /** @param {Api["FileItem"]} file */
  async function restore({ id, path }) {
    await complete(await write.post("/api/restorations", { ids: [id] }), () => ({ text: `Restored ${path}.` }));
    await files.refresh();
  }

  /** @param {Api["FileItem"]} file */
  function row(file) {
    const { id, path, size_bytes, state, detail } = file;
    const isTrack = library.type === "music" && ["imported", "missing"].includes(state);
    const words = FILE_STATES.find((other) => other.state === state);
    return h(
      "li",
      {},
      h("span.grow.wraps", {}, isTrack ? h("a", { href: trackHref(id) }, path) : path),
      h("span.muted", {}, bytes(size_bytes)),
      badge(words?.label, words?.tone),
      state === "excluded" && button("Restore", () => restore(file)),
      detail && h("p.detail", {}, detail),
    );
  }

  const states = FILE_STATES.map(({ state, label }) => [state, `${label} (${number(library.totals[state] ?? 0)})`]);
  const filter = h("select", { onchange: show }, options([["", "All files"], ...states], firstState));
  const container = h(".bounded", { tabindex: 0, role: "group", "aria-label": "Files" });
  const files = new PagedList(container, `/api/libraries/${library.id}/files`, {
    row,
    whenEmpty: () => empty(filter.value ? "No file is in that state" : "No files yet"),
  });
  function show() {
    files.show({ state: filter.value });
  }
  show();
  return ask({ title: `Files in ${library.name}`, wide: true, body: [field("Show", filter), container] });
}
