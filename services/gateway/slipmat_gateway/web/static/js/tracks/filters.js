// The search form. Its state is the page's query string, which is also the API's.

import { allItems, api } from "../lib/api.js";
import { holdKeys, inTurn } from "../lib/commands.js";
import { button, h, icon, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count } from "../lib/format.js";
import { empty } from "../lib/states.js";
import { findKey } from "../music/keys.js";
import { TrackTable } from "./table.js";

const TYPING_PAUSE_MS = 90;
/** Filters that arrive by a link, and have no control of their own. @type {Record<string, (value: string) => string>} */
const LINKED = {
  album_id: () => "One album",
  artist: (name) => `Artist: ${name}`,
  label: (name) => `Label: ${name}`,
  available: (value) => (value === "false" ? "Missing files" : "Files present"),
};

/** The page's track table, driven by its filters. @param {Page} page */
export function filteredTable(page) {
  const form = page.$("form#filters");
  const controls = /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ (page.$$("#filters [name]"));
  const words = page.$("input[name=q]");
  /** @param {string} name */
  const isFilter = (name) => name in LINKED || controls.some((control) => control.name === name);
  const inAddress = () =>
    Object.fromEntries(Object.entries(page.query).filter(([name, value]) => value.trim() && isFilter(name)));
  const narrowing = () => Object.keys(inAddress()).filter((name) => name !== "sort");

  /** The field that is being typed in. A run of typing is one step for the Back button. @type {Element | null} */
  let typedInto = null;
  const store = page.store(
    { filters: inAddress(), choices: /** @type {Record<string, string[][]>} */ ({ genre: [], library_id: [] }) },
    ({ filters, choices }) => {
      for (const control of controls) {
        if (control !== typedInto) showFilter(control, filters[control.name] ?? "", choices[control.name]);
        control.classList.toggle("set", control.name in filters);
      }
      /** @param {string} name */
      const chip = (name) =>
        button([h("span.clip", {}, LINKED[name](filters[name])), icon("close")], () => change({ [name]: "" }), "set");
      draw(
        page.$("#linked-filters"),
        Object.keys(LINKED)
          .filter((name) => filters[name])
          .map(chip),
      );
      page.$("[data-command=clearFilters]").hidden = !narrowing().length;
      page.$("#show-filters").classList.toggle(
        "set",
        narrowing().some((name) => name !== "q"),
      );
    },
  );
  const table = new TrackTable(page, {
    name: () => (store.state.filters.q ? `Search: ${store.state.filters.q}` : page.$("h1").textContent),
    whenEmpty: () => whenEmpty(narrowing().length > 0),
    onSort: (sort) => change({ sort }),
  });

  /** @param {Record<string, string>} values @param {Element | null} field */
  function change(values, field = null) {
    page.setQuery(values, { replace: field !== null && field === typedInto });
    typedInto = field;
    const filters = inAddress();
    if (JSON.stringify(filters) === JSON.stringify(store.state.filters)) return;
    store.set({ filters });
    holdKeys(async () => {
      if (field) await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
      if (filters === store.state.filters) await table.show({ filters });
    });
  }

  /** @param {Event} event */
  function onEdit({ type, target }) {
    const control = controls.find((control) => control === target);
    if (!control || (control.name === "key" && type === "input" && control.value && !findKey(control.value))) return;
    const isTick = control instanceof HTMLInputElement && control.type === "checkbox";
    const value = isTick ? String(control.checked || "") : control.value;
    change({ [control.name]: value }, control instanceof HTMLInputElement && !isTick ? control : null);
    if (type === "change") typedInto = null;
  }

  async function loadChoices() {
    const [genres, libraries] = await Promise.all([
      api.get("/api/genres", { limit: 1000 }),
      allItems("/api/libraries"),
    ]);
    const genre = genres.items.map(({ name }) => [name ?? "", name ?? ""]);
    const library_id = libraries.filter(({ type }) => type === "music").map(({ id, name }) => [id, name]);
    store.set({ choices: { genre, library_id } });
  }

  form.addEventListener("input", onEdit);
  form.addEventListener("change", onEdit);
  form.addEventListener("submit", (event) => event.preventDefault());
  words.addEventListener("keydown", (event) => {
    if (!["ArrowDown", "Enter", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    table.grid.focus({ preventScroll: true });
    if (event.key !== "Escape") inTurn(() => table.list.moveTo(0));
  });
  table.list.watch(({ order, loading }) => loading || draw(page.$("#total"), count(order.total, "track")), page.signal);
  page.commands({
    search: {
      keys: ["/"],
      label: "Search",
      run: () => {
        words.focus();
        words.select();
      },
    },
    clearFilters: { run: () => change(Object.fromEntries(Object.keys(inAddress()).map((name) => [name, ""]))) },
    showFilters: {
      run: () => page.$("#show-filters").setAttribute("aria-expanded", String(form.classList.toggle("open"))),
    },
  });
  page.onChange(loadChoices, { seldom: true }); // Counting the genres reads every track.
  table
    .show({ filters: store.state.filters })
    .then(loadChoices)
    .catch(() => {}); // The table shows what is wrong.
  return { table, search: () => String(new URLSearchParams(store.state.filters)) };
}

/** @param {HTMLInputElement | HTMLSelectElement} control @param {string} value @param {string[][]} [choices] */
function showFilter(control, value, choices) {
  if (control instanceof HTMLSelectElement) {
    const pairs = choices
      ? [["", control.options[0].text], ...choices]
      : [...control.options].map((option) => [option.value, option.text]);
    if (!pairs.some(([other]) => other === value)) pairs.push([value, value]);
    draw(control, options(pairs));
    control.value = value;
  } else if (control.type === "checkbox") control.checked = value === "true";
  else if (control !== document.activeElement || !control.value) control.value = value;
}

/** @param {boolean} isNarrowed */
function whenEmpty(isNarrowed) {
  if (isNarrowed) {
    const clear = h("button", { "data-command": "clearFilters" }, "Clear the filters");
    return empty("No track matches", "Try fewer words or filters.", clear);
  }
  const add = h("a.button.primary", { href: "/library/transfer" }, "Add music");
  return empty(
    "No tracks yet",
    "Add a folder of music, or upload some files. Tracks appear here as they are read.",
    add,
  );
}
