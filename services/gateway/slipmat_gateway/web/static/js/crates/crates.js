// The user's crates, saved searches and folders, and the dialog that makes one.

import { allItems, api } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { field, h, options } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { notify } from "../lib/notices.js";

export const CRATE_NOUNS = { crate: "crate", search: "saved search", folder: "folder" };

export const crateHref = ({ id }) => `/library/crates/${id}`;
export const announceCrates = () => document.dispatchEvent(new Event("crateschange"));

/** In tree order. Each gains `children`, and a `trail` of itself and the folders above it. */
export async function loadCrates() {
  const byParent = Map.groupBy(await allItems("/api/crates"), (crate) => crate.parent_id);
  const walk = (parentId, above) =>
    (byParent.get(parentId) ?? []).flatMap((crate) => {
      Object.assign(crate, { trail: [...above, crate], children: byParent.get(crate.id) ?? [] });
      return [crate, ...walk(crate.id, crate.trail)];
    });
  return walk(null, []);
}

export const crateChoices = (crates) => crates.map(({ id, trail }) => [id, trail.map(({ name }) => name).join(" / ")]);

/** Asks for a name and a folder. Changes `crate` if it has an id, and else creates it. */
export async function nameCrate(crate) {
  const isInside = ({ trail }) => trail.some(({ id }) => id === crate.id);
  const folders = (await loadCrates()).filter((other) => other.kind === "folder" && !isInside(other));
  const parents = options([["", "None"], ...crateChoices(folders)], crate.parent_id);
  const saved = await ask({
    title: `${crate.id ? "Rename or move this" : "New"} ${CRATE_NOUNS[crate.kind]}`,
    action: crate.id ? "Save" : "Create",
    body: [
      field(
        "Name",
        h("input", { name: "name", value: crate.name, required: true, maxlength: 500, autocomplete: "off" }),
      ),
      folders.length > 0 && field("In folder", h("select", { name: "parent" }, parents)),
      crate.kind === "search" && h("p.muted", {}, "A saved search always holds the tracks that match its filters."),
    ],
    submit({ name, parent }) {
      const place = { name, parent_id: parent || null };
      return crate.id ? api.patch(`/api/crates/${crate.id}`, place) : api.post("/api/crates", { ...crate, ...place });
    },
  });
  if (saved) announceCrates();
  return saved;
}

export async function addToCrate(id, selection) {
  const crate = await api.post(`/api/crates/${id}/tracks`, selection);
  notify(`“${crate.name}” now holds ${count(crate.track_ids.length, "track")}.`, { link: ["Open", crateHref(crate)] });
  announceCrates();
}
