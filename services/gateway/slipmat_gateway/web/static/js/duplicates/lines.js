// One track among its copies or versions.

import { badge, button, h } from "../lib/dom.js";
import { bytes, clock, count, day } from "../lib/format.js";
import { titleOf, trackHref } from "../tracks/parts.js";
import { playButton } from "../tracks/player.js";
import { confirmCarryingCues, confirmMerge, dismiss } from "./actions.js";

/** @typedef {Api["Duplicate"]} Duplicate */

/** @param {Duplicate} track */
function figures(track) {
  const { codec, container, bitrate_kbps, cutoff_hz, cue_count, rating, differs_at } = track;
  return [
    (codec.startsWith("pcm") ? container : codec).toUpperCase() + (bitrate_kbps ? ` ${bitrate_kbps} kbps` : ""),
    cutoff_hz && `up to ${(cutoff_hz / 1000).toFixed(1)} kHz`,
    clock(track.duration_seconds),
    bytes(track.size_bytes),
    `added ${day(track.added_at)}`,
    cue_count && count(cue_count, "cue"),
    rating && count(rating, "star"),
    differs_at.length && `differs at ${differs_at.map(clock).join(", ")}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Duplicate} track @param {Child} badges @param {Child} action */
function line(track, badges, action) {
  const { id, artist, mix_name, path, faults } = track;
  return h(
    "li.duplicate",
    { key: id, "data-track": id },
    playButton(track),
    h(
      ".about",
      {},
      h(
        ".clip",
        { dir: "auto" },
        h("a", { href: trackHref(id) }, titleOf(track), mix_name && ` (${mix_name})`),
        artist && h("span.muted", {}, ` · ${artist}`),
      ),
      h(".wraps.muted", { dir: "auto" }, path),
      h(
        ".row",
        {},
        h("span.muted", {}, figures(track)),
        badges,
        faults.map((fault) => badge(fault, "warn")),
      ),
    ),
    action,
  );
}

/** @param {Duplicate[]} copies The best first. @param {(kept: Duplicate) => unknown} [onMerged] */
export const copyLines = (copies, onMerged) =>
  copies.map((track, index) =>
    line(
      track,
      index === 0 && badge("Best", "good"),
      button("Keep", async () => (await confirmMerge(track, copies)) && onMerged?.(track), index ? "" : "primary", {
        "aria-label": `Keep ${track.path}, and merge the others into it`,
        disabled: !track.available,
      }),
    ),
  );

/** @param {Duplicate[]} copies */
export function dismissButton(copies) {
  const areKept = copies.every(({ dismissed }) => dismissed);
  const label = areKept ? "List them as duplicates again" : copies.length > 2 ? "Keep them all" : "Keep both";
  return h(
    ".row",
    {},
    button(label, () => dismiss(copies, !areKept), "quiet"),
  );
}

/** @param {Duplicate[]} all @param {Duplicate[]} [shown] */
export const versionLines = (all, shown = all) =>
  shown.map((track) => {
    const sources = all.filter(({ version, cue_count }) => cue_count && version !== track.version);
    const isCopy = shown.find(({ version }) => version === track.version) !== track;
    return line(
      track,
      isCopy && badge("Copy of the one above"),
      sources.length > 0 &&
        button("Get cues", () => confirmCarryingCues(track, sources), "", {
          "aria-label": `Get cues for ${track.path}`,
        }),
    );
  });
