// A page's one search field, kept in the URL as `q`.

import { withQuery } from "./api.js";
import { commands } from "./commands.js";
import { $ } from "./dom.js";

export function onSearch(search) {
  const input = $("input[name=q]");
  input.value = new URLSearchParams(location.search).get("q") ?? "";
  input.addEventListener("input", () => {
    history.replaceState(null, "", withQuery(location.pathname, { q: input.value }));
    search(input.value);
  });
  commands({ search: { keys: ["/"], label: "Search", run: () => input.select() } });
  search(input.value);
}
