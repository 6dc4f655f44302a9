// What stands in for a list that is loading, empty or broken.

import { Problem } from "./api.js";
import { button, h } from "./dom.js";
import { draw } from "./draw.js";

export const loading = (text = "Loading…") =>
  h(".state.loading", { key: "loading", role: "status" }, h(".spinner"), h("p", {}, text));

/** @param {string} title @param {Child} [hint] @param {Child[]} actions */
export const empty = (title, hint, ...actions) =>
  h(".state", {}, h("strong", {}, title), hint && h("p", {}, hint), actions);

/** Anything but a Problem is a bug, and is thrown on. @param {unknown} error @param {() => unknown} retry */
export function failure(error, retry) {
  if (!(error instanceof Problem)) throw error;
  const heading = h("strong.bad.toned", {}, "This could not be loaded");
  return h(".state", { key: "failure", role: "alert" }, heading, h("p", {}, error.message), button("Try again", retry));
}

/** @type {WeakMap<Element, symbol>} */
const latest = new WeakMap();

/**
 * Draws what `load` resolves to. Of overlapping loads, the last to start wins.
 * @param {Element} element
 * @param {() => Promise<Child>} load
 */
export async function present(element, load, { quietly = false } = {}) {
  const attempt = Symbol();
  latest.set(element, attempt);
  if (!quietly) draw(element, loading());
  const content = await load().catch((error) => failure(error, () => present(element, load)));
  if (latest.get(element) === attempt) draw(element, content);
}
