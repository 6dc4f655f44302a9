// Modal forms.

import { Problem } from "./api.js";
import { button, h } from "./dom.js";

/**
 * Resolves to what `submit` gave for the form's values, or to undefined if it was dismissed.
 * A Problem thrown by `submit` is shown in the dialog, which stays open. Without `action` it only informs.
 */
export function ask({ title, body, action, danger = false, wide = false, submit = () => true }) {
  const { promise, resolve } = Promise.withResolvers();
  const error = h("p.note.bad", { role: "alert", hidden: true });
  const confirm = action && h(danger ? "button.primary.danger" : "button.primary", {}, action);
  const footer = h(
    "footer.row",
    {},
    button(action ? "Cancel" : "Close", () => dialog.close()),
    confirm,
  );
  const form = h("form.stack", { onsubmit }, h("h2", { dir: "auto" }, title), body, error, footer);
  const dialog = h(wide ? "dialog.wide" : "dialog", { "aria-label": title, onclose }, form);
  let outcome;

  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      outcome = await submit(Object.fromEntries(new FormData(form, event.submitter)));
      dialog.close();
    } catch (problem) {
      if (!(problem instanceof Problem) || !dialog.open) throw problem;
      Object.assign(error, { textContent: problem.message, hidden: false });
    } finally {
      form.ariaBusy = null;
    }
  }

  function onclose() {
    dialog.remove();
    resolve(outcome);
  }

  document.body.append(dialog);
  dialog.showModal();
  return promise;
}
