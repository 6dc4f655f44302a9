// /library/albums

import { withQuery } from "../lib/api.js";
import { h, iconButton } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count } from "../lib/format.js";
import { PagedList } from "../lib/paged-list.js";
import { onSearch } from "../lib/search-box.js";
import { empty } from "../lib/states.js";
import { deleteEntries } from "../tracks/deletion.js";
import { cover } from "../tracks/parts.js";

/** @param {Api["Album"]} album */
function card({ id, title, artist, year, all_tracks, art_track_id }) {
  const href = withQuery("/library", { album_id: id, sort: "position" });
  const names = [
    h("strong.clip", { dir: "auto", title }, title),
    h("span.clip.muted", { dir: "auto" }, artist ?? "Unknown artist"),
  ];
  const remove = iconButton("trash", `Delete ${title}`, () => deleteEntries({ album_id: id }, `the album “${title}”`));
  const size = h("span.muted.grow", {}, [year, count(all_tracks, "track")].filter(Boolean).join(" · "));
  return h("li", {}, h("a", { href }, cover(art_track_id), names), h(".row", {}, size, remove));
}

/** @param {Page} page */
export function mount(page) {
  const albums = new PagedList(page.$("#albums"), "/api/albums", {
    page,
    list: "ul.albums",
    row: card,
    whenEmpty: () =>
      page.query.q ? empty("No album matches") : empty("No albums yet", "Tracks with an album tag are grouped here."),
  });
  albums.store.watch(({ total }) => draw(page.$("#total"), total !== null && count(total, "album")));
  return onSearch(page, (q) => albums.show({ q }));
}
