// A library's source files, and the state of each.

import { api, finish } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { badge, button, field, h, options } from "../lib/dom.js";
import { bytes, number } from "../lib/format.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { trackHref } from "../tracks/parts.js";

export const FILE_STATES = {
  imported: ["Imported", "good"],
  pending: ["Not yet imported", "info"],
  missing: ["Missing", "warn"],
  unreadable: ["Unreadable", "bad"],
  excluded: ["Removed by you", ""],
};

export function browseFiles(library, state = "") {
  async function restore(id) {
    await finish(await api.post("/api/restorations", { ids: [id] }));
    await files.refresh();
  }

  function row({ id, path, size_bytes, state, detail }) {
    const isTrack = library.type === "music" && ["imported", "missing"].includes(state);
    return h(
      "li",
      {},
      h("span.grow.wraps", {}, isTrack ? h("a", { href: trackHref(id) }, path) : path),
      h("span.muted", {}, bytes(size_bytes)),
      badge(...FILE_STATES[state]),
      state === "excluded" && button("Restore", () => restore(id)),
      detail && h("p.detail", {}, detail),
    );
  }

  const states = Object.entries(FILE_STATES).map(([name, [label]]) => [
    name,
    `${label} (${number(library.totals[name])})`,
  ]);
  const filter = h("select", { onchange: show }, options([["", "All files"], ...states], state));
  const container = h(".bounded", { tabindex: 0, role: "group", "aria-label": "Files" });
  const files = new PagedList(container, {
    row,
    whenEmpty: () => empty(filter.value ? "No file is in that state" : "No files yet"),
  });
  function show() {
    files.show(`/api/libraries/${library.id}/files`, { state: filter.value });
  }
  show();
  return ask({ title: `Files in ${library.name}`, wide: true, body: [field("Show", filter), container] });
}
