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

/**
 * Two Camelot codes mix if they are the same, relatives, or a fifth apart. A semitone or a tone up is a lift.
 * @param {string} one @param {string} other
 */
export function keyMove(one, other) {
  const hours = (parseInt(other, 10) - parseInt(one, 10) + 12) % 12;
  const isSameMode = one.at(-1) === other.at(-1);
  if (hours === 0 || (isSameMode && [1, 11].includes(hours))) return "mix";
  return isSameMode && [2, 7].includes(hours) ? "lift" : "clash";
}
