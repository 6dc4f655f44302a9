// What is known of the track, how sure that is, and where it comes from.

import { calendarDay } from "../gigs/editing.js";
import { $, badge, button, facts, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { bytes, count, exactClock, number, percent, sentence } from "../lib/format.js";
import { write } from "../lib/writes.js";
import { session } from "./session.js";

/** @typedef {import("./session.js").Detail} Detail */

/** @type {Record<string, string>} */
const SOURCE_TONES = { reviewed: "good", edited: "good", imported: "info" };

/** @param {number | null | undefined} value @param {string} unit */
const figure = (value, unit, digits = 1) => value != null && `${value.toFixed(digits).replace("-", "−")} ${unit}`;
/** @param {Child[]} parts */
const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {Child} text @param {string} source @param {number | null} [confidence] */
function sourced(text, source, confidence) {
  if (!text) return "None found";
  const sureness = source === "predicted" && confidence != null && ` · ${percent(confidence)} sure`;
  return [text, " ", badge([sentence(source), sureness], SOURCE_TONES[source])];
}

/** @param {Detail} track */
function musicalFacts(track) {
  const {
    bpm,
    key,
    camelot,
    open_key,
    grid,
    energy,
    provenance,
    confidences,
    musical,
    second_opinion: second,
    file,
  } = track;
  if (!musical && !bpm && !key) return [["Analysis", "Not analysed yet"]];
  const stretches = grid && (grid.segments.length === 1 ? "Constant" : count(grid.segments.length, "tempo marker"));
  const isOverruled = musical && (musical.bpm !== bpm || musical.key !== key);
  const vocals = musical && [
    `${percent(musical.vocal_score)} of the track`,
    musical.vocals_in_intro && "in the intro",
    musical.vocals_in_outro && "in the outro",
  ];
  return [
    ["Tempo", sourced(figure(bpm, "BPM", 2), provenance.bpm, confidences.tempo)],
    ["Grid", sourced(stretches, provenance.grid, confidences.grid)],
    ["Key", sourced(joined(key, camelot, open_key), provenance.key, confidences.key)],
    ["Predicted", isOverruled && joined(figure(musical.bpm, "BPM", 2), musical.key)],
    ["Second opinion", second && joined(figure(second.bpm, "BPM", 2), second.key, second.analyser)],
    ["Key in the tags", file.key_text],
    ["Tuning", figure(musical?.tuning_cents, "cents", 0)],
    ["Energy", energy && sourced(`${energy} of 10`, provenance.energy)],
    ["Vocals", vocals && sourced(joined(...vocals), "predicted")],
  ];
}

/** @param {Api["NativeSummary"]} native */
const nativeFacts = (native) => [
  ["Loudness", joined(figure(native.loudness_lufs, "LUFS"), figure(native.loudness_range_lu, "LU range"))],
  [
    "True peak",
    joined(
      figure(native.true_peak_dbtp, "dBTP"),
      native.clipped_samples && count(native.clipped_samples, "clipped sample"),
    ),
  ],
  [
    "Silence",
    `${figure(native.leading_silence_seconds, "s")} before · ${figure(native.trailing_silence_seconds, "s")} after`,
  ],
  ["Stereo", figure(native.stereo_correlation, "correlation", 2)],
  ["Treble up to", native.cutoff_hz && figure(native.cutoff_hz / 1000, "kHz")],
  [
    "Damage",
    joined(
      native.truncated && "The file is cut short",
      native.decode_errors && count(native.decode_errors, "decoding error"),
    ),
  ],
];

/** @param {Detail} track */
const fileFacts = ({ file, path, duration_seconds }) => [
  ["Length", exactClock(duration_seconds)],
  [
    "Format",
    joined(
      file.codec.toUpperCase(),
      `${file.sample_rate / 1000} kHz`,
      file.bit_depth ? `${file.bit_depth}-bit` : file.bitrate_kbps && `${number(file.bitrate_kbps)} kbit/s`,
      count(file.channels, "channel"),
    ),
  ],
  ["File", joined(path, bytes(file.size_bytes))],
];

/** @param {Detail} track */
function playFacts({ id, play_count, last_played_on }) {
  const text = joined(count(play_count, "time"), last_played_on && `last on ${calendarDay(last_played_on)}`);
  return [["Played", play_count > 0 && h("a", { href: `/library/gigs?track_id=${id}` }, text)]];
}

/** @param {Api["ShelvedWork"]} shelved */
function shelf({ revision, work }) {
  function restore() {
    const body = { expected_revision: session.track.revision, shelved_revision: revision };
    const notice = "Your earlier work is back. Check it against the new audio.";
    return session.save(() => ({}), write.post(`/api/tracks/${session.track.id}/restore-work`, body, { notice }));
  }
  const summary = joined(figure(work.bpm, "BPM", 2), work.key, work.cues?.length && count(work.cues.length, "cue"));
  return h(
    ".note.warn.row",
    {},
    h("span.grow", {}, `The audio changed, so your earlier work was set aside: ${summary}.`),
    button("Restore it", restore),
  );
}

/** @param {Detail} track */
const disagreement = ({ id, audit }) =>
  audit &&
  h(
    ".note.warn.row",
    {},
    h("span.grow", {}, audit.differences.map(({ what }) => what).join(" ")),
    h("a.button", { href: `/library/audit?track=${id}` }, "Compare them"),
  );

/** @param {Page} page */
export function mountMeasurements(page) {
  session.on(page, "track", (track) => {
    draw($("#musical"), facts(musicalFacts(track)));
    draw(
      $("#native"),
      facts([...(track.native ? nativeFacts(track.native) : []), ...fileFacts(track), ...playFacts(track)]),
    );
    draw($("#shelved"), track.editable && [track.shelved.map(shelf), disagreement(track)]);
    Object.assign($("#report"), { href: `/api/tracks/${track.id}/report`, hidden: !track.native });
  });
}
