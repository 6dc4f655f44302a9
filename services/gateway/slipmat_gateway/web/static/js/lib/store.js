// The state of a page, or of something that outlives pages, such as the player.

/** @template {object} State */
export class Store {
  /** @type {Set<(state: State) => void>} */
  #watchers = new Set();

  /** @param {State} state */
  constructor(state) {
    /** Read it freely, and change it only through `set`. */
    this.state = state;
  }

  /** Everything that watches has been drawn by the time this returns. @param {Partial<State>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    for (const watcher of this.#watchers) watcher(this.state);
  }

  /**
   * Calls `watcher` now and after every change.
   * @param {(state: State) => void} watcher
   * @param {AbortSignal} [until]
   */
  watch(watcher, until) {
    if (until?.aborted) return this;
    this.#watchers.add(watcher);
    until?.addEventListener("abort", () => this.#watchers.delete(watcher));
    watcher(this.state);
    return this;
  }
}
