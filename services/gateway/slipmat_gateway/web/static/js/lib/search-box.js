// A page's one search field, kept in the address as `q`.

/** Calls `search` now and after every change. @param {Page} page @param {(words: string) => unknown} search */
export function onSearch(page, search) {
  const input = page.$("input[name=q]");
  input.value ||= page.query.q ?? "";
  input.addEventListener("input", () => {
    page.setQuery({ q: input.value }, { replace: true });
    search(input.value);
  });
  page.commands({ search: { keys: ["/"], label: "Search", run: () => input.select() } });
  return search(input.value);
}
