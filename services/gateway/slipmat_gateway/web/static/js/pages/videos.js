// /library/videos

import { ask } from "../lib/dialog.js";
import { $, badge, h, iconButton } from "../lib/dom.js";
import { bytes, clock, count } from "../lib/format.js";
import { onLive } from "../lib/live.js";
import { PagedList } from "../lib/paged-list.js";
import { onSearch } from "../lib/search-box.js";
import { empty } from "../lib/states.js";
import { deleteEntries } from "../tracks/deletion.js";

function watch({ id, title, path }) {
  const src = `/api/videos/${id}/file`;
  const download = h("a", { href: src, download: path.split("/").at(-1) }, "Download it");
  const onerror = ({ target }) =>
    target.replaceWith(h("p.note.warn", {}, "This browser cannot play the video. ", download));
  ask({ title, wide: true, body: h("video", { src, controls: true, autoplay: true, onerror }) });
}

function line(video) {
  const { id, title, year, available } = video;
  const codecs = [video.video_codec, video.audio_codec].filter(Boolean).join(", ");
  const figures = [clock(video.duration_seconds), `${video.width}×${video.height}`, codecs, bytes(video.size_bytes)];
  return h(
    "li",
    {},
    iconButton("play", `Play ${title}`, () => watch(video), { disabled: !available }),
    h(
      ".grow",
      {},
      h(".clip", { dir: "auto" }, h("strong", {}, title), year && ` (${year})`),
      h(".clip.muted", {}, video.path),
    ),
    !available && badge("Missing", "bad"),
    h("span.muted", {}, figures.join(" · ")),
    iconButton("trash", `Delete ${title}`, () => deleteEntries({ video_ids: [id] }, `the video “${title}”`)),
  );
}

const videos = new PagedList($("#videos"), {
  row: line,
  onLoad: (total) => ($("#total").textContent = count(total, "video")),
  whenEmpty() {
    if (videos.parameters.q) return empty("No video matches");
    const add = h("a.button", { href: "/library/transfer#libraries" }, "Add a library");
    return empty("No videos yet", "Add a library of movies or videos, and scan it.", add);
  },
});

onSearch((q) => videos.show("/api/videos", { q }));
onLive(() => videos.refresh());
document.addEventListener("trackschange", () => videos.refresh());
