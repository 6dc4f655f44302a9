// The latest exports or imports, so that one's progress or report is found again after leaving the page.

import { api } from "../lib/api.js";
import { $, button, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { moment, sentence } from "../lib/format.js";

const LISTED = 5;

/**
 * @typedef {object} Recent
 * @property {"export" | "import"} kind
 * @property {(item: Api["TransferItem"]) => { what: string, place?: string | null, link?: Child }} describe One that has a result.
 * @property {(id: string) => void} show
 */

/** @param {Api["TransferItem"]} item @param {Recent} recent */
function recentLine(item, { describe, show }) {
  const { id, at, status, result, detail, has_report } = item;
  const { what, place, link } = result ? describe(item) : { what: sentence(status) };
  return h(
    "li",
    { key: id },
    h("span.grow.wraps", {}, what, " ", h("span.muted", {}, moment(at))),
    link,
    (has_report || status === "running") && button("Show", () => show(id), "quiet"),
    (detail || place) && h(`span.detail.${detail ? "bad" : ""}`, {}, detail ?? place),
  );
}

/** One that is still running is shown at once. @param {Page} page @param {Recent} recent */
export async function mountRecent(page, recent) {
  const element = page.$(`#recent-${recent.kind}s`);

  async function list() {
    const { items } = await api.list("/api/transfers", { kind: recent.kind, limit: LISTED });
    draw(
      $("ul", element),
      items.map((item) => recentLine(item, recent)),
    );
    element.hidden = !items.length;
    return items;
  }

  page.onChange(list);
  const running = (await list()).findLast(({ status }) => status === "running");
  if (running) recent.show(running.id);
}
