// /library/gigs

import { editGig, gigHref, whenPlayed } from "../gigs/editing.js";
import { h, iconButton } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";

/** @param {Api["GigItem"]} gig */
const line = (gig) =>
  h(
    "li.gig",
    {},
    h("span.when.muted", {}, whenPlayed(gig)),
    h(
      "span.grow.wraps",
      {},
      h("a", { href: gigHref(gig.id), dir: "auto" }, gig.name),
      gig.venue && h("span.muted", { dir: "auto" }, ` at ${gig.venue}`),
    ),
    h("span.muted", {}, count(gig.tracks, "track")),
    iconButton("edit", `Edit ${gig.name}`, () => editGig(gig)),
  );

/** @param {Page} page */
export function mount(page) {
  const { track_id } = page.query;
  const gigs = new PagedList(page.$("#gigs"), "/api/gigs", {
    page,
    row: line,
    heading: ({ played_on, found_on }) => (played_on ?? found_on)?.slice(0, 4) ?? "No date",
    whenEmpty: () =>
      track_id
        ? empty("No gig has this track", "Its count comes from another program, whose history has not been imported.")
        : empty(
            "No gigs yet",
            "Import a stick or a DJ program's library, and its history appears here. Or mark a crate as played.",
            h("a.button", { href: "/library/transfer#move-in" }, "Import"),
          ),
  });
  return gigs.show({ track_id });
}
