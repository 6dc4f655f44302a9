// The libraries: adding and scanning them, and how each stands.

import { api } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { $, badge, button, h, iconButton } from "../lib/dom.js";
import { bytes, count, number, sentence, span } from "../lib/format.js";
import { onLive } from "../lib/live.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { editLibrary, removeLibrary } from "./library-settings.js";
import { FILE_STATES, browseFiles } from "./source-files.js";

const BUSY_REFRESH_MS = 700;
let nextRefresh;

const refresh = () => libraries.refresh();
const then = (work) => () => work().finally(refresh);
const scan = (id, options) => api.post(`/api/libraries/${id}/scan`, options);

function scanState({ scan, scan_status, holder }) {
  if (holder === "delete") return h("p.detail.busy", {}, "A delete is under way.");
  if (scan_status === "scanning") {
    const { done, total } = scan ?? {};
    const progress = total > 0 && h("progress", { value: done, max: total, "aria-label": "Files read" });
    return h(
      ".scan.row.busy",
      {},
      h(".spinner"),
      total ? `Read ${number(done)} of ${count(total, "file")}` : "Looking for files…",
      progress,
    );
  }
  if (scan_status === "failed") return h("p.detail.bad", {}, scan.detail ?? sentence(scan.reason));
  const found = Object.entries(scan?.counts ?? {})
    .filter(([, size]) => size)
    .map(([name, size]) => `${number(size)} ${name.replace("_", " ")}`);
  return scan && h("p.detail", {}, `Last scan: ${found.join(", ") || "nothing had changed"}.`);
}

function problems({ scan }) {
  if (!scan?.problems.length) return null;
  const lines = scan.problems.map(({ path, detail }) =>
    h("li", {}, h("span.wraps", {}, path), h("span.muted", {}, detail)),
  );
  return h(
    "details",
    {},
    h("summary.warn.toned", {}, `The scan passed over ${count(lines.length, "place")}`),
    h("ul.lines.bounded", {}, lines),
  );
}

function controls(library) {
  const { id, name, totals, uploads, scan_status } = library;
  const scanning =
    scan_status === "scanning"
      ? button(
          "Stop the scan",
          then(() => api.post(`/api/libraries/${id}/scan/cancel`)),
        )
      : [
          totals.pending
            ? button(
                `Import ${count(totals.pending, "file")}`,
                then(() => scan(id)),
                "primary",
              )
            : button(
                "Scan",
                then(() => scan(id)),
              ),
          button(
            "Reread all",
            then(() => scan(id, { force: true })),
            "quiet",
          ),
        ];
  return h(
    ".row",
    {},
    !uploads && scanning,
    button(
      "Files",
      then(() => browseFiles(library)),
      "quiet",
    ),
    iconButton(
      "edit",
      `Settings of ${name}`,
      then(() => editLibrary(library)),
    ),
    !uploads &&
      iconButton(
        "trash",
        `Remove ${name}`,
        then(() => removeLibrary(library)),
      ),
  );
}

function line(library) {
  const { name, type, path, totals, owned, offline } = library;
  const size = `${count(totals.imported, type === "music" ? "track" : "video")} · ${span(totals.duration_seconds)} · ${bytes(totals.size_bytes)}`;
  const states = Object.entries(FILE_STATES)
    .filter(([state]) => owned && state !== "imported" && totals[state])
    .map(([state, [label, tone]]) =>
      button(
        `${number(totals[state])} ${label.toLowerCase()}`,
        then(() => browseFiles(library, state)),
        `badge.${tone}`,
      ),
    );
  const heading = [
    h("strong.wraps", { dir: "auto" }, name),
    h("span.muted", {}, size),
    offline && badge("Offline", "bad"),
    !owned && badge("Shared with you"),
    states,
  ];
  return h(
    "li.library",
    {},
    h(".grow", {}, h(".row", {}, heading), path && h("code.muted", {}, path)),
    owned && controls(library),
    scanState(library),
    problems(library),
  );
}

const libraries = new PagedList($("#library-list"), {
  row: line,
  whenEmpty: () =>
    empty("No libraries yet", "A library is a folder that Slipmat reads. It never changes what is in it."),
  onLoad() {
    clearTimeout(nextRefresh);
    if ($("#library-list .busy")) nextRefresh = setTimeout(refresh, BUSY_REFRESH_MS);
  },
});

$("#new-library")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { path, name, type, start } = Object.fromEntries(new FormData(event.target));
  const { id } = await api.post("/api/libraries", { path: path.trim(), name: name || null, type });
  event.target.reset();
  await then(async () => start && scan(id, { inventory: start === "inventory" }))();
});

commands({ scanAll: { run: then(() => api.post("/api/libraries/scan")) } });
document.addEventListener("librarieschange", refresh);
libraries.show("/api/libraries");
onLive(refresh);
