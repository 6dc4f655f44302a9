// /library/tidy

import { mountCleanUp } from "../tidy/clean-up.js";
import { setCoverArt } from "../tidy/cover-art.js";
import { mountRules } from "../tidy/rules.js";
import { writeTags } from "../tidy/write-tags.js";
import { chooseSet } from "../transfer/set-choice.js";

/** @param {Page} page */
export async function mount(page) {
  const select = page.$("select#tidy-set");
  const chosen = await chooseSet(page, select);
  if (page.signal.aborted) return;
  const selection = () => /** @type {import("../lib/handover.js").Handed} */ (select.value ? chosen() : { search: "" });
  function name() {
    const label = select.selectedOptions[0].label.trim();
    return selection().crate_id ? `“${label}”` : label[0].toLowerCase() + label.slice(1);
  }
  const preview = mountCleanUp(page, selection);
  select.addEventListener("change", preview);
  page.commands({
    setArt: { run: () => setCoverArt(selection(), name()) },
    writeTags: { run: () => writeTags(selection(), name()) },
  });
  await Promise.all([preview(), mountRules(page)]);
}
