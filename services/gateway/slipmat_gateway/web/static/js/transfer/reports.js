// The parts of a transfer's report.

import { badge, button, h } from "../lib/dom.js";
import { number, sentence } from "../lib/format.js";

const LINES_AT_ONCE = 200;
/** From the worst verdict to the best. @type {Record<string, string>} */
const TONES = { fails: "bad", unknown: "warn", plays: "good" };

/**
 * A list that grows on request, since a report can have tens of thousands of lines.
 * @template Item
 * @param {string} label
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} line
 */
export function lines(label, items, line) {
  const list = h("ul.lines.bounded", { tabindex: 0, "aria-label": label });
  const more = h("li", {}, button("Show more", extend));
  let shown = 0;
  function extend() {
    more.remove();
    list.append(...items.slice(shown, shown + LINES_AT_ONCE).map(line));
    shown += LINES_AT_ONCE;
    if (shown < items.length) list.append(more);
  }
  extend();
  return list;
}

/**
 * A list under a heading that folds it. An empty one shows nothing.
 * @template Item
 * @param {string} title
 * @param {Item[] | undefined} items
 * @param {(item: Item) => HTMLElement} line
 */
export function section(title, items, line, { open = false } = {}) {
  if (!items?.length) return null;
  return h("details", { open }, h("summary", {}, `${title}: ${number(items.length)}`), lines(title, items, line));
}

/** @param {Api["Remark"]} remark */
export const remarkLine = ({ location, reason }) =>
  h("li", {}, h("code.grow", {}, location), h("span.detail", {}, reason));

/** @param {Api["TrackReadiness"]} track */
export function trackLine({ track_id: id, name, verdict, findings }) {
  /** @param {Api["Finding"]} finding */
  const finding = ({ verdict, reason, fix }) =>
    h(`span.detail.${verdict === "plays" ? "" : TONES[verdict]}`, {}, reason, " ", h("span.muted", {}, fix));
  const link = h("a.grow.wraps", { href: `/library/tracks/${id}`, dir: "auto" }, name);
  return h("li", {}, link, badge(sentence(verdict), TONES[verdict]), findings.map(finding));
}

/** @param {Api["Readiness"]} readiness */
export function describeReadiness({ summary, tracks }) {
  const verdicts = Object.keys(TONES);
  /** @param {Api["TrackReadiness"]} track */
  const rank = ({ verdict, findings }) => 2 * verdicts.indexOf(verdict) + Number(!findings.length);
  const tally = verdicts
    .filter((verdict) => summary.counts[verdict])
    .map((verdict) => badge(`${sentence(verdict)}: ${number(summary.counts[verdict])}`, TONES[verdict]));
  const warnings = summary.warnings > 0 && badge(`With warnings: ${number(summary.warnings)}`);
  const worstFirst = tracks.toSorted((a, b) => rank(a) - rank(b));
  return [
    h(`p.note.${TONES[summary.verdict]}`, {}, h("strong", {}, summary.reason), " ", summary.fix),
    h(".row", {}, tally, warnings, h("span.muted", {}, summary.players.join(", "))),
    lines("Tracks", worstFirst, trackLine),
  ];
}

/** The lines of a field that takes one `OLD=NEW` on each. @param {string} text */
export const pathMaps = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
