// The track's history, as sentences.

import { allItems } from "../lib/api.js";
import { $, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { present } from "../lib/states.js";
import { session } from "./session.js";

/** @param {Api["Moment"]} moment */
function line({ summary, at, user }) {
  const when = [user, moment(at)].filter(Boolean).join(" · ");
  return h("li", {}, h("span.wraps", { dir: "auto" }, summary), h("span.muted", {}, when));
}

/** @param {Page} page */
export function mountHistory(page) {
  let shownFor = "";
  session.on(page, "track", ({ id, editable, revision, available, path }) => {
    const wanted = JSON.stringify([id, revision, available, path]);
    if (!editable || wanted === shownFor) return;
    shownFor = wanted;
    const load = async () => h("ol.lines.history", {}, (await allItems(`/api/tracks/${id}/history`)).map(line));
    present($("#history"), load, { quietly: true });
  });
}
