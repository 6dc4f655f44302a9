// A field's text before and after, with the stretch that differs marked.

import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";

/** @typedef {{ field: string, before: string, after: string }} Change */

/** @type {Record<string, string>} */
const LABELS = { bpm: "BPM", art: "Cover art" };

/** How many letters two texts share at their start. @param {string[]} one @param {string[]} other */
function shared(one, other) {
  const first = one.findIndex((letter, at) => letter !== other[at]);
  return first < 0 ? one.length : first;
}

/** @param {Change} change */
function cells({ field, before, after }) {
  const [old, fixed] = [[...before], [...after]];
  const start = shared(old, fixed);
  const end = shared(old.slice(start).reverse(), fixed.slice(start).reverse());
  /** @param {string[]} letters @param {string} mark */
  function marked(letters, mark) {
    if (!letters.length) return h("em.muted", {}, "blank");
    const middle = letters.slice(start, letters.length - end).join("");
    return [
      letters.slice(0, start).join(""),
      middle && h(mark, {}, middle),
      letters.slice(letters.length - end).join(""),
    ];
  }
  return [
    h("span.muted", {}, LABELS[field] ?? sentence(field)),
    h("span.before", { dir: "auto" }, marked(old, "del.bad")),
    h("span.after", { dir: "auto" }, marked(fixed, "ins.good")),
  ];
}

/** @param {readonly Change[]} changes */
export const changeGrid = (changes) => h(".changes", {}, changes.map(cells));
