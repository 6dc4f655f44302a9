// Forms whose text is sent only by a button. What was typed in them is still there after another page or a reload.

import { $$ } from "./dom.js";
import { stored } from "./stored.js";
import { isTextField } from "./typing.js";

/** The draft is kept in the tab under the form's id, until the form is reset. @param {HTMLFormElement} form */
export function keepDraft(form) {
  const draft = stored(sessionStorage, `draft:${form.id}`, /** @type {Record<string, string>} */ ({}));
  const fields = $$("[name]", form).filter(isTextField);
  for (const field of fields) field.value = draft.get()[field.name] ?? field.value;
  form.addEventListener("input", () => draft.set(Object.fromEntries(fields.map(({ name, value }) => [name, value]))));
  form.addEventListener("reset", () => draft.set({}));
}
