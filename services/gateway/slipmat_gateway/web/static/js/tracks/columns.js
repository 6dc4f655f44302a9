// The columns that a track table can show.

import { calendarDay } from "../gigs/editing.js";
import { h } from "../lib/dom.js";
import { clock, day, number, tempo } from "../lib/format.js";
import { keyChip } from "../music/keys.js";
import { damageMark, energyMeter, status, titleOf, trackHref } from "./parts.js";
import { playableWave, playButton } from "./player.js";

/** @typedef {import("./player.js").Row & { rate: (stars: number) => unknown }} Row */
/** @typedef {"title" | "artist" | "album" | "genre" | "remixer" | "record_label" | "comment" | "year" | "labels"} Editable */

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} label
 * @property {(track: Track, row: Row) => Child} cell
 * @property {number} width In pixels. It is the least, for a column that grows.
 * @property {number} [grow] Its share of the room that is left over.
 * @property {string} [sort] What the API calls it, if the list can be sorted by it.
 * @property {Editable} [edits] The field that is edited in its cells.
 * @property {number} [from] Until the user chooses columns, it shows in a table at least this wide.
 * @property {boolean} [fixed] It is always shown, and cannot be resized.
 */

/** @param {string | number | null | undefined} value */
const text = (value) => h("span.clip", { dir: "auto", title: value }, value);

/** @type {Column["cell"]} */
const title = (track) => [
  track.colour && h("span.swatch", { "data-colour": track.colour, role: "img", "aria-label": track.colour }),
  damageMark(track),
  h(
    "a.clip",
    { href: trackHref(track.id), tabindex: -1, dir: "auto", draggable: "false", title: titleOf(track) },
    titleOf(track),
  ),
  track.mix_name && !titleOf(track).includes(track.mix_name) && h("span.muted.clip", { dir: "auto" }, track.mix_name),
  track.labels.length > 0 && h("span.labels.clip", { title: track.labels.join(", ") }, track.labels.join(" · ")),
];

/** A click on the last star that is lit takes them all away. The keys 0 to 5 do the same work. @type {Column["cell"]} */
function stars({ rating }, { rate }) {
  /** @param {number} star */
  const one = (star) =>
    h(star <= rating ? "span.star.lit" : "span.star", {
      onclick: ({ detail }) => void (detail < 2 && rate(star === rating ? 0 : star)),
    });
  return h("span.rating", { role: "img", "aria-label": `${rating} of 5` }, [1, 2, 3, 4, 5].map(one));
}

/** @param {Track} track */
const format = ({ codec, container }) => (codec.startsWith("pcm") ? container : codec).toUpperCase();

/** @param {Exclude<Editable, "labels">} name @param {string} label @param {Partial<Column>} [more] @returns {Column} */
const textColumn = (name, label, more) => ({
  name,
  label,
  width: 90,
  grow: 1.4,
  sort: name,
  edits: name,
  cell: (track) => text(track[name]),
  ...more,
});

/** @type {Column} */
export const POSITION = { name: "position", label: "#", width: 38, fixed: true, cell: (_, { place }) => place + 1 };

/** @type {Column[]} */
export const COLUMNS = [
  { name: "play", label: "Play", width: 38, fixed: true, cell: playButton },
  { name: "waveform", label: "Waveform", width: 80, grow: 1.3, from: 0, cell: playableWave },
  textColumn("title", "Title", { width: 140, grow: 3, from: 0, cell: title }),
  textColumn("artist", "Artist", { grow: 1.8, from: 0 }),
  textColumn("remixer", "Remixer", { sort: undefined }),
  textColumn("album", "Album", { grow: 1.8, from: 1060 }),
  textColumn("record_label", "Record label"),
  textColumn("genre", "Genre", { grow: 1.2, from: 900 }),
  textColumn("year", "Year", { width: 56, grow: 0 }),
  { name: "bpm", label: "BPM", width: 56, sort: "bpm", from: 0, cell: (track) => tempo(track.bpm) },
  { name: "key", label: "Key", width: 52, sort: "key", from: 0, cell: keyChip },
  { name: "energy", label: "Energy", width: 66, sort: "energy", from: 760, cell: energyMeter },
  {
    name: "duration",
    label: "Time",
    width: 56,
    sort: "duration",
    from: 760,
    cell: (track) => clock(track.duration_seconds),
  },
  { name: "rating", label: "Rating", width: 92, sort: "rating", from: 0, cell: stars },
  { name: "cues", label: "Cues", width: 52, sort: "cues", cell: (track) => track.cue_count || null },
  {
    name: "labels",
    label: "My tags",
    width: 100,
    grow: 1.4,
    edits: "labels",
    cell: (track) => text(track.labels.join(", ")),
  },
  textColumn("comment", "Comment", { grow: 2 }),
  { name: "format", label: "Format", width: 64, sort: "format", cell: format },
  {
    name: "bitrate",
    label: "Bitrate",
    width: 64,
    sort: "bitrate",
    cell: ({ bitrate_kbps }) => (bitrate_kbps ? number(bitrate_kbps) : null),
  },
  { name: "added", label: "Added", width: 98, sort: "added", cell: (track) => day(track.added_at) },
  { name: "plays", label: "Plays", width: 56, sort: "plays", cell: (track) => track.play_count || null },
  {
    name: "played",
    label: "Last played",
    width: 98,
    sort: "played",
    cell: ({ last_played_on }) => last_played_on && calendarDay(last_played_on),
  },
  { name: "status", label: "Status", width: 96, sort: "confidence", from: 0, cell: status },
];
