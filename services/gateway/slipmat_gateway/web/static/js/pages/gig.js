// /library/gigs/{id}

import { editGig, whenPlayed } from "../gigs/editing.js";
import { api, Problem, request, withQuery } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { badge, button, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { clock, count, tempo } from "../lib/format.js";
import { navigate } from "../lib/navigation.js";
import { notify } from "../lib/notices.js";
import { empty } from "../lib/states.js";
import { write } from "../lib/writes.js";
import { keyChip } from "../music/keys.js";
import { trackHref } from "../tracks/parts.js";

/** @param {string} gigId @param {Api["PlayItem"]} play */
function line(gigId, play) {
  const { id, number, track_id, offset_seconds } = play;
  const name = [play.artist, play.title].filter(Boolean).join(" - ");
  const label = number ? "Leave out" : "Put back";
  const notice = `${number ? "Left out" : "Put back"} “${play.title}”.`;
  const toggle = () => write.patch(`/api/gigs/${gigId}`, number ? { leave_out: [id] } : { put_back: [id] }, { notice });
  return h(
    number ? "li.play" : "li.play.left-out",
    { key: id },
    h("span.place.muted", {}, number),
    h(
      "span.grow.wraps",
      {},
      h(track_id ? "a" : "span", { href: track_id && trackHref(track_id), dir: "auto" }, name),
      !track_id && [" ", badge("Not in the library")],
    ),
    h("span.figure.muted.wide-only", {}, offset_seconds !== null && clock(offset_seconds)),
    h("span.figure.wide-only", {}, tempo(play.bpm)),
    h("span.figure.wide-only", {}, keyChip(play)),
    button(label, toggle, "quiet", { "aria-label": `${label}: ${name}` }),
  );
}

/** A page that is served over plain HTTP has no clipboard, so the text is also there to select. @param {string} address @param {boolean} hasTimes */
function showTracklist(address, hasTimes) {
  let reload = () => {};
  const times = h("input", { type: "checkbox", name: "times", value: "true", onchange: () => reload() });
  return ask({
    title: "Tracklist",
    wide: true,
    body: hasTimes && h("label.check", {}, times, "With each track's time in the set"),
    load: async ({ times }) => (await request(withQuery(`${address}/tracklist`, { times }))).text(),
    opened(dialog) {
      reload = dialog.reload;
    },
    view: ({ shown }) => ({
      body: h("pre.tracklist.bounded", { tabindex: 0, role: "region", "aria-label": "Text to copy" }, shown),
      action: navigator.clipboard && "Copy",
    }),
    async submit(_, { shown }) {
      await navigator.clipboard.writeText(shown).catch(() => {
        throw new Problem({ detail: "The browser did not allow it. Select the text, and copy it yourself." });
      });
      notify("Copied the tracklist.");
    },
  });
}

/** @param {Page} page */
export function mount(page) {
  const { id } = page.$("#gig").dataset;
  const address = `/api/gigs/${id}`;
  const store = page.store({ gig: /** @type {Api["GigDetail"] | null | undefined} */ (undefined) }, ({ gig }) => {
    if (gig === null) draw(page.$("#plays"), empty("This gig has been removed", "Activity can bring it back."));
    if (!gig) return;
    draw(page.$("h1"), gig.name);
    page.setTitle(gig.name);
    draw(page.$("#about"), [whenPlayed(gig), gig.venue, count(gig.tracks, "track")].filter(Boolean).join(" · "));
    const lines = gig.plays.map((play) => line(gig.id, play));
    draw(page.$("#plays"), h("ul.lines", {}, lines));
  });
  const load = async () =>
    store.set({
      gig: await api.get(`/api/gigs/${id}`).catch((error) => {
        if (error instanceof Problem && error.status === 404) return null;
        throw error;
      }),
    });
  const hasTimes = () => Boolean(store.state.gig?.plays.some((play) => play.offset_seconds));

  page.commands({
    editGig: { run: () => store.state.gig && editGig(store.state.gig) },
    tracklist: { run: () => store.state.gig && showTracklist(address, hasTimes()) },
    removeGig: {
      async run() {
        const { gig } = store.state;
        if (!gig) return;
        store.set({ gig: undefined }); // A second click then finds nothing to remove.
        await write.delete(address, undefined, { notice: `Removed “${gig.name}”.` });
        await navigate("/library/gigs", { replace: true });
      },
    },
  });
  page.onChange(load);
  return load();
}
