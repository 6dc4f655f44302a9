// Commands. Each runs from its keys and from buttons with `data-command`, and is listed under "?".

import { $$, closest } from "./dom.js";
import { stored } from "./stored.js";
import { isTextField } from "./typing.js";

/**
 * @typedef {object} Command
 * @property {(value: string) => unknown} run Gets the key that was pressed, or the button's `data-value`.
 * @property {string[]} [keys] Written "H", "Shift+H", "Ctrl+Z", "Space" or "?". Ctrl stands for Cmd too.
 * @property {string} [label] What the list of shortcuts says.
 * @property {string[]} [shown] What that list shows in place of the keys.
 * @property {boolean} [repeats] It runs again and again while its key is held.
 * @property {boolean} [once] It does not start again until the promise from `run` has settled.
 * @property {boolean} [needsSight] It is dropped, not kept for later, if the page goes on to something else first.
 * @property {() => unknown} [when] It does nothing while this gives a false value.
 */

const LONGEST_HOLD_MS = 10_000;
export const letterKeysOff = stored(localStorage, "keys-off", false);

/** The newest first, so that a page's commands come before the shell's. @type {Record<string, Command>[]} */
let tables = [];
/** @type {Set<Command>} */
const running = new Set();
/** @type {Set<symbol>} */
const holds = new Set();
/** @type {(() => unknown)[]} */
const held = [];
let isReplaying = false;
let viewsShown = 0;

/** @param {Record<string, Command>} table @param {AbortSignal} [until] */
export function commands(table, until) {
  if (until?.aborted) return;
  tables.unshift(table);
  until?.addEventListener("abort", () => {
    tables = tables.filter((other) => other !== table);
  });
}

export const allCommands = () => tables.toReversed().flatMap((table) => Object.values(table));

/**
 * Keys that are pressed while `work` runs take effect after it, in order. A fast hand on a slow network then acts on
 * the list or the page that it asked for, and not on the one before. If the work fails or drags on, they are dropped.
 * @template Result
 * @param {() => Promise<Result>} work
 * @param {{ keepsView?: boolean }} [options] Whether the same thing is on the page afterwards.
 */
export async function holdKeys(work, { keepsView = false } = {}) {
  const hold = Symbol();
  holds.add(hold);
  const giveUp = () => {
    holds.delete(hold);
    held.length = 0;
  };
  const timer = setTimeout(giveUp, LONGEST_HOLD_MS);
  try {
    return await work();
  } catch (error) {
    giveUp();
    throw error;
  } finally {
    clearTimeout(timer);
    holds.delete(hold);
    if (!keepsView) viewsShown++;
    setTimeout(runHeld); // Whoever waited for the work may hold the keys in turn.
  }
}

const isHolding = () => holds.size > 0 || held.length > 0;

/** Does something now, or in its place among the keys that are being held. @param {() => unknown} act */
export function inTurn(act) {
  if (isReplaying) held.unshift(act);
  else if (isHolding()) held.push(act);
  else act();
}

/** Typing in a field waits for nothing, or keys typed there later would overtake it. */
function runHeld() {
  const isTyping = () => isTextField(document.activeElement) && !document.activeElement.closest("[data-closing]");
  isReplaying = true;
  try {
    while (held.length && (!holds.size || isTyping())) held.shift()?.();
  } finally {
    isReplaying = false;
  }
}

/** An earlier key may have opened a dialog or a field, which the later ones were typed for. */
function replay(/** @type {KeyboardEvent} */ event, /** @type {number} */ viewSeen) {
  const focused = document.activeElement;
  if (focused && (isTextField(focused) || focused.closest("dialog[open]"))) return typeInto(focused, event);
  const command = commandFor(event);
  if (command && (!command.needsSight || viewSeen === viewsShown)) run(command, keyName(event));
}

/** A browser does nothing for a key event that a script has made, so this does what the key would have. */
function typeInto(/** @type {Element} */ control, /** @type {KeyboardEvent} */ event) {
  if (!control.dispatchEvent(new KeyboardEvent("keydown", event)) || event.ctrlKey || event.metaKey) return;
  const form = control.closest("form");
  if (event.key.length === 1) document.execCommand("insertText", false, event.key);
  else if (event.key === "Backspace") document.execCommand("delete");
  else if (event.key === "Enter") form?.requestSubmit();
  else if (event.key === "Escape") control.closest("dialog")?.close();
  else if (event.key === "Tab" && form) {
    const controls = $$(":is(input, select, textarea, button):enabled:not([tabindex='-1'])", form);
    const next = controls[controls.indexOf(/** @type {HTMLElement} */ (control)) + (event.shiftKey ? -1 : 1)];
    next?.focus();
    if (isTextField(next)) next.select();
  }
}

/** @param {Command} command @param {string} value */
async function run(command, value) {
  if (running.has(command) || (command.when && !command.when())) return;
  if (command.once) running.add(command);
  try {
    await command.run(value);
  } finally {
    running.delete(command);
  }
}

/** @param {KeyboardEvent} event */
function keyName(event) {
  // Digits go by position, since Shift changes them, and so do letters on keyboards that are not Latin.
  const byPosition = /^Digit/.test(event.code) || (/^Key/.test(event.code) && /^\P{ASCII}$/u.test(event.key));
  const isSymbol = /^[?/+=<>,.-]$/.test(event.key) && !/^Digit[1-8]/.test(event.code);
  const key = byPosition && !isSymbol ? event.code.slice(-1) : event.key;
  const name = key.length === 1 ? key.toUpperCase().replace(" ", "Space") : key;
  const modifiers = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && !isSymbol && "Shift",
  ];
  return [...modifiers.filter(Boolean), name].join("+");
}

/** @param {KeyboardEvent} event */
function commandFor(event) {
  if (letterKeysOff.get() && /^\S$/.test(event.key) && !event.ctrlKey && !event.metaKey) return undefined;
  const key = keyName(event);
  return tables.flatMap((table) => Object.values(table)).find(({ keys }) => keys?.includes(key));
}

/** @param {KeyboardEvent} event */
function belongsToControl({ target, key, ctrlKey, metaKey }) {
  if (!(target instanceof Element)) return false;
  if (target.closest("dialog")) return false; // It is closing, and the focus has not moved yet.
  if (isTextField(target)) return true;
  if (target.matches("select")) return !ctrlKey && !metaKey;
  if (target.matches("input") && /^(Arrow|Home|End)/.test(key)) return true;
  return target.matches("button, a, summary, input") && (key === "Enter" || key === " ");
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || !event.key || !event.isTrusted) return;
  if (document.querySelector("dialog[open]:not([data-closing])")) return;
  if (isTextField(event.target) && event.key === "Escape") return event.target.blur();
  if (belongsToControl(event)) return;
  const command = commandFor(event);
  const mayBeTyping = (held.length > 0 || closest(event, "dialog")) && !event.ctrlKey && !event.metaKey;
  if (command || mayBeTyping) event.preventDefault();
  if (event.repeat && (!command?.repeats || isHolding())) return;
  const viewSeen = viewsShown;
  if (isHolding()) held.push(() => replay(event, viewSeen));
  else if (command && !document.querySelector("dialog[open]")) run(command, keyName(event));
});

document.addEventListener("click", (event) => {
  const { command: name = "", value = "" } = closest(event, "[data-command]")?.dataset ?? {};
  const command = tables.find((table) => name in table)?.[name];
  if (command) run(command, value);
});
