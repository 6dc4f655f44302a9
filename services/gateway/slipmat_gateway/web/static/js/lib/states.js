// What stands in for a list that is loading, empty or broken.

import { Problem } from "./api.js";
import { button, fill, h } from "./dom.js";

export const loading = (text = "Loading…") => h(".state.loading", { role: "status" }, h(".spinner"), h("p", {}, text));

export const empty = (title, hint, ...actions) =>
  h(".state", {}, h("strong", {}, title), hint && h("p", {}, hint), actions);

/** Anything but a Problem is a bug, and is thrown on. */
export function failure(error, retry) {
  if (!(error instanceof Problem)) throw error;
  const heading = h("strong.bad.toned", {}, "This could not be loaded");
  return h(".state", { role: "alert" }, heading, h("p", {}, error.message), button("Try again", retry));
}

const latest = new WeakMap();

/** Fills an element with what `load` resolves to. Of overlapping loads, the last to start wins. */
export async function present(element, load, { quietly = false } = {}) {
  const attempt = Symbol();
  latest.set(element, attempt);
  if (!quietly) fill(element, loading());
  const content = await load().catch((error) => failure(error, () => present(element, load)));
  if (latest.get(element) === attempt) fill(element, content);
}
