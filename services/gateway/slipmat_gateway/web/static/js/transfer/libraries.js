// The libraries: adding and scanning them, and how each stands.

import { api } from "../lib/api.js";
import { badge, button, formValues, h, iconButton } from "../lib/dom.js";
import { keepDraft } from "../lib/drafts.js";
import { bytes, count, number, sentence, span } from "../lib/format.js";
import { announceChange } from "../lib/live.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { write } from "../lib/writes.js";
import { editLibrary, removeLibrary } from "./library-settings.js";
import { browseFiles, FILE_STATES } from "./source-files.js";

/** @typedef {Api["LibraryItem"]} Library */

const BUSY_REFRESH_MS = 700;
/** @type {Record<string, string>} */
const HOLDERS = {
  delete: "A delete is under way.",
  trash: "Its trash is being restored or emptied.",
  tags: "Tags are being written to its files.",
};

/** @param {string} id @param {Api["ScanOptions"]} [options] */
const scan = (id, options = {}) => write.post(`/api/libraries/${id}/scan`, options);
/** @param {Library} library */
const isBusy = ({ holder, scan_status }) => Boolean(holder) || scan_status === "scanning";

/** @param {Library} library */
function scanState({ scan, scan_status, holder }) {
  if (holder && holder in HOLDERS) return h("p.detail", {}, HOLDERS[holder]);
  if (!scan) return null;
  const { done, total } = scan;
  if (scan_status === "scanning") {
    const progress = total ? h("progress", { value: done, max: total, "aria-label": "Files read" }) : null;
    return h(
      ".scan.row",
      {},
      h(".spinner"),
      total ? `Read ${number(done)} of ${count(total, "file")}` : "Looking for files…",
      progress,
    );
  }
  if (scan_status === "failed") return h("p.detail.bad", {}, scan.detail ?? sentence(scan.reason ?? "failed"));
  const found = Object.entries(scan.counts ?? {})
    .filter(([, size]) => size)
    .map(([name, size]) => `${number(size)} ${name.replace("_", " ")}`);
  return h("p.detail", {}, `Last scan: ${found.join(", ") || "nothing had changed"}.`);
}

/** @param {Library} library */
function problems({ scan }) {
  if (!scan?.problems.length) return null;
  const lines = scan.problems.map(({ path, detail }) =>
    h("li", {}, h("span.wraps", {}, path), h("span.muted", {}, detail)),
  );
  const heading = h("summary.warn.toned", {}, `The scan passed over ${count(lines.length, "place")}`);
  return h("details", {}, heading, h("ul.lines.bounded", { tabindex: 0, "aria-label": "Places passed over" }, lines));
}

/** @param {Library} library */
function scanButtons({ id, totals, scan_status }) {
  if (scan_status === "scanning") {
    const stop = () => api.post(`/api/libraries/${id}/scan/cancel`).finally(announceChange);
    return button("Stop the scan", stop, "", { key: "stop" });
  }
  return [
    totals.pending
      ? button(`Import ${count(totals.pending, "file")}`, () => scan(id), "primary")
      : button("Scan", () => scan(id)),
    button("Reread all", () => scan(id, { force: true }), "quiet"),
  ];
}

/** @param {Library} library */
function controls(library) {
  const { name, uploads } = library;
  return h(
    ".row",
    {},
    !uploads && scanButtons(library),
    button("Files", () => browseFiles(library), "quiet", { key: "files" }),
    iconButton("edit", `Settings of ${name}`, () => editLibrary(library), { key: "settings" }),
    !uploads && iconButton("trash", `Remove ${name}`, () => removeLibrary(library), { key: "remove" }),
  );
}

/** @param {Library} library */
function line(library) {
  const { name, type, path, totals, owned, offline, watched } = library;
  const size = [
    count(totals.imported ?? 0, type === "music" ? "track" : "video"),
    span(totals.duration_seconds ?? 0),
    bytes(totals.size_bytes ?? 0),
  ];
  const states = FILE_STATES.filter(({ state }) => owned && state !== "imported" && totals[state]).map(
    ({ state, label, tone }) =>
      button(
        `${number(totals[state] ?? 0)} ${label.toLowerCase()}`,
        () => browseFiles(library, state),
        `badge.${tone}`,
      ),
  );
  const heading = [
    h("strong.wraps", { dir: "auto" }, name),
    h("span.muted", {}, size.join(" · ")),
    offline
      ? badge("Offline", "bad")
      : watched && badge("Watched", "good", "New music in this folder appears by itself."),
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

/** Only an administrator's page has the form. @param {Page} page */
function wireNewLibrary(page) {
  const [form] = page.$$("form#new-library");
  if (!form) return;
  keepDraft(form);
  if (page.query.holds) page.$("#new-library select[name=type]").value = page.query.holds;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      const { path, name, type, start } = formValues(form);
      const library = { path: path.trim(), name: name.trim() || null, type: /** @type {Api["LibraryType"]} */ (type) };
      const { id } = await write.post("/api/libraries", library, { notice: ({ name }) => `Added “${name}”.` });
      if (formValues(form).path === path) form.reset();
      if (start) scan(id, { inventory: start === "inventory" });
    } finally {
      form.ariaBusy = null;
    }
  });
}

/** @param {Page} page */
export function mountLibraries(page) {
  const libraries = new PagedList(page.$("#library-list"), "/api/libraries", {
    page,
    row: line,
    whenEmpty: () =>
      empty("No libraries yet", "A library is a folder that Slipmat reads. It changes nothing in it unless you ask."),
  });
  let nextRefresh = 0;
  libraries.store.watch(({ items }) => {
    clearTimeout(nextRefresh);
    if (items.some(isBusy)) nextRefresh = setTimeout(() => libraries.refresh(), BUSY_REFRESH_MS);
  }, page.signal);
  wireNewLibrary(page);
  page.commands({ scanAll: { once: true, run: () => write.post("/api/libraries/scan", {}) } });
  return libraries.show();
}
