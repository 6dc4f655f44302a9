// The list of a page's keys.

import { allCommands, letterKeysOff } from "./commands.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";

/** @type {Record<string, string>} */
const SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
if (/Mac|iPhone|iPad/.test(navigator.userAgent)) SYMBOLS.Ctrl = "Cmd";

/** @param {string} key */
const keyCap = (key) =>
  h(
    "kbd",
    {},
    key.replace(/\w+/g, (name) => SYMBOLS[name] ?? name),
  );

export function showShortcuts() {
  const lines = allCommands()
    .filter(({ label }) => label)
    .map(({ label, keys = [], shown = keys }) => h("li", {}, h("span.grow", {}, label), shown.map(keyCap)));
  const toggle = h("input", {
    type: "checkbox",
    checked: !letterKeysOff.get(),
    onchange: ({ currentTarget }) => void letterKeysOff.set(!currentTarget.checked),
  });
  const body = [h("ul.shortcuts", {}, lines), h("label.check", {}, toggle, "Use single-letter shortcuts")];
  ask({ title: "Keyboard shortcuts", body, wide: true });
}
