// A list from the API that loads further pages as its end comes into view.

import { api } from "./api.js";
import { arrange, button, fill, h } from "./dom.js";
import { count } from "./format.js";
import { failure, loading } from "./states.js";

const PAGE = 60;

export class PagedList {
  #rows = new Map();
  #items = [];
  #cursor = null;
  #request = null;

  /** `row(item)` and `whenEmpty()` give elements; `onLoad(total)` hears of each answer. */
  constructor(container, { list = h("ul.lines"), row, whenEmpty, onLoad }) {
    Object.assign(this, { list, row, whenEmpty, onLoad, foot: h("div") });
    fill(container, list, this.foot);
    this.watcher = new IntersectionObserver(([{ isIntersecting, target }]) => isIntersecting && target.click());
  }

  show(path, parameters) {
    Object.assign(this, { path, parameters });
    fill(this.list);
    fill(this.foot, loading());
    this.#items = [];
    return this.#load(0, PAGE);
  }

  /** Loads again what is shown. Rows that have not changed stay as they are. */
  async refresh() {
    if (this.path) await this.#load(0, Math.max(this.#items.length, PAGE));
  }

  async #load(from, until) {
    this.#request?.abort();
    const { signal } = (this.#request = new AbortController());
    const items = this.#items.slice(0, from);
    let page = { next_cursor: from ? this.#cursor : null };
    try {
      do {
        const limit = Math.min(until - items.length, 1000);
        page = await api.get(this.path, { ...this.parameters, limit, cursor: page.next_cursor }, signal);
        items.push(...page.items);
      } while (page.next_cursor && items.length < until);
    } catch (error) {
      if (!signal.aborted)
        fill(
          this.foot,
          failure(error, () => this.#load(from, until)),
        );
      return;
    }
    [this.#items, this.#cursor] = [items, page.next_cursor];
    this.#draw(page.total);
  }

  #draw(total) {
    const keyed = this.#items.map((item) => [JSON.stringify(item), item]);
    this.#rows = new Map(keyed.map(([key, item]) => [key, this.#rows.get(key) ?? this.row(item)]));
    arrange(this.list, [...this.#rows.values()]);
    const shown = this.#items.length;
    const more = this.#cursor && button(`Show more of ${count(total, "item")}`, () => this.#load(shown, shown + PAGE));
    fill(this.foot, more && h(".state", {}, more), !shown && this.whenEmpty());
    this.watcher.disconnect();
    if (more) this.watcher.observe(more);
    this.onLoad?.(total);
  }
}
