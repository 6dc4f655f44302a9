// The parts of a transfer's report.

import { badge, button, h } from "../lib/dom.js";
import { count, number, sentence } from "../lib/format.js";

const LINES_AT_ONCE = 200;
/** From the worst verdict to the best. @type {Record<string, string>} */
const TONES = { fails: "bad", unknown: "warn", plays: "good" };
const HEADINGS = { needed: "Needs you", none: "An export mends these by itself", advised: "Warnings" };

/** @typedef {Map<string, Api["TrackReadiness"]>} Tracks */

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

/** One kind of finding, which opens to its tracks. @param {Api["FindingGroup"]} group @param {Tracks} tracks */
function groupSection({ action, code, reason, fix, track_ids }, tracks) {
  /** @param {string} id */
  function line(id) {
    const own = tracks.get(id)?.findings.find((finding) => finding.code === code)?.reason;
    const link = h("a.grow.wraps", { href: `/library/tracks/${id}`, dir: "auto" }, tracks.get(id)?.name);
    return h("li", {}, link, own !== reason && h("span.detail", {}, own));
  }
  const title = [h("strong", {}, count(track_ids.length, "track")), `: ${reason} `, h("span.muted", {}, fix)];
  return h("details", { open: action === "needed" }, h("summary", {}, title), lines(reason, track_ids, line));
}

/** @param {Api["Readiness"]} readiness */
export function describeReadiness({ summary, tracks, groups = [], drive = [] }) {
  const byId = new Map(tracks.map((track) => [track.track_id, track]));
  const tally = Object.keys(TONES)
    .filter((verdict) => summary.counts[verdict])
    .map((verdict) => badge(`${sentence(verdict)}: ${number(summary.counts[verdict])}`, TONES[verdict]));
  const warnings = summary.warnings > 0 && badge(`With warnings: ${number(summary.warnings)}`);
  const isMended = summary.mended && !summary.needs_you && !drive.some(({ verdict }) => verdict !== "plays");
  const parts = Object.entries(HEADINGS).map(([action, heading]) => {
    const sections = groups.filter((group) => group.action === action).map((group) => groupSection(group, byId));
    return sections.length > 0 && h("section.stack", { "aria-label": heading }, h("h3", {}, heading), sections);
  });
  return [
    isMended
      ? h("p.note.good", {}, h("strong", {}, "Every track will play once it is exported."))
      : h(`p.note.${TONES[summary.verdict]}`, {}, h("strong", {}, summary.reason), " ", summary.fix),
    drive
      .filter(({ reason }) => reason !== summary.reason)
      .map(({ verdict, reason, fix }) => h(`p.note.${verdict === "fails" ? "bad" : "warn"}`, {}, `${reason} ${fix}`)),
    h(".row", {}, tally, warnings, h("span.muted", {}, summary.players.join(", "))),
    parts,
  ];
}

/** The lines of a field that takes one `OLD=NEW` on each. @param {string} text */
export const pathMaps = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
