// The rating, the colour and the tags. Each field is saved by itself, when it is left.

import { $, $$, closest } from "../lib/dom.js";
import { autosave, isTextField, release, showValue } from "../lib/typing.js";
import { write } from "../lib/writes.js";
import { splitLabels } from "../tracks/parts.js";
import { session } from "./session.js";

/** @typedef {import("./session.js").Detail} Detail */

const controls = () => /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ ($$(".tags [name]"));

/** @param {Detail} track */
function show(track) {
  for (const control of controls()) {
    const value = [Reflect.get(track, control.name) ?? ""].flat().join(", ");
    if (isTextField(control)) showValue(control, value);
    else if (control instanceof HTMLInputElement) control.checked = control.value === value;
    else control.value = value;
  }
  for (const revert of $$(".tags [data-revert]")) revert.hidden = !track.edited.includes(revert.dataset.revert ?? "");
  for (const fields of $$(".tags fieldset")) fields.disabled = !track.editable;
}

/** @param {RequestBody<"patch", `/api/tracks/${string}`>} change @param {Partial<Detail>} shown */
const save = (change, shown = {}) => session.save(() => shown, write.patch(`/api/tracks/${session.track.id}`, change));

/** Only the tags that were typed or taken out are sent, so that those added in another tab stay. */
function saveLabels(/** @type {string} */ before, /** @type {string} */ text) {
  const [old, labels] = [before, text].map(splitLabels);
  const add_labels = labels.filter((label) => !old.includes(label));
  return save({ add_labels, remove_labels: old.filter((label) => !labels.includes(label)) });
}

/** @param {HTMLInputElement} input */
function allowTyping(input) {
  let textBefore = "";
  input.addEventListener("focus", () => {
    if (!input.ariaInvalid) textBefore = input.value;
  });
  /** @param {string} text */
  function saveText(text) {
    if (input.name === "labels") return saveLabels(textBefore, text);
    return save({ [input.name]: input.type === "number" ? Number(text) : text.trim() });
  }
  Object.assign(input, autosave(saveText));
}

/** @param {Page} page */
export function mountTags(page) {
  for (const control of controls()) {
    if (isTextField(control)) {
      allowTyping(control);
      continue;
    }
    control.addEventListener("change", () => {
      const change = { [control.name]: control.name === "rating" ? Number(control.value) : control.value };
      return save(change, change);
    });
  }
  $("#prepare").addEventListener("click", (event) => {
    const name = closest(event, "[data-revert]")?.dataset.revert;
    if (name) save({ revert: [/** @type {"title"} */ (name)] });
  });

  // What is still being saved belongs to the last track, and must not stay on show for the next.
  session.on(page, "open", () => $$(".tags input").filter(isTextField).forEach(release));
  session.on(page, "track", show);
}
