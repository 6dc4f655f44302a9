// The search form. Its state is the page's query string, which is also the API's.

import { allItems, api, withQuery } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { $, $$, button, fill, h, icon, options } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { empty } from "../lib/states.js";
import { findKey } from "../music/keys.js";
import { TrackTable } from "./table.js";
import { tableKeys } from "./table-keys.js";

const TYPING_PAUSE_MS = 90;
/** Filters that arrive by a link, and have no control of their own. */
const LINKED = {
  album_id: () => "One album",
  artist: (name) => `Artist: ${name}`,
  label: (name) => `Label: ${name}`,
  available: (value) => (value === "false" ? "Missing files" : "Files present"),
};

const form = $("#filters");
const controls = $$("[name]", form);
const inUrl = () => Object.fromEntries(new URLSearchParams(location.search));

function currentFilters() {
  const isFilter = (name) => name in LINKED || controls.some((control) => control.name === name);
  return Object.fromEntries(Object.entries(inUrl()).filter(([name, value]) => value.trim() && isFilter(name)));
}

export const currentSearch = () => String(new URLSearchParams(currentFilters()));
const narrowing = () => Object.keys(currentFilters()).filter((name) => name !== "sort");

/** The page's track table, driven by its filters. */
export function filteredTable() {
  const table = new TrackTable($("#tracks"), { whenEmpty, onSort: (sort) => change({ sort }) });
  let typedInto, pause;

  /** A run of typing into one field is one step for the Back button. */
  function change(values, field = null) {
    const address = withQuery(location.pathname, { ...inUrl(), ...values });
    if (address === location.pathname + location.search) return;
    history[field && field === typedInto ? "replaceState" : "pushState"](null, "", address);
    typedInto = field;
    showFilters(change, field);
    clearTimeout(pause);
    pause = setTimeout(search, field ? TYPING_PAUSE_MS : 0);
  }

  const search = () => table.show("/api/tracks", currentFilters(), { search: currentSearch() });

  function onEdit({ type, target }) {
    const isTyped = target.matches("input:not([type=checkbox])");
    if (target.name === "key" && type === "input" && target.value && !findKey(target.value)) return;
    const value = target.type === "checkbox" ? (target.checked ? "true" : "") : target.value;
    change({ [target.name]: value }, isTyped ? target : null);
    if (type === "change") typedInto = null;
  }

  function restore() {
    typedInto = null;
    showFilters(change);
    search();
  }

  form.addEventListener("input", onEdit);
  form.addEventListener("change", onEdit);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.elements.q.addEventListener("keydown", (event) => {
    if (!["ArrowDown", "Enter"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    table.moveTo(0);
  });
  addEventListener("popstate", restore);
  table.addEventListener("change", () => {
    if (table.feed.total !== null) $("#total").textContent = count(table.feed.total, "track");
  });
  commands({
    search: { keys: ["/"], label: "Search", run: () => form.elements.q.select() },
    clearFilters: { run: () => change(Object.fromEntries(Object.keys(currentFilters()).map((name) => [name, ""]))) },
    showFilters: { run: () => ($("#show-filters").ariaExpanded = String(form.classList.toggle("open"))) },
  });
  tableKeys(table);
  restore();
  keepChoicesFresh(table);
  return table;
}

function showFilters(change, beingTyped) {
  const filters = currentFilters();
  for (const control of controls) {
    const value = filters[control.name] ?? "";
    if (control.type === "checkbox") control.checked = value === "true";
    else if (control.options) choose(control, value);
    else if (control !== beingTyped) control.value = value;
    control.classList.toggle("set", Boolean(value));
  }
  const chips = Object.keys(LINKED)
    .filter((name) => filters[name])
    .map((name) =>
      button([h("span.clip", {}, LINKED[name](filters[name])), icon("close")], () => change({ [name]: "" }), "set"),
    );
  fill($("#linked-filters"), chips);
  $("[data-command=clearFilters]", form).hidden = !narrowing().length;
  $("#show-filters").classList.toggle(
    "set",
    narrowing().some((name) => name !== "q"),
  );
}

function choose(select, value) {
  if (![...select.options].some((option) => option.value === value)) select.append(...options([[value, value]]));
  select.value = value;
}

/** Counting genres reads every track, so it is done again only when the list has grown by a tenth. */
function keepChoicesFresh(table) {
  let loadedAt = -1;
  table.addEventListener("change", () => {
    const { total } = table.feed;
    if (total === null || total <= loadedAt * 1.1) return;
    loadedAt = total;
    loadChoices();
  });
}

async function loadChoices() {
  const [genres, libraries] = await Promise.all([api.get("/api/genres", { limit: 1000 }), allItems("/api/libraries")]);
  const choices = {
    genre: genres.items.map(({ name }) => [name, name]),
    library_id: libraries.filter(({ type }) => type === "music").map(({ id, name }) => [id, name]),
  };
  for (const [name, pairs] of Object.entries(choices)) {
    const select = form.elements[name];
    fill(select, select.options[0], options(pairs));
    choose(select, currentFilters()[name] ?? "");
  }
}

function whenEmpty() {
  if (narrowing().length) {
    return empty(
      "No track matches",
      "Try fewer words or filters.",
      h("button", { "data-command": "clearFilters" }, "Clear the filters"),
    );
  }
  const add = h("a.button.primary", { href: "/library/transfer" }, "Add music");
  return empty(
    "No tracks yet",
    "Add a folder of music, or upload some files. Tracks appear here as they are read.",
    add,
  );
}
