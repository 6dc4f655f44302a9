// The tracks that a query has loaded so far, a page at a time.

import { api } from "../lib/api.js";

const PAGE = 100;

export class Feed {
  items = [];
  total = null;
  #cursors = [null];
  #firstFreshPage = 0;
  #stop = new AbortController();

  constructor(path, parameters) {
    Object.assign(this, { path, parameters });
  }

  /** Everything is loaded again when it is next looked at. */
  expire() {
    this.#firstFreshPage = Infinity;
  }

  abort() {
    this.#stop.abort();
  }

  lacks(first, last) {
    const hasMore = this.items.length <= last && this.#cursors.at(-1);
    return this.total === null || first < this.#firstFreshPage * PAGE || Boolean(hasMore);
  }

  /** Loads rows `first` to `last`. Fresh pages may end elsewhere than stale ones did, so all that follow are dropped. */
  async load(first, last) {
    const lastKnown = Math.max(Math.ceil(this.items.length / PAGE) - 1, 0);
    const isStale = first < this.#firstFreshPage * PAGE;
    const start = isStale ? Math.min(Math.floor(first / PAGE), lastKnown) : this.#cursors.length - 1;
    if (isStale) this.#firstFreshPage = start;
    const [items, cursors] = [this.items.slice(0, start * PAGE), this.#cursors.slice(0, start + 1)];
    let page;
    do {
      page = await api.get(this.path, { ...this.parameters, limit: PAGE, cursor: cursors.at(-1) }, this.#stop.signal);
      items.push(...page.items);
      cursors.push(page.next_cursor);
    } while (page.next_cursor && items.length <= last);
    [this.items, this.#cursors, this.total] = [items, cursors, page.total];
  }
}
