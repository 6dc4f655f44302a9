// /library

import { crateHref, nameCrate } from "../crates/crates.js";
import { navigate } from "../lib/navigation.js";
import { write } from "../lib/writes.js";
import { selectionBar } from "../tracks/actions.js";
import { filteredTable } from "../tracks/filters.js";

/** @param {Page} page */
export function mount(page) {
  const { table, search } = filteredTable(page);
  selectionBar(page, table);

  const editedId = page.query.editing && encodeURIComponent(page.query.editing);
  if (editedId) page.$("#save-search").textContent = "Update the saved search";

  async function saveSearch() {
    const crate = await (editedId
      ? write.patch(`/api/crates/${editedId}`, { search: search() }, { notice: ({ name }) => `Updated “${name}”.` })
      : nameCrate({ kind: "search", search: search() }));
    if (crate && !page.signal.aborted) await navigate(crateHref(crate));
  }
  page.commands({ saveSearch: { once: true, run: saveSearch } });
}
