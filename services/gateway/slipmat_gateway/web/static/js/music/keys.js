// Keys. The server lists them, with every way to type each, in templates/keys.html.

import { $$, h } from "../lib/dom.js";

export const allKeys = () =>
  $$("#keys option").map(({ value, label, dataset }) => ({
    camelot: value,
    key: label,
    spellings: dataset.spellings?.split(" ") ?? [],
  }));

/** @param {string} text */
export function findKey(text) {
  const typed = text.toLowerCase().replaceAll(" ", "");
  return allKeys().find(({ spellings }) => spellings.includes(typed));
}

/** @param {{ camelot?: string | null, key?: string | null }} track */
export function keyChip({ camelot, key }) {
  if (!camelot) return null;
  return h(
    camelot.endsWith("A") ? "span.key.minor" : "span.key",
    { "--hour": parseInt(camelot, 10), title: key },
    camelot,
  );
}

/** Two Camelot codes mix if they are the same, relatives, or a fifth apart. @param {string} one @param {string} other */
export function keysMix(one, other) {
  const hours = Math.abs(parseInt(one, 10) - parseInt(other, 10));
  return hours === 0 || ([1, 11].includes(hours) && one.at(-1) === other.at(-1));
}
