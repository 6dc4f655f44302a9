// The dialogs that record a gig and correct one.

import { ask } from "../lib/dialog.js";
import { field, h } from "../lib/dom.js";
import { count, day } from "../lib/format.js";
import { write } from "../lib/writes.js";

/** @param {string} id */
export const gigHref = (id) => `/library/gigs/${id}`;

/** A date without a time would be read as midnight in UTC, which is the day before in the Americas. @param {string} date */
export const calendarDay = (date) => day(`${date}T12:00`);

/** A stick has no clock, so all that is known of its gig may be when it was read. @param {Api["GigItem"]} gig */
export function whenPlayed({ played_on, found_on }) {
  if (played_on) return calendarDay(played_on);
  return found_on ? `By ${calendarDay(found_on)}` : "No date";
}

function today() {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** @param {{ name: string, venue?: string | null, played_on: string | null }} gig */
const fields = ({ name, venue, played_on }) => [
  field("Name", h("input", { name: "name", value: name, required: true, maxlength: 200, dir: "auto" })),
  h(
    ".fields.pair",
    {},
    field("Venue", h("input", { name: "venue", value: venue, maxlength: 200, dir: "auto", autofocus: true })),
    field("Date", h("input", { name: "played_on", type: "date", value: played_on, max: "9999-12-31" })),
  ),
];

/** @param {{ id: string, name: string }} crate */
export const markPlayed = ({ id, name }) =>
  ask({
    title: "Mark this crate as played",
    body: fields({ name, played_on: today() }),
    action: "Mark as played",
    submit: ({ name, venue, played_on }) =>
      write.post(
        "/api/gigs",
        { crate_id: id, name, venue, played_on: played_on || today() },
        { notice: (gig) => ({ text: `${count(gig.tracks, "track")} played.`, link: ["Tracklist", gigHref(gig.id)] }) },
      ),
  });

/** Only what was changed is sent, so that another tab's edit stays. @param {Api["GigItem"]} gig */
export const editGig = (gig) =>
  ask({
    title: "Edit this gig",
    body: fields(gig),
    action: "Save",
    submit({ name, venue, played_on }) {
      const edit = {
        ...(name !== gig.name && { name }),
        ...(venue !== (gig.venue ?? "") && { venue }),
        ...(played_on !== (gig.played_on ?? "") && { played_on: played_on || null }),
      };
      return write.patch(`/api/gigs/${gig.id}`, edit, { notice: "Saved the gig." });
    },
  });
