// A page's commands. Each runs from its keys and from buttons with `data-command`, and is listed under "?".

import { ask } from "./dialog.js";
import { $, h } from "./dom.js";

const KEYS_OFF = "slipmat.keys-off";
const SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
const registered = {};
let suspended = false;

/**
 * Takes `{ name: { run, keys, label, shown, repeats } }`. Keys are written "H", "Shift+H", "Ctrl+Z", "Space" or "?".
 * `run` gets the key pressed or the button's `data-value`. `shown` replaces the keys in the list.
 */
export const commands = (table) => Object.assign(registered, table);

/** While a page has nothing for its keys to act on. */
export const suspendKeys = (suspend) => (suspended = suspend);

function keyName(event) {
  // Digits go by position, since Shift changes them, and so do letters on keyboards that are not Latin.
  const byPosition = /^Digit/.test(event.code) || (/^Key/.test(event.code) && /^[^\0-\x7f]$/.test(event.key));
  const isSymbol = /^[?/+=<>,.-]$/.test(event.key) && !/^Digit[1-8]/.test(event.code);
  const key = byPosition && !isSymbol ? event.code.at(-1) : event.key;
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  const held = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && !isSymbol && "Shift",
  ];
  return [...held.filter(Boolean), name].join("+");
}

function belongsToControl({ target, key }) {
  if (target.closest("dialog")) return false; // it has just closed, and the focus has not moved yet
  if (target.matches("input:not([type=checkbox], [type=radio]), select, textarea")) return true;
  if (target.matches("input") && key.startsWith("Arrow")) return true;
  return target.matches("button, a, summary, input") && (key === "Enter" || key === " ");
}

document.addEventListener("keydown", (event) => {
  if (suspended || event.defaultPrevented || !event.key || $("dialog[open]") || belongsToControl(event)) return;
  if (localStorage.getItem(KEYS_OFF) && /^\S$/.test(event.key)) return;
  const key = keyName(event);
  const command = Object.values(registered).find(({ keys }) => keys?.includes(key));
  if (!command) return;
  event.preventDefault();
  if (command.repeats || !event.repeat) command.run(key);
});

document.addEventListener("click", ({ target }) => {
  const { command, value } = target.closest("[data-command]")?.dataset ?? {};
  registered[command]?.run(value);
});

export function showShortcuts() {
  const lines = Object.values(registered)
    .filter(({ label }) => label)
    .map(({ label, keys, shown = keys }) => {
      const caps = shown.map((key) =>
        h(
          "kbd",
          {},
          key.replace(/Arrow\w+|Escape/, (name) => SYMBOLS[name]),
        ),
      );
      return h("li", {}, h("span.grow", {}, label), caps);
    });
  const onchange = ({ target }) => localStorage.setItem(KEYS_OFF, target.checked ? "" : "yes");
  const toggle = h("input", { type: "checkbox", checked: !localStorage.getItem(KEYS_OFF), onchange });
  const body = [h("ul.shortcuts", {}, lines), h("label.check", {}, toggle, "Use single-letter shortcuts")];
  ask({ title: "Keyboard shortcuts", body, wide: true });
}
