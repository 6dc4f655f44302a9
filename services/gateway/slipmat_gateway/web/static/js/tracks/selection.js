// The tracks chosen in a table: some, or all that match but some.

import { allItems } from "../lib/api.js";

export class Selection {
  all = false;
  #exceptions = new Set();

  /** `whole` is how the API is told of everything in the feed: `{ search }` or `{ crate_id }`. */
  constructor(feed, whole) {
    Object.assign(this, { feed, whole });
  }

  has(id) {
    return this.all !== this.#exceptions.has(id);
  }

  get size() {
    return this.all ? Math.max(this.feed.total - this.#exceptions.size, 0) : this.#exceptions.size;
  }

  set(id, selected) {
    if (selected === this.all) this.#exceptions.delete(id);
    else this.#exceptions.add(id);
  }

  setAll(selected) {
    this.all = selected;
    this.#exceptions.clear();
  }

  /** As the API takes it, or null where that needs every page. */
  get shortForm() {
    if (this.all) return this.#exceptions.size ? null : this.whole;
    const inOrder = this.feed.items.map(({ id }) => id).filter((id) => this.has(id));
    return { track_ids: [...new Set([...inOrder, ...this.#exceptions])] };
  }

  async resolve() {
    if (this.shortForm) return this.shortForm;
    const tracks = await allItems(this.feed.path, this.feed.parameters);
    return { track_ids: tracks.map(({ id }) => id).filter((id) => this.has(id)) };
  }
}
