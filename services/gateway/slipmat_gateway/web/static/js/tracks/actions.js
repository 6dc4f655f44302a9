// What can be done to a selection of tracks. Each action takes it as the API does, and its size in words.

import { addToCrate, crateChoices, loadCrates } from "../crates/crates.js";
import { api } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { ask } from "../lib/dialog.js";
import { $, field, h, options } from "../lib/dom.js";
import { count, number, sentence } from "../lib/format.js";
import { handOver } from "../lib/handover.js";
import { notify } from "../lib/notices.js";
import { deleteEntries } from "./deletion.js";
import { modeFields, requestJobs, secondOpinionField } from "./jobs.js";
import { COLOURS, announceTracks } from "./parts.js";

const LAST_CRATE = "slipmat.last-crate";

export const splitLabels = (text) => [...new Set(text.split(",").map((label) => label.trim()))].filter(Boolean);

export const analyse = (selection, what) =>
  ask({
    title: `Analyse ${what}`,
    action: "Analyse",
    body: [modeFields(), secondOpinionField(), h("p.muted", {}, "What you have reviewed or edited stays as it is.")],
    submit: (values) => requestJobs(selection, values),
  });

export async function chooseCrate(selection, what) {
  const crates = (await loadCrates()).filter(({ kind }) => kind === "crate");
  const choices = options([...crateChoices(crates), ["", "A new crate…"]], localStorage.getItem(LAST_CRATE));
  const crate = h("select", { name: "id", onchange: showName }, choices);
  const name = h("input", { name: "name", required: true, maxlength: 500, autocomplete: "off" });
  const nameField = field("Name of the new crate", name);
  function showName() {
    nameField.hidden = name.disabled = Boolean(crate.value);
  }
  showName();
  return ask({
    title: `Add ${what} to a crate`,
    action: "Add",
    body: [crates.length > 0 && field("Crate", crate), nameField],
    async submit({ id, name }) {
      id ||= (await api.post("/api/crates", { name })).id;
      localStorage.setItem(LAST_CRATE, id);
      await addToCrate(id, selection);
    },
  });
}

function tag(selection, what) {
  const text = (label, name, placeholder = "Unchanged") =>
    field(label, h("input", { name, placeholder, autocomplete: "off" }));
  const choice = (label, name, pairs) => field(label, h("select", { name }, options([["", "Unchanged"], ...pairs])));
  const fields = [
    text("Add labels", "add", "warm-up, peak time"),
    text("Remove labels", "remove", "None"),
    text("Genre", "genre"),
    text("Artist", "artist"),
    text("Album", "album"),
    text("Comment", "comment"),
    choice(
      "Rating",
      "rating",
      [0, 1, 2, 3, 4, 5].map((stars) => [stars, "★".repeat(stars) || "None"]),
    ),
    choice(
      "Colour",
      "colour",
      ["none", ...COLOURS].map((colour) => [colour, sentence(colour)]),
    ),
    choice("Kind", "kind", [
      ["track", "Track"],
      ["sample", "Sample"],
    ]),
  ];
  return ask({
    title: `Tag ${what}`,
    action: "Save",
    body: [h(".fields", {}, fields), h("p.muted", {}, "Edits stay in Slipmat. Your files are not changed.")],
    async submit({ add, remove, ...values }) {
      const details = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
      if (details.rating) details.rating = Number(details.rating);
      if (details.colour === "none") details.colour = "";
      const labels = { add_labels: splitLabels(add), remove_labels: splitLabels(remove) };
      const { changed } = await api.patch("/api/tracks", { ...selection, details, ...labels });
      notify(`Changed ${count(changed, "track")}.`);
      announceTracks();
    },
  });
}

/** A command that acts on the table's selection, or without one on the track under its cursor. */
export const onSelection = (table, act) => async () => {
  const { selection, current } = table;
  if (selection.size) await act(await selection.resolve(), count(selection.size, "track"));
  else if (current) await act({ track_ids: [current.id] }, "1 track");
};

/** Wires up templates/selection_bar.html. */
export function selectionBar(table) {
  async function remove(selection, what) {
    const { crate_id } = selection;
    const entries = crate_id ? { track_ids: (await api.get(`/api/crates/${crate_id}`)).track_ids } : selection;
    if (await deleteEntries(entries, what)) table.selectAll(false);
  }
  commands({
    addToCrate: { keys: ["C"], label: "Add to a crate", run: onSelection(table, chooseCrate) },
    tag: { keys: ["T"], label: "Tag", run: onSelection(table, tag) },
    analyse: { keys: ["A"], label: "Analyse", run: onSelection(table, analyse) },
    export: { run: onSelection(table, (selection) => handOver(selection, "/library/transfer", "#club")) },
    delete: { keys: ["Shift+Delete"], label: "Delete from the library", run: onSelection(table, remove) },
  });
  table.addEventListener("change", () => {
    const { selection, feed } = table;
    $("#selection-bar").hidden = !selection.size;
    $("#selected").textContent = `${number(selection.size)} selected`;
    const all = { hidden: selection.size >= feed.total, textContent: `Select all ${number(feed.total ?? 0)}` };
    Object.assign($("#selection-bar [data-command=selectAll]"), all);
  });
}
