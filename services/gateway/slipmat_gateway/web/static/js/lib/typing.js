// Text that a person has typed is theirs until it is saved or they take it back. Nothing else overwrites it.

import { Problem } from "./api.js";
import { $$ } from "./dom.js";
import { notify } from "./notices.js";

const TEXT_FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=range], [type=file])";
/** @type {WeakSet<EventTarget>} */
const typedIn = new WeakSet();
/** The text that each field has on its way to the server. @type {WeakMap<Field, string>} */
const beingSaved = new WeakMap();

/** @param {unknown} element @returns {element is Field} */
export const isTextField = (element) => element instanceof Element && element.matches(TEXT_FIELDS);

document.addEventListener("input", ({ target }) => isTextField(target) && typedIn.add(target), { capture: true });

/** Shows the saved value in a field, unless it holds typed text. @param {Field} field @param {string} value */
export function showValue(field, value) {
  const shown = field.value;
  if (field.defaultValue !== value) field.defaultValue = value;
  const wanted = typedIn.has(field) ? shown : value;
  if (field.value !== wanted) field.value = wanted;
}

/** Lets go of what was typed, so that the field shows its saved value again. @param {Field} field */
export function release(field) {
  typedIn.delete(field);
  field.ariaInvalid = null;
  showValue(field, field.defaultValue);
}

/** Leaving a field is what saves it. */
export function leaveField() {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

export const hasRefusedText = () => $$("main [aria-invalid=true]").length > 0;

/**
 * The handlers of a field that saves itself when it is left, or on Enter. Esc takes the typing back.
 * Text that is refused stays in the field, marked as not saved, and is tried again when the field is next left.
 * @param {(text: string) => Promise<unknown>} save Must have drawn the saved value by the time it resolves.
 */
export function autosave(save) {
  /** @param {{ currentTarget: Field }} event */
  async function onblur({ currentTarget: field }) {
    const text = field.value;
    if (!typedIn.has(field) || beingSaved.get(field) === text) return;
    if (text === field.defaultValue && !beingSaved.has(field) && field.validity.valid) return release(field);
    beingSaved.set(field, text);
    try {
      if (!field.validity.valid) throw new Problem({ detail: field.validationMessage });
      await save(text);
      if (field.value === text) release(field);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      field.ariaInvalid = "true";
      notify(`“${text}” was not saved. ${error.message}`, { tone: "bad", stays: !field.isConnected });
    } finally {
      if (beingSaved.get(field) === text) beingSaved.delete(field);
    }
  }

  /** @param {KeyboardEvent & { currentTarget: Field }} event */
  function onkeydown(event) {
    const field = event.currentTarget;
    const isDone = event.key === "Enter" && field instanceof HTMLInputElement;
    if (event.isComposing || !(isDone || event.key === "Escape")) return;
    event.preventDefault();
    if (!isDone) release(field);
    field.blur();
  }

  return { onblur, onkeydown };
}
