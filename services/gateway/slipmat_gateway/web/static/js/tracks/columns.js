// The columns of a track table. Each is sorted by its name, unless it says otherwise.

import { h } from "../lib/dom.js";
import { clock, tempo } from "../lib/format.js";
import { keyChip } from "../music/keys.js";
import { energyMeter, status, titleOf, trackHref } from "./parts.js";
import { playButton, playableWave } from "./player.js";

const text = (value) => h("span.clip", { dir: "auto", title: value }, value);

const title = (track) => [
  track.colour && h("span.swatch", { "data-colour": track.colour, role: "img", "aria-label": track.colour }),
  h(
    "a.clip",
    { href: trackHref(track.id), tabindex: -1, dir: "auto", draggable: "false", title: titleOf(track) },
    titleOf(track),
  ),
  track.labels.length > 0 && h("span.labels.clip", { title: track.labels.join(", ") }, track.labels.join(" · ")),
];

const stars = ({ rating }) =>
  rating > 0 && h("span", { role: "img", "aria-label": `${rating} of 5` }, "★".repeat(rating));

export const POSITION = { name: "position", label: "#", sort: null, cell: (_, index) => index + 1 };

export const COLUMNS = [
  { name: "play", label: "Play", unseen: true, sort: null, cell: (track) => playButton(track, { tabindex: -1 }) },
  { name: "waveform", label: "Waveform", sort: null, cell: playableWave },
  { name: "title", label: "Title", cell: title },
  { name: "artist", label: "Artist", cell: (track) => text(track.artist) },
  { name: "album", label: "Album", cell: (track) => text(track.album) },
  { name: "genre", label: "Genre", cell: (track) => text(track.genre) },
  { name: "bpm", label: "BPM", cell: (track) => tempo(track.bpm) },
  { name: "key", label: "Key", cell: keyChip },
  { name: "energy", label: "Energy", cell: energyMeter },
  { name: "duration", label: "Time", cell: (track) => clock(track.duration_seconds) },
  { name: "rating", label: "Rating", cell: stars },
  { name: "status", label: "Status", sort: "confidence", cell: status },
];
