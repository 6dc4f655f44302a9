// The user's crates, saved searches and folders, and the dialogs that make one and add to one.

import { allItems } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { field, h, options } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { Store } from "../lib/store.js";
import { stored } from "../lib/stored.js";
import { write } from "../lib/writes.js";

/** @typedef {Api["CrateItem"] & { trail: Api["CrateItem"][] }} Crate Its trail is the folders above it, then itself. */

export const CRATE_NOUNS = { crate: "crate", search: "saved search", folder: "folder" };
const lastUsed = stored(localStorage, "last-crate", "");

/** In tree order, and null until they have been loaded. The shell keeps them fresh, so dialogs open at once. */
export const crates = new Store({ all: /** @type {Crate[] | null} */ (null) });

/** @param {{ id: string }} crate */
export const crateHref = ({ id }) => `/library/crates/${id}`;

export async function loadCrates() {
  const byParent = Map.groupBy(await allItems("/api/crates"), (crate) => crate.parent_id ?? null);
  /** @type {(parentId: string | null, above: Api["CrateItem"][]) => Crate[]} */
  const walk = (parentId, above) =>
    (byParent.get(parentId) ?? []).flatMap((crate) => {
      const trail = [...above, crate];
      return [{ ...crate, trail }, ...walk(crate.id, trail)];
    });
  const all = walk(null, []);
  if (JSON.stringify(all) !== JSON.stringify(crates.state.all)) crates.set({ all });
  return all;
}

/** @param {Crate[]} some */
export const crateChoices = (some) => some.map(({ id, trail }) => [id, trail.map(({ name }) => name).join(" / ")]);

/** @param {string} [value] */
export const nameInput = (value) =>
  h("input", { name: "name", value, required: true, maxlength: 500, autocomplete: "off", dir: "auto" });

/**
 * Asks for a name and a folder. Changes `crate` if it has an id, and else creates it.
 * @param {Partial<Api["CrateItem"]> & { kind: Api["CrateKind"] }} crate
 */
export function nameCrate({ id, kind, name: oldName, parent_id: oldParent, search }) {
  /** @param {Crate} other */
  const canHold = (other) => other.kind === "folder" && !other.trail.some((above) => above.id === id);
  const folders = crates.state.all?.filter(canHold) ?? [];
  const parents = options([["", "None"], ...crateChoices(folders)], oldParent);
  const input = nameInput(oldName);
  return ask({
    title: `${id ? "Rename or move this" : "New"} ${CRATE_NOUNS[kind]}`,
    action: id ? "Save" : "Create",
    body: [
      field("Name", input),
      folders.length > 0 && field("In folder", h("select", { name: "parent" }, parents)),
      kind === "search" && h("p.muted", {}, "A saved search always holds the tracks that match its filters."),
    ],
    opened: () => input.select(),
    async submit({ name, parent = oldParent ?? "" }) {
      const parent_id = parent || null;
      const changes = { ...(name !== oldName && { name }), ...(parent_id !== (oldParent ?? null) && { parent_id }) };
      const saved = await (id
        ? write.patch(`/api/crates/${id}`, changes, { notice: (crate) => `Saved “${crate.name}”.` })
        : write.post(
            "/api/crates",
            { kind, name, parent_id, search },
            { notice: (crate) => linked(`Made “${crate.name}”.`, crate) },
          ));
      await loadCrates();
      return saved;
    },
  });
}

/** @param {string} text @param {{ id: string }} crate @returns {import("../lib/writes.js").Notice} */
const linked = (text, crate) => ({ text, link: ["Open", crateHref(crate)] });
/** @param {Api["CrateDetail"]} crate */
const holding = (crate) => linked(`“${crate.name}” now holds ${count(crate.track_ids.length, "track")}.`, crate);

/** @param {string} id @param {string[]} track_ids */
export const addToCrate = (id, track_ids) => write.post(`/api/crates/${id}/tracks`, { track_ids }, { notice: holding });

/** @param {{ track_ids: string[], name: string }} chosen */
export function chooseCrate({ track_ids, name }) {
  const existing = crates.state.all?.filter(({ kind }) => kind === "crate") ?? [];
  const choices = options([...crateChoices(existing), ["", "A new crate…"]], lastUsed.get() || null);
  const select = h("select", { name: "id", onchange: showName }, choices);
  const input = nameInput();
  const nameField = field("Name of the new crate", input);
  function showName() {
    input.disabled = Boolean(select.value);
    nameField.hidden = input.disabled;
  }
  showName();
  // Enter on a closed list of choices would otherwise do nothing, or open it.
  select.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    select.form?.requestSubmit();
  });
  return ask({
    title: `Add ${name} to a crate`,
    action: "Add",
    body: [existing.length > 0 && field("Crate", select), nameField],
    async submit({ id, name }) {
      const crate = await (id
        ? addToCrate(id, track_ids)
        : write.post("/api/crates", { name, track_ids }, { notice: holding }));
      lastUsed.set(crate.id);
      if (!id) await loadCrates();
    },
  });
}
