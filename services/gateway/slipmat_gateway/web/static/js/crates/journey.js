// Tempo, key and energy across a set, with each track as wide as it is long.

import { h, icon } from "../lib/dom.js";
import { clock, count, tempo } from "../lib/format.js";
import { keyChip, keyMove } from "../music/keys.js";
import { titleOf } from "../tracks/parts.js";

const LEAST_BPM_RANGE = 8; // With this, a steady set looks steady.

/**
 * @param {Track[]} tracks
 * @param {number} total How many the crate has.
 * @param {(index: number) => void} onChoose
 * @param {(index: number) => unknown} onSeam Gets the track that the seam leads into.
 * @param {boolean} canPlan
 */
export function journey(tracks, total, onChoose, onSeam, canPlan) {
  const tempos = tracks.flatMap(({ bpm }) => bpm ?? []);
  const [slowest, fastest] = [Math.min(...tempos), Math.max(...tempos)];
  const range = Math.max(fastest - slowest, LEAST_BPM_RANGE);
  /** @param {number} bpm */
  const height = (bpm) => 0.5 + (bpm - (slowest + fastest) / 2) / range;
  /** How each track's key follows the one before, or null where that cannot be told. */
  const moves = tracks.map(({ camelot }, index) => {
    const before = tracks[index - 1]?.camelot;
    return camelot && before ? keyMove(before, camelot) : null;
  });

  let start = 0;
  const columns = tracks.map((track, index) => {
    const { bpm, energy, duration_seconds } = track;
    const title = `${index + 1}. ${titleOf(track)}, from ${clock(start)}${moves[index] === "clash" ? ". Its key clashes with the last." : ""}`;
    start += duration_seconds;
    return h(
      `.leg.${moves[index] ?? ""}`,
      { "--length": duration_seconds, title, onclick: () => onChoose(index) },
      h(".lane", {}, bpm && h(".tempo-step", { "--height": height(bpm) }, h("span", {}, Math.round(bpm)))),
      h(
        ".lane",
        {},
        keyChip(track),
        index > 0 && h(".leg-seam", { title: "Hear this seam", onclick: () => void onSeam(index) }, icon("seam")),
      ),
      h(".lane", {}, energy && h(".energy-step", { "--height": energy / 10 }, h("span", {}, energy))),
    );
  });

  const [clashes, lifts] = ["clash", "lift"].map((kind) => moves.filter((move) => move === kind).length);
  const keyless = tracks.filter(({ camelot }) => !camelot).length;
  const summary = [
    total > tracks.length && `The first ${tracks.length} tracks`,
    tempos.length > 0 && `${tempo(slowest)} to ${tempo(fastest)} BPM`,
    moves.some(Boolean) && count(clashes, "key clash", "key clashes"),
    lifts > 0 && count(lifts, "key lift"),
    keyless > 0 && `${count(keyless, "track has", "tracks have")} no key yet`,
  ];
  const names = h(
    ".lane-names",
    {},
    ["Tempo", "Key", "Energy"].map((name) => h("span", {}, name)),
  );
  return [
    (tempos.length > 0 || keyless < tracks.length) && h(".journey", { "aria-hidden": "true" }, names, columns),
    h(
      "figcaption.muted",
      {},
      summary.filter(Boolean).join(" · "),
      canPlan && clashes > 0 && h("button", { "data-command": "plan" }, "Find a better order"),
    ),
  ];
}
