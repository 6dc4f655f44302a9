// What a page's script is handed. Everything that it sets up through this ends when the page is left.

import { withQuery } from "./api.js";
import { commands } from "./commands.js";
import { $, $$ } from "./dom.js";
import { onChange } from "./live.js";
import { Store } from "./store.js";

/** @typedef {{ title: string, text: string, action: string }} Question */

export class Page {
  #leaving = new AbortController();
  /** @type {Map<string, () => unknown>} */
  #remembered = new Map();
  #recalled;
  #setAddress;
  /** @type {(() => Question | null | false)[]} */
  guards = [];
  /** Aborts when the page is left. */
  signal = this.#leaving.signal;

  /**
   * @param {HTMLElement} root
   * @param {Record<string, unknown>} recalled What `memories` gave when this step of the history was last left.
   * @param {(address: string, replace: boolean) => void} setAddress
   */
  constructor(root, recalled, setAddress) {
    this.root = root;
    this.#recalled = recalled;
    this.#setAddress = setAddress;
  }

  /** @template {string} Selector @param {Selector} selector */
  $(selector) {
    return $(selector, this.root);
  }

  /** @template {string} Selector @param {Selector} selector */
  $$(selector) {
    return $$(selector, this.root);
  }

  /**
   * The page's state, and what draws it.
   * @template {object} State
   * @param {State} state
   * @param {(state: State) => void} show
   */
  store(state, show) {
    return new Store(state).watch(show, this.signal);
  }

  /** Listens to something that outlives the page. @param {EventTarget} target @param {string} type @param {(event: Event) => unknown} listener */
  on(target, type, listener) {
    target.addEventListener(type, listener, { signal: this.signal });
  }

  /** @param {Element} element @param {() => void} listener */
  onResize(element, listener) {
    const observer = new ResizeObserver(listener);
    observer.observe(element);
    this.onLeave(() => observer.disconnect());
  }

  /** @param {() => unknown} listener */
  onLeave(listener) {
    this.signal.addEventListener("abort", listener);
  }

  /**
   * Calls `refresh` when the library may have changed: here, in another tab or on the server.
   * @param {() => unknown} refresh
   * @param {Parameters<typeof onChange>[2]} [options]
   */
  onChange(refresh, options) {
    onChange(refresh, this.signal, options);
  }

  /** @param {Record<string, import("./commands.js").Command>} table */
  commands(table) {
    commands(table, this.signal);
  }

  /** While `unsaved` gives a question, the user is asked it before the page is left. @param {() => Question | null | false} unsaved */
  guard(unsaved) {
    this.guards.push(unsaved);
  }

  /**
   * Keeps what `read` gives when the page is left. Returns what was kept, if the user has come back with Back.
   * @template Value
   * @param {string} name
   * @param {() => Value} read
   */
  remember(name, read) {
    this.#remembered.set(name, read);
    return /** @type {Value | undefined} */ (this.#recalled[name]);
  }

  memories() {
    return Object.fromEntries([...this.#remembered].map(([name, read]) => [name, read()]));
  }

  get query() {
    return Object.fromEntries(new URLSearchParams(location.search));
  }

  /** Changes some parameters of the address. An empty one is taken out. @param {Query} changes */
  setQuery(changes, { replace = false } = {}) {
    this.setAddress(withQuery(location.pathname, { ...this.query, ...changes }), { replace });
  }

  /** Changes the address, as a step for Back, while the page stays. @param {string} address */
  setAddress(address, { replace = false } = {}) {
    if (!this.signal.aborted && address !== location.pathname + location.search) this.#setAddress(address, replace);
  }

  /** @param {string} title */
  setTitle(title) {
    if (!this.signal.aborted) document.title = `${title} · Slipmat`;
  }

  leave() {
    this.#leaving.abort();
  }
}
