// A list from the API that loads further pages as its end comes into view.

import { api } from "./api.js";
import { button, h } from "./dom.js";
import { draw, memo } from "./draw.js";
import { count } from "./format.js";
import { failure, loading } from "./states.js";
import { Store } from "./store.js";

const PAGE = 60;
const LARGEST_PAGE = 1000;

/**
 * @template {string} Path
 * @typedef {object} Options
 * @property {(item: ItemOf<Path>) => HTMLElement} row It is drawn again only when its item changes.
 * @property {(item: ItemOf<Path>) => unknown} [key] An item's identity, if that is not its `id`.
 * @property {(item: ItemOf<Path>) => string} [heading] Items that follow each other with the same one stand under it.
 * @property {() => Child} whenEmpty
 * @property {string} [list] The element round the rows.
 * @property {Page} [page] On a page, the list keeps itself fresh, and Back brings as many rows as were shown.
 */

/** @template {string} Path */
export class PagedList {
  #path;
  #options;
  #request = new AbortController();
  #wanted = PAGE;
  #moreInView = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && this.#showMore());
  store = new Store({
    parameters: /** @type {Query} */ ({}),
    items: /** @type {ItemOf<Path>[]} */ ([]),
    total: /** @type {number | null} */ (null),
    cursor: /** @type {string | null | undefined} */ (null),
    error: /** @type {unknown} */ (null),
  });

  /** @param {HTMLElement} container @param {Path} path @param {Options<Path>} options */
  constructor(container, path, options) {
    this.#path = path;
    this.#options = options;
    const { page } = options;
    this.#wanted = page?.remember(path, () => this.store.state.items.length) || PAGE;
    this.store.watch(() => this.#draw(container), page?.signal);
    page?.onChange(() => this.refresh());
    page?.onLeave(() => this.#moreInView.disconnect());
  }

  /** @param {Query} [parameters] */
  show(parameters = {}) {
    if (this.store.state.total !== null) this.#wanted = PAGE;
    this.store.set({ parameters, cursor: null, error: null });
    return this.refresh();
  }

  /** Loads again what is shown. */
  refresh() {
    return this.#load([], null);
  }

  #showMore() {
    const { items, cursor } = this.store.state;
    this.#wanted = items.length + PAGE;
    if (cursor) this.#load(items, cursor);
  }

  /** @param {ItemOf<Path>[]} items Those before the cursor. @param {string | null | undefined} cursor */
  async #load(items, cursor) {
    this.#request.abort();
    this.#request = new AbortController();
    const { signal } = this.#request;
    try {
      let total;
      do {
        const limit = Math.min(this.#wanted - items.length, LARGEST_PAGE);
        const page = await api.list(this.#path, { ...this.store.state.parameters, limit, cursor }, signal);
        items = [...items, ...page.items];
        ({ next_cursor: cursor, total } = page);
      } while (cursor && items.length < this.#wanted);
      this.store.set({ items, cursor, total, error: null });
    } catch (error) {
      if (!signal.aborted) this.store.set({ error });
    }
  }

  /** @param {HTMLElement} container */
  #draw(container) {
    const { items, total, cursor, error } = this.store.state;
    const {
      row,
      heading,
      whenEmpty,
      list = "ul.lines",
      key = (item) => Reflect.get(Object(item), "id"),
    } = this.#options;
    if (!container.firstElementChild?.matches(list)) container.replaceChildren(h(list), h("div"));
    const [rows, foot] = container.children;
    const headings = items.map((item) => heading?.(item));
    const lines = items.map((item, index) => [
      headings[index] !== headings[index - 1] &&
        h("li.heading", { key: headings[index] }, h("h2", {}, headings[index])),
      memo(String(key(item)), item, () => row(item)),
    ]);
    draw(rows, lines);
    if (error)
      draw(
        foot,
        failure(error, () => this.refresh()),
      );
    else if (total === null) draw(foot, loading());
    else if (cursor)
      draw(
        foot,
        h(
          ".state",
          {},
          button(`Show more of ${count(total, "item")}`, () => this.#showMore()),
        ),
      );
    else draw(foot, !items.length && whenEmpty());
    this.#moreInView.disconnect();
    if (cursor && !error) this.#moreInView.observe(foot);
  }
}
