// /library/videos

import { Problem, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { badge, h, iconButton } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { bytes, clock, count } from "../lib/format.js";
import { PagedList } from "../lib/paged-list.js";
import { onSearch } from "../lib/search-box.js";
import { empty } from "../lib/states.js";
import { deleteEntries } from "../tracks/deletion.js";
import { pause } from "../tracks/player.js";

/** @typedef {Api["VideoItem"]} Video */

/** How to ask a browser about each kind of sound. It plays a video without its sound and says nothing. @type {Record<string, string>} */
const SOUND_TYPES = {
  aac: 'audio/mp4; codecs="mp4a.40.2"',
  ac3: 'audio/mp4; codecs="ac-3"',
  eac3: 'audio/mp4; codecs="ec-3"',
  alac: 'audio/mp4; codecs="alac"',
  dts: 'audio/mp4; codecs="dtsc"',
  truehd: 'audio/mp4; codecs="mlpa"',
};

/** @param {Video} video */
function watch({ id, title, path, video_codec, audio_codec }) {
  const src = `/api/videos/${id}/file`;
  const notes = h(".stack", { role: "status" });
  /** @param {string} text */
  const note = (text) =>
    h(
      "p.note.warn",
      {},
      text,
      " ",
      h("a", { href: src, download: path.split("/").at(-1) }, "Download the file"),
      " to play it elsewhere.",
    );

  function onloadedmetadata() {
    const soundType = SOUND_TYPES[audio_codec ?? ""];
    draw(
      notes,
      !video.videoWidth && note(`This browser cannot show the picture, which is ${video_codec.toUpperCase()}.`),
      soundType &&
        !video.canPlayType(soundType) &&
        note(`This browser cannot play the sound, which is ${audio_codec?.toUpperCase()}.`),
    );
  }

  async function onerror() {
    video.hidden = true;
    try {
      await request(src, { headers: { Range: "bytes=0-0" } });
      draw(notes, note(`This browser cannot play the video, which is ${codecs({ video_codec, audio_codec })}.`));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      draw(notes, h("p.note.bad", {}, error.message));
    }
  }

  const video = h("video", { src, controls: true, autoplay: true, onloadedmetadata, onerror, onplay: pause });
  ask({ title, wide: true, body: [video, notes] });
}

/** @param {Pick<Video, "video_codec" | "audio_codec">} video */
const codecs = ({ video_codec, audio_codec }) => [video_codec, audio_codec].filter(Boolean).join(", ").toUpperCase();

/** @param {Video} video */
function line(video) {
  const { id, title, year, available } = video;
  const figures = [
    clock(video.duration_seconds),
    `${video.width}×${video.height}`,
    codecs(video),
    bytes(video.size_bytes),
  ];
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

/** @param {Page} page */
export function mount(page) {
  const videos = new PagedList(page.$("#videos"), "/api/videos", {
    page,
    row: line,
    whenEmpty() {
      if (page.query.q) return empty("No video matches");
      const add = h("a.button", { href: "/library/transfer?holds=movies#libraries" }, "Add a library");
      return empty("No videos yet", "Add a library of movies or videos, and scan it.", add);
    },
  });
  videos.store.watch(({ total }) => draw(page.$("#total"), total !== null && count(total, "video")));
  return onSearch(page, (q) => videos.show({ q }));
}
