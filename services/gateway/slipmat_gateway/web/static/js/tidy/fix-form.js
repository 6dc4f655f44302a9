// The form that describes a fix. Its fields have the API's names, and its state is kept in the page's address.

import { formValues, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";

/** @typedef {import("./clean-up.js").Fix} Fix */

const TYPING_PAUSE_MS = 300;

/** @param {Page} page @param {() => void} onEdit Is called at once. @param {() => unknown} onSettled Is called when typing pauses. */
export function fixForm(page, onEdit, onSettled) {
  const form = page.$("form#fix");
  const controls = /** @type {HTMLInputElement[]} */ ([...form.elements]);
  /** The user's own choice of spellings. @type {Record<string, string> | null} */
  let names = null;
  let pause = 0;

  /** A disabled control is left out of the form's values. */
  function showControls() {
    const { kind } = formValues(form);
    for (const control of controls) {
      const label = control.closest("label");
      if (label?.dataset.for) label.hidden = control.disabled = !label.dataset.for.split(" ").includes(kind);
    }
  }

  function edited(delayMs = 0) {
    onEdit();
    clearTimeout(pause);
    pause = setTimeout(onSettled, delayMs);
  }

  for (const control of controls) {
    const kept = page.query[control.name];
    if (control.type === "checkbox") control.checked = Boolean(kept);
    else if (kept) control.value = kept;
  }
  showControls();
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    names = null;
    showControls();
    page.setQuery(
      { ...Object.fromEntries(controls.map(({ name }) => [name, ""])), ...formValues(form) },
      { replace: true },
    );
    edited(target instanceof HTMLInputElement && target.type === "text" ? TYPING_PAUSE_MS : 0);
  });
  page.onLeave(() => clearTimeout(pause));

  /** @param {Record<string, string>} proposed */
  function spellingLines(proposed) {
    const groups = Map.groupBy(Object.keys(proposed), (name) => proposed[name]);
    return [...groups].map(([spelling, variants]) => {
      /** @param {Event} event */
      function onchange({ currentTarget }) {
        const chosen = /** @type {HTMLInputElement} */ (currentTarget).value.trim() || spelling;
        const group = Object.fromEntries([...variants, spelling].map((name) => [name, chosen]));
        names = Object.fromEntries(Object.entries({ ...proposed, ...group }).filter(([name, to]) => name !== to));
        edited();
      }
      const input = h("input", { value: spelling, dir: "auto", "aria-label": `Spelling for ${variants[0]}`, onchange });
      return h(
        "li.spelling",
        { key: spelling },
        h("span.grow.wraps", { dir: "auto" }, variants.join(" · ")),
        "becomes",
        input,
      );
    });
  }

  return {
    /** What to add to a preview's request, or null while there is nothing to find. @returns {{ fixes?: Fix[] } | null} */
    request() {
      const { fields, ...values } = formValues(form);
      if (values.kind === "suggested") return {};
      if (values.find === "") return null;
      const ticks = controls.filter((control) => control.checked && !control.disabled).map(({ name }) => [name, true]);
      const given = Object.entries({ ...values, fields: fields && [fields], names }).filter(([, value]) => value);
      return { fixes: [/** @type {Fix} */ (Object.fromEntries([...given, ...ticks]))] };
    },

    /** Lets the user choose another spelling for each group of names. @param {Fix[]} fixes */
    showSpellings([fix, ...others]) {
      const lines = fix?.kind === "spellings" && !others.length ? spellingLines(fix.names ?? {}) : [];
      draw(page.$("#spellings"), lines.length > 0 && h("ul.lines.bounded", { "aria-label": "Spellings" }, lines));
    },

    forgetSpellings() {
      names = null;
    },
  };
}
