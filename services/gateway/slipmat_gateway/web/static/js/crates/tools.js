// Sorting and copying a crate. Both also work from the API and the command line.

import { ask } from "../lib/dialog.js";
import { field, h, options } from "../lib/dom.js";
import { navigate } from "../lib/navigation.js";
import { write } from "../lib/writes.js";
import { COLUMNS } from "../tracks/columns.js";
import { crateHref, loadCrates, nameInput } from "./crates.js";

/** @param {string} id @param {string} [sort] What the API calls the column to offer first. */
export function sortCrate(id, sort = "bpm") {
  const choices = COLUMNS.flatMap((column) => (column.sort ? [[column.sort, column.label]] : []));
  return ask({
    title: "Sort this crate",
    action: "Sort",
    body: [
      field("By", h("select", { name: "by" }, options(choices, sort))),
      h("label.check", {}, h("input", { type: "checkbox", name: "reverse" }), "From the highest to the lowest"),
      h("p.muted", {}, "This changes the playing order. Undo takes it back."),
    ],
    submit: ({ by, reverse }) =>
      write.post(`/api/crates/${id}/sort`, { sort: reverse ? `-${by}` : by }, { notice: "The crate is sorted." }),
  });
}

/** A saved search's copy is a crate of the tracks that match now. @param {Api["CrateItem"]} crate */
export async function copyCrate({ id, kind, name }) {
  const input = nameInput(`${name} copy`);
  const copy = await ask({
    title: kind === "search" ? "Copy these tracks to a new crate" : "Copy this crate",
    action: "Copy",
    body: field("Name", input),
    opened: () => input.select(),
    submit: (values) =>
      write.post(`/api/crates/${id}/copy`, { name: values.name }, { notice: (made) => `Made “${made.name}”.` }),
  });
  if (!copy) return;
  await loadCrates();
  await navigate(crateHref(copy));
}
