// Staying in step with other programs: conflicts that wait for an answer, linked sources, and exports kept current.

import { allItems, api, finish } from "../lib/api.js";
import { badge, button, h, iconButton } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count, moment, number } from "../lib/format.js";
import { announceChange } from "../lib/live.js";
import { write } from "../lib/writes.js";

const CONFLICTS_SHOWN = 100;
/** Links run by themselves, and the server's stream does not tell of that. */
const REFRESH_MS = 5000;

/** @param {string[]} ids @param {"ours" | "theirs"} keep */
function answer(ids, keep) {
  /** @param {{ changed: number }} answered */
  const notice = ({ changed }) => `${keep === "ours" ? "Kept ours" : "Took theirs"} in ${count(changed, "conflict")}.`;
  return write.post("/api/conflicts/answer", { conflict_ids: ids, keep }, { notice });
}

/** @param {Api["ConflictItem"]} conflict */
function conflictLine({ id, track_id, name, what, program }) {
  return h(
    "li",
    { key: id },
    h("a.grow.wraps", { href: `/library/tracks/${track_id}`, dir: "auto" }, name),
    button("Keep ours", () => answer([id], "ours")),
    button(`Take ${program}'s`, () => answer([id], "theirs")),
    h("span.detail", {}, `${what}.`),
  );
}

/** The buttons for many answer only what is on the screen. @param {Api["ConflictItem"][]} conflicts @param {number} total */
function describeConflicts(conflicts, total) {
  if (!total) return null;
  const ids = conflicts.map(({ id }) => id);
  const these = total > ids.length ? `these ${number(ids.length)}` : "all";
  const forAll = ids.length > 1 && [
    button(`Keep ours in ${these}`, () => answer(ids, "ours"), "quiet"),
    button(`Take theirs in ${these}`, () => answer(ids, "theirs"), "quiet"),
  ];
  const text = `${count(total, "thing was", "things were")} changed on both sides. Ours stand until you choose.`;
  return [
    h(".row", {}, h("p.note.warn.grow", {}, text), forAll),
    h("ul.lines.bounded", { key: "conflicts", tabindex: 0, "aria-label": "Conflicts" }, conflicts.map(conflictLine)),
  ];
}

/** @param {Api["LinkItem"]} link */
function linkLine({ id, kind, program, path, last_run, last_run_at }) {
  const isImport = kind === "import";
  const run = async () => finish(await write.post(`/api/links/${id}/run`)).finally(announceChange);
  const remove = () => write.delete(`/api/links/${id}`, undefined, { notice: `${path} is no longer linked.` });
  const when = last_run_at && last_run?.status !== "running" ? moment(last_run_at) : "running";
  return h(
    "li",
    { key: id },
    badge(isImport ? "Read when it changes" : "Kept current", last_run?.status === "failed" ? "bad" : "good"),
    h("span.grow", {}, h("strong", {}, program), " ", h("span.muted", {}, when)),
    button(isImport ? "Read now" : "Write now", run, "quiet"),
    iconButton("close", `Unlink ${path}`, remove),
    h("code.detail", {}, path),
    last_run?.status === "failed" && h("span.detail.bad", {}, last_run.detail),
  );
}

/** @param {Page} page */
export function mountInStep(page) {
  let timer = 0;
  async function refresh() {
    clearTimeout(timer);
    const [conflicts, links] = await Promise.all([
      api.list("/api/conflicts", { limit: CONFLICTS_SHOWN }),
      allItems("/api/links"),
    ]);
    if (page.signal.aborted) return;
    const linked = links.length > 0 && h("ul.lines", { key: "links", "aria-label": "Links" }, links.map(linkLine));
    draw(page.$("#in-step-lists"), describeConflicts(conflicts.items, conflicts.total), linked);
    page.$("#in-step").hidden = !conflicts.total && !links.length;
    clearTimeout(timer);
    if (links.length) timer = setTimeout(() => refresh().catch(() => {}), REFRESH_MS);
  }
  page.onChange(refresh);
  page.onLeave(() => clearTimeout(timer));
  return refresh();
}
