// /library/activity

import { gigHref } from "../gigs/editing.js";
import { badge, button, h, icon } from "../lib/dom.js";
import { timeOfDay } from "../lib/format.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { undo } from "../lib/undo.js";

/** @typedef {ItemOf<"/api/activity">} Entry */

/** @param {Entry} entry */
function dayOf({ at }) {
  const date = new Date(at);
  const [today, yesterday] = [new Date(), new Date()];
  yesterday.setDate(today.getDate() - 1);
  const names = { [today.toDateString()]: "Today", [yesterday.toDateString()]: "Yesterday" };
  return names[date.toDateString()] ?? date.toLocaleDateString(undefined, { dateStyle: "full" });
}

/** @param {Entry} entry */
function line({ id, at, summary, undoable, undone, undoes, crates, track_id, crate_id, gigs, gig_id }) {
  const href =
    (gig_id && gigHref(gig_id)) ??
    (crate_id ? `/library/crates/${crate_id}` : track_id && `/library/tracks/${track_id}`);
  const label = undoes ? "Redo" : "Undo";
  return h(
    undone ? "li.action.undone" : "li.action",
    {},
    h("time.muted", { datetime: at }, timeOfDay(at)),
    icon(undoes ? "undo" : crates ? "crate" : gigs ? "calendar" : "note"),
    h(href ? "a.grow.wraps" : "span.grow.wraps", { href, dir: "auto" }, summary),
    undone
      ? badge("Undone")
      : undoable &&
          button(label, () => undo(id, { isRedo: Boolean(undoes) }), "", { "aria-label": `${label}: ${summary}` }),
  );
}

/** @param {Page} page */
export function mount(page) {
  const entries = new PagedList(page.$("#activity"), "/api/activity", {
    page,
    row: line,
    heading: dayOf,
    whenEmpty: () =>
      empty(
        "Nothing has been done yet",
        "Every edit, review, crate change, import and removal appears here, and can be undone.",
      ),
  });
  return entries.show();
}
