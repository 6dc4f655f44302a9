// The filter controls and the search box edit one query. This reads the controls' values from it, and writes them back.
// The server has the grammar. Here it is enough to find the terms that stand outside all brackets.

import { findKey } from "../music/keys.js";

/** @typedef {Record<string, string>} Values By the controls' names, which are also the API's filters. */

/**
 * @typedef {object} Filter A group of controls, and the one term that stands for them.
 * @property {string[]} names
 * @property {(term: string) => Values | null} read Null for a term that these controls cannot show.
 * @property {(values: Values) => string} write
 */

const QUOTED = '["“„](?:[^"“”]|"")*["“”]';
const TOKEN = new RegExp(`(?:-?[a-z_]+[:=<>~]|-)?${QUOTED}|[()]|[^\\s()]+`, "gi");
const NUMBER = "\\d+(?:\\.\\d+)?";

/** @param {string} value */
const written = (value) => (/^[^\s()"“”„]+$/.test(value) ? value : `"${value.replace(/["“”]/g, '""')}"`);
/** @param {string} value */
const unquoted = (value) => (new RegExp(`^${QUOTED}$`).test(value) ? value.slice(1, -1).replaceAll('""', '"') : value);

/** @param {string} name @param {string} [loosely] The tick box that the operator `~` stands for. @returns {Filter} */
function range(name, loosely = "") {
  const [low, high] = [`${name}_min`, `${name}_max`];
  const between = new RegExp(`^${name}:?([:~])(${NUMBER})?\\.\\.(${NUMBER})?$`, "i");
  const beyond = new RegExp(`^${name}:?([<>])=(${NUMBER})$`, "i");
  return {
    names: [low, high, loosely].filter(Boolean),
    read(term) {
      const [, side, bound] = beyond.exec(term) ?? [];
      if (side) return { [side === ">" ? low : high]: bound };
      const [, operator, from = "", to = ""] = between.exec(term) ?? [];
      return operator ? { [low]: from, [high]: to, [loosely]: operator === "~" ? "true" : "" } : null;
    },
    write(values) {
      const [from, to] = [values[low], values[high]].map((bound) => (bound ? Math.max(Number(bound), 0) : ""));
      return from === "" && to === "" ? "" : `${name}${values[loosely] === "true" ? "~" : ":"}${from}..${to}`;
    },
  };
}

/** @param {string} name @param {Record<string, string>} words What the query calls each value. @returns {Filter} */
const choice = (name, words) => ({
  names: [name],
  read(term) {
    const value = Object.keys(words).find((value) => term.toLowerCase() === `${name}:${words[value]}`);
    return value ? { [name]: value } : null;
  },
  write: (values) => (values[name] ? `${name}:${words[values[name]] ?? written(values[name])}` : ""),
});

/** A whole value of a text field. @param {string} name @param {string} field @returns {Filter} */
const whole = (name, field = name) => ({
  names: [name],
  read: (term) => (term.startsWith(`${field}=`) ? { [name]: unquoted(term.slice(field.length + 1)) } : null),
  write: (values) => (values[name] ? `${field}=${written(values[name])}` : ""),
});

const YES_OR_NO = { true: "yes", false: "no" };

/** @type {Filter[]} */
const FILTERS = [
  range("bpm", "half_double"),
  range("energy"),
  {
    names: ["key", "compatible"],
    read(term) {
      const [, operator, value = ""] = /^key:?([:=~])(.+)$/i.exec(term) ?? [];
      return findKey(unquoted(value)) ? { key: unquoted(value), compatible: operator === "~" ? "true" : "" } : null;
    },
    write: ({ key, compatible }) => (key ? `key${compatible === "true" ? "~" : ":"}${written(key.trim())}` : ""),
  },
  whole("genre"),
  whole("artist"),
  whole("label", "tag"),
  choice("vocals", YES_OR_NO),
  choice("outdated", YES_OR_NO),
  choice("offered", YES_OR_NO),
  choice("available", YES_OR_NO),
  choice("kind", { track: "track", sample: "sample" }),
  choice("review", { needs_review: "needs_review", unreviewed: "unreviewed", reviewed: "reviewed" }),
];

/** The API's filters that a query can stand for. */
export const IN_QUERY = FILTERS.flatMap(({ names }) => names);

/** The terms that every match must meet, with their places. Null if an OR leaves none. @param {string} query */
function outerTerms(query) {
  const terms = [];
  let depth = 0;
  for (const { 0: text, index } of query.matchAll(TOKEN)) {
    if (text === "(") depth += 1;
    else if (text === ")") depth = Math.max(depth - 1, 0);
    else if (!depth) terms.push({ text, start: index, end: index + text.length });
  }
  return terms.some(({ text }) => text === "OR") ? null : terms;
}

/** What the controls should show for a query. @param {string} query @returns {Values} */
export function readFilters(query) {
  const terms = outerTerms(query) ?? [];
  return Object.assign({}, ...FILTERS.map(({ read }) => terms.map(({ text }) => read(text)).find(Boolean)));
}

/**
 * The query with the terms of the named controls replaced, added or taken out.
 * @param {string} query
 * @param {Values} values Of all the controls.
 * @param {string[]} changed
 */
export function writeFilters(query, values, changed) {
  for (const filter of FILTERS.filter(({ names }) => names.some((name) => changed.includes(name)))) {
    const [terms, term] = [outerTerms(query), filter.write(values)];
    const old = terms?.find(({ text }) => filter.read(text));
    if (!old && !term) continue;
    const parts = old ? [query.slice(0, old.start), term, query.slice(old.end)] : [terms ? query : `(${query})`, term];
    query = parts
      .map((part) => part.trim())
      .filter(Boolean)
      .join(" ");
  }
  return query;
}

/** One query for the `q` and the other filters of an address, as links and older saved searches have them. @param {Values} filters */
export function asQuery(filters) {
  const [query, terms] = [filters.q ?? "", FILTERS.map(({ write }) => write(filters)).filter(Boolean)];
  return terms.length ? [outerTerms(query) ? query.trim() : `(${query})`, ...terms].join(" ").trim() : query;
}
