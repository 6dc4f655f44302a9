// /library/albums

import { withQuery } from "../lib/api.js";
import { $, h, iconButton } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { onLive } from "../lib/live.js";
import { PagedList } from "../lib/paged-list.js";
import { onSearch } from "../lib/search-box.js";
import { empty } from "../lib/states.js";
import { deleteEntries } from "../tracks/deletion.js";
import { cover } from "../tracks/parts.js";

function card({ id, title, artist, year, tracks, art_track_id }) {
  const href = withQuery("/library", { album_id: id, sort: "position" });
  const names = [
    h("strong.clip", { dir: "auto", title }, title),
    h("span.clip.muted", { dir: "auto" }, artist ?? "Unknown artist"),
  ];
  const remove = iconButton("trash", `Delete ${title}`, () => deleteEntries({ album_id: id }, `the album “${title}”`));
  const size = h("span.muted.grow", {}, [year, count(tracks, "track")].filter(Boolean).join(" · "));
  return h("li", {}, h("a", { href }, cover(art_track_id), names), h(".row", {}, size, remove));
}

const albums = new PagedList($("#albums"), {
  list: h("ul.albums"),
  row: card,
  onLoad: (total) => ($("#total").textContent = count(total, "album")),
  whenEmpty: () =>
    albums.parameters.q
      ? empty("No album matches")
      : empty("No albums yet", "Tracks with an album tag are grouped here."),
});

onSearch((q) => albums.show("/api/albums", { q }));
onLive(() => albums.refresh());
document.addEventListener("trackschange", () => albums.refresh());
