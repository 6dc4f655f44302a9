// Offers the names of fields, and their values, under the search box.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";

const LETTERS_BEFORE_A_FIELD_IS_OFFERED = 2;
/** The end of a query that could be a field's name, or is a field's value. */
const COMPLETABLE = new RegExp(
  `(^|[\\s(])-?([a-z_]{${LETTERS_BEFORE_A_FIELD_IS_OFFERED},}|[a-z_]+[:=<>~](["“][^"”]*|[^\\s()]*))$`,
  "i",
);

/** Call it before the box gets its other key handlers. @param {Page} page @param {HTMLInputElement} box */
export function offerCompletions(page, box) {
  const list = h("ul.completions", { id: "completions", role: "listbox", "aria-label": "Completions", hidden: true });
  box.after(list);
  Object.assign(box, { role: "combobox", ariaAutoComplete: "list" });
  box.setAttribute("aria-controls", list.id);

  let asking = new AbortController();
  const beforeCaret = () => box.value.slice(0, box.selectionStart ?? undefined);
  /** Arrows and Enter belong to the list of tracks, unless the user is choosing a field or a value. */
  let isChoosing = false;
  const store = page.store({ items: /** @type {Api["Completion"][]} */ ([]), typed: "", chosen: -1 }, (state) => {
    const options = state.items.map((item, index) =>
      h(
        "li",
        {
          key: item.label,
          id: `completion-${index}`,
          role: "option",
          "aria-selected": String(index === state.chosen),
          onclick: () => accept(item),
        },
        h("span.clip", { dir: "auto" }, item.label),
        h("span.clip.muted", {}, item.hint),
        index === Math.max(state.chosen, 0) && h("kbd", { "aria-hidden": "true" }, "Tab"),
      ),
    );
    draw(list, options);
    list.hidden = !options.length;
    box.ariaExpanded = String(!list.hidden);
    box.ariaActiveDescendantElement = list.children[state.chosen] ?? null;
    list.children[state.chosen]?.scrollIntoView({ block: "nearest" });
  });

  function close() {
    asking.abort();
    store.set({ items: [], chosen: -1 });
  }

  async function offer({ everyField = false } = {}) {
    const typed = beforeCaret();
    if (!everyField && !COMPLETABLE.test(typed)) return close();
    asking.abort();
    asking = new AbortController();
    // The table says what is wrong when the server cannot answer.
    const answer = await api.get("/api/search/completions", { q: typed }, asking.signal).catch(() => null);
    if (!answer || typed !== beforeCaret() || document.activeElement !== box) return;
    const items = answer.items.filter(({ query }) => query.trim().toLowerCase() !== typed.toLowerCase());
    isChoosing = everyField || items.some(({ hint }) => !hint);
    store.set({ items, typed, chosen: -1 });
  }

  /** @param {Api["Completion"]} item */
  function accept({ query }) {
    box.value = query + box.value.slice(beforeCaret().length).trimStart();
    box.setSelectionRange(query.length, query.length);
    close();
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** @param {KeyboardEvent} event @returns {boolean} Whether the key was used. */
  function onKey({ key, shiftKey }) {
    const { items, typed, chosen } = store.state;
    if (!items.length || typed !== beforeCaret()) return false;
    if ((key === "Tab" && !shiftKey) || (key === "Enter" && chosen >= 0)) accept(items[Math.max(chosen, 0)]);
    else if (!isChoosing) return false;
    else if (key === "ArrowDown") store.set({ chosen: (chosen + 1) % items.length });
    else if (key === "ArrowUp") store.set({ chosen: (Math.max(chosen, 0) || items.length) - 1 });
    else if (key === "Escape") close();
    else return false;
    return true;
  }

  box.addEventListener("keydown", (event) => {
    if (event.isComposing || !onKey(event)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  });
  box.addEventListener("input", () => offer());
  box.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The box keeps the focus.
  page.commands({
    searchFields: {
      run() {
        box.focus();
        if (/\S$/.test(box.value)) box.value += " ";
        box.setSelectionRange(box.value.length, box.value.length);
        return offer({ everyField: true });
      },
    },
  });
}
