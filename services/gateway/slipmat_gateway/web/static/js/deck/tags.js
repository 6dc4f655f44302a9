// @ts-nocheck
// The tag form. A field is saved when it is left.

import { $, $$ } from "../lib/dom.js";
import { splitLabels } from "../tracks/parts.js";
import { session } from "./session.js";

/** Changes on their way to the server, which an earlier answer must not take back. */
const unsaved = new Set();

function typedValue({ name, type, value }) {
  if (name === "labels") return splitLabels(value);
  return type === "number" || name === "rating" ? Number(value) : value.trim();
}

function show(track) {
  const form = $("#tags");
  for (const control of $$("[name]", form)) {
    if ([...unsaved].some((change) => control.name in change)) continue;
    const value = track[control.name];
    if (control.type === "radio") control.checked = control.value === String(value ?? "");
    else if (control !== document.activeElement)
      control.value = Array.isArray(value) ? value.join(", ") : (value ?? "");
  }
  for (const revert of $$("[data-revert]", form)) revert.hidden = !track.edited.includes(revert.dataset.revert);
}

async function save(change) {
  $("#tags-saved").textContent = "";
  const form = $("#tags");
  unsaved.add(change);
  await session.save("patch", "", () => change).finally(() => unsaved.delete(change));
  if (!form.isConnected) return;
  show(session.track);
  $("#tags-saved").textContent = "Saved";
}

/** @param {Page} page */
export function mountTags(page) {
  const form = page.$("#tags");
  form.addEventListener(
    "change",
    ({ target }) => target.reportValidity() && save({ [target.name]: typedValue(target) }),
  );
  form.addEventListener("click", ({ target }) => {
    const name = target.closest("[data-revert]")?.dataset.revert;
    if (name) save({ revert: [name] });
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" && (event.key !== "Enter" || !event.target.matches("input"))) return;
    event.preventDefault();
    if (event.key === "Escape" && event.target.type !== "radio")
      event.target.value = [session.track[event.target.name] ?? ""].flat().join(", ");
    event.target.blur();
  });

  session.on(page, "open", () => ($("#tags-saved").textContent = ""));
  session.on(page, "track", show);
}
