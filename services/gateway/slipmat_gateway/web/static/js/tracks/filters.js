// The search form. Its state is the page's query string, which is also the API's. The controls edit its `q`.

import { allItems, api } from "../lib/api.js";
import { holdKeys, inTurn } from "../lib/commands.js";
import { button, h, icon, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count } from "../lib/format.js";
import { empty } from "../lib/states.js";
import { findKey } from "../music/keys.js";
import { adviseOnSearch } from "./advice.js";
import { offerCompletions } from "./completions.js";
import { asQuery, IN_QUERY, readFilters, writeFilters } from "./query.js";
import { TrackTable } from "./table.js";

const TYPING_PAUSE_MS = 90;
/** What an address holds beside its query. An album arrives by a link, and has no control of its own. */
const BESIDE_QUERY = ["library_id", "album_id", "sort"];

/** The page's track table, driven by its filters. @param {Page} page */
export function filteredTable(page) {
  const form = page.$("form#filters");
  const controls = /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ (page.$$("#filters [name]"));
  const words = page.$("input[name=q]");
  /** @returns {Record<string, string>} */
  function inAddress() {
    const given = Object.fromEntries(Object.entries(page.query).filter(([, value]) => value.trim()));
    const pairs = [["q", asQuery(given)], ...BESIDE_QUERY.map((name) => [name, given[name]])];
    return Object.fromEntries(pairs.filter(([, value]) => value));
  }
  const narrowing = () => Object.keys(inAddress()).filter((name) => name !== "sort");

  /** The field that is being typed in. A run of typing is one step for the Back button. @type {Element | null} */
  let typedInto = null;
  /** A tick is in the query only once its tempo or key is. @type {Record<string, string>} */
  let ticks = {};
  /** @param {Record<string, string>} filters */
  const controlValues = (filters) => ({ ...ticks, ...readFilters(filters.q ?? ""), ...filters });
  const store = page.store(
    { filters: inAddress(), choices: /** @type {Record<string, string[][]>} */ ({ genre: [], library_id: [] }) },
    ({ filters, choices }) => {
      const values = controlValues(filters);
      for (const control of controls) {
        if (control !== typedInto) showFilter(control, values[control.name] ?? "", choices[control.name]);
        control.classList.toggle("set", Boolean(values[control.name]));
      }
      const albumChip = button([h("span.clip", {}, "One album"), icon("close")], () => change({ album_id: "" }), "set");
      draw(page.$("#linked-filters"), filters.album_id && albumChip);
      page.$("[data-command=clearFilters]").hidden = !narrowing().length;
      const isFiltered = Object.entries(values).some(([name, value]) => value && !["q", "sort"].includes(name));
      page.$("#show-filters").classList.toggle("set", isFiltered);
    },
  );
  const table = new TrackTable(page, {
    name: () => (store.state.filters.q ? `Search: ${store.state.filters.q}` : page.$("h1").textContent),
    whenEmpty: () => whenEmpty(narrowing().length > 0),
    onSort: (sort) => change({ sort }),
  });

  /** @param {Record<string, string>} values @param {Element | null} field */
  function change(values, field = null) {
    const before = store.state.filters;
    const q = values.q ?? writeFilters(before.q ?? "", { ...controlValues(before), ...values }, Object.keys(values));
    const nowInQuery = Object.fromEntries(IN_QUERY.map((name) => [name, ""]));
    page.setQuery({ ...values, ...nowInQuery, q }, { replace: field !== null && field === typedInto });
    typedInto = field;
    const filters = inAddress();
    if (JSON.stringify(filters) === JSON.stringify(store.state.filters)) return;
    store.set({ filters });
    holdKeys(async () => {
      if (field) await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
      if (filters === store.state.filters) await table.show({ filters });
    });
  }

  /** @param {string} q @param {Record<string, string>} [more] */
  function search(q, more = {}) {
    words.value = q;
    change({ q, ...more });
  }

  function clear() {
    ticks = {};
    search("", Object.fromEntries(BESIDE_QUERY.map((name) => [name, ""])));
  }

  /** @param {Event} event */
  function onEdit({ type, target }) {
    const control = controls.find((control) => control === target);
    if (!control || (control.name === "key" && control.value && !findKey(control.value))) return;
    const isTick = control instanceof HTMLInputElement && control.type === "checkbox";
    const value = isTick ? String(control.checked || "") : control.value;
    if (isTick) ticks[control.name] = value;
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
  offerCompletions(page, words);
  adviseOnSearch(page, table.list, () => store.state.filters.q ?? "", search);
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
    clearFilters: { run: clear },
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
