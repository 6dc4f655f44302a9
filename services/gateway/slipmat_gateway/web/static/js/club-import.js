// @ts-nocheck
// Importing a rekordbox collection or a playlist. It is always previewed first.

import { follow, lines } from "./club-report.js";
import { request } from "./lib/api.js";
import { button, facts, h } from "./lib/dom.js";
import { count, number } from "./lib/format.js";
import { announceChange } from "./lib/live.js";

let form, result;

async function send(preview) {
  const [file] = form.elements.file.files;
  const query = new URLSearchParams({ name: file.name, preview });
  for (const line of form.elements.maps.value.split("\n")) if (line.trim()) query.append("map", line.trim());
  return (await request(`/api/imports?${query}`, { method: "POST", body: file })).json();
}

function run(preview) {
  const doing = preview ? "Matching" : "Importing";
  return follow({ form, result, route: "/api/imports", doing, start: () => send(preview), describe });
}

function remarks(title, items, open) {
  const line = ({ location, reason }) => h("li", {}, h("code.grow", {}, location), h("span.detail", {}, reason));
  const heading = h("summary", {}, `${title}: ${number(items.length)}`);
  return items.length > 0 && h("details", { open }, heading, lines(title, items, line));
}

function describe({ summary, unmatched, notes }) {
  const crates = summary.crates_created + summary.crates_changed;
  const changes = `${count(summary.tracks_changed, "track")} and ${count(crates, "crate")}`;
  const anyChange = summary.tracks_changed + crates > 0;
  const outcome = summary.preview ? `Importing will change ${changes}.` : `Imported: ${changes} changed.`;
  const figures = [
    ["Matched by path", summary.matched_by_path],
    ["Matched by name", summary.matched_by_name],
    ["Grids", summary.grids],
    ["Cues and loops", summary.cues],
    ["Reviews that stay", summary.reviews_kept],
  ];
  if (!summary.preview) announceChange();
  return [
    h(`p.note.${summary.preview ? "info" : "good"}`, {}, anyChange ? outcome : "This file changes nothing."),
    h("dl.facts", {}, facts(figures.map(([name, value]) => [name, value && number(value)]))),
    remarks("Not matched", unmatched, true),
    remarks("Notes", notes, false),
    summary.preview &&
      anyChange &&
      h(
        ".row",
        {},
        button("Import", () => run(false), "primary"),
      ),
  ];
}

/** @param {Page} page */
export function mountClubImport(page) {
  [form, result] = [page.$("#move-in-form"), page.$("#move-in-result")];
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run(true);
  });
  // A preview holds only for the file and the folders that it was made with.
  form.addEventListener("input", () => (result.hidden = true));
}
