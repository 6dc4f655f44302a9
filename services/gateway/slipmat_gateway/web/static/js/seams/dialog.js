// The dialog in which a seam is heard, or a whole set seam by seam.

import { ask } from "../lib/dialog.js";
import { badge, button, h, icon, iconButton, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { clock, tempo } from "../lib/format.js";
import { keyChip } from "../music/keys.js";
import { art, energyMeter, titleOf } from "../tracks/parts.js";
import { pause as pausePlayer } from "../tracks/player.js";
import { Audition } from "./audition.js";
import { drawMix, drawWhole } from "./drawing.js";
import { extent } from "./levels.js";

/** @typedef {import("./levels.js").Seam} Seam */

const PHRASE_BARS = 8;
const CLICK_BARS = 4; // A click moves a point by a multiple of this, so that the phrases stay together.
const LENGTHS = [[0, "Best length"], ...[4, 8, 16, 32, 64].map((bars) => [bars, `${bars} bars`])];
const POINT_NAMES = ["Mix out", "Mix in"];

/** @param {Seam} seam @param {number} side */
const sideOf = (seam, side) => (side ? seam.incoming : seam.outgoing);
/** @param {MouseEvent} event @param {Element} element */
const shareAcross = ({ offsetX }, element) => offsetX / element.clientWidth;
/** @param {string} key */
const hint = (key) => h("kbd", { "data-key": key, "aria-hidden": "true" });

/** A track's name and figures, and the buttons that move its point. @param {Audition} audition @param {Seam} seam @param {number} side */
function deck(audition, seam, side) {
  const [track, { bar, bar_lines, seconds, is_cued }, name] = [
    seam.tracks[side],
    sideOf(seam, side),
    POINT_NAMES[side],
  ];
  /** @param {number} bars */
  function nudge(bars) {
    const text = bars > 0 ? `+${bars}` : `−${-bars}`;
    return button(text, () => audition.moveBy(side, bars), "square", {
      "aria-label": `${name} ${text} ${Math.abs(bars) === 1 ? "bar" : "bars"}`,
      "aria-disabled": String(bar === (bars > 0 ? bar_lines.length : 1)),
    });
  }
  return [
    art(track),
    h(".seam-names", { dir: "auto" }, h("strong.clip", {}, titleOf(track)), h("span.clip.muted", {}, track.artist)),
    h(".row.seam-figures", {}, h("strong", {}, tempo(track.bpm)), keyChip(track), energyMeter(track)),
    h(
      ".seam-point",
      { role: "group", "aria-label": name, "data-repeats": true },
      [-PHRASE_BARS, -1].map(nudge),
      h("output", {}, h("span.muted", {}, name, is_cued && " cue"), ` Bar ${bar} · ${clock(seconds)}`),
      [1, PHRASE_BARS].map(nudge),
    ),
  ];
}

/** @param {Audition} audition @param {Seam} seam */
function verdict(audition, { reasons, warnings, clashes, bars }) {
  return [
    reasons.map((reason) => badge(reason, clashes && reason.startsWith("Keys clash") ? "bad" : "")),
    badge(`${bars} bars`),
    warnings.map((warning) => badge([icon("warning"), warning], "warn")),
    audition.state.kept && [
      badge([icon("check"), "Kept as cues"], "good"),
      button("Undo", () => audition.undoKeeping(), "quiet"),
    ],
  ];
}

/** @param {Audition} audition */
function controls(audition) {
  const { index, seam, playing, through, keyLock, bars } = audition.state;
  const { total } = audition;
  /** @param {string} label @param {boolean} checked @param {(checked: boolean) => unknown} change */
  const tick = (label, checked, change) =>
    h(
      "label.check",
      { key: label },
      h("input", { type: "checkbox", checked, onchange: ({ currentTarget }) => void change(currentTarget.checked) }),
      label,
    );
  /** @param {string} name @param {string} label @param {number} to */
  const step = (name, label, to) =>
    total > 1 && iconButton(name, label, () => audition.open(to), { "aria-disabled": String(to < 0 || to >= total) });
  const length = h(
    "select",
    {
      "aria-label": "Length of the mix",
      onchange: ({ currentTarget }) => void audition.choose({ bars: Number(currentTarget.value) }),
    },
    options(LENGTHS, bars),
  );
  const isCued = seam?.outgoing.is_cued && seam.incoming.is_cued;
  return [
    h(
      ".row.seam-transport",
      { "data-repeats": true },
      step("previous", "Previous seam", index - 1),
      button(icon(playing ? "pause" : "play"), () => audition.toggle(), "primary.square", {
        key: "play",
        autofocus: true,
        "aria-label": playing ? "Pause" : "Play",
      }),
      step("next", "Next seam", index + 1),
      total > 1 && h("span.muted", { role: "status" }, `Seam ${index + 1} of ${total}`),
      total > 1 && tick("Play on", through, (checked) => audition.set({ through: checked })),
    ),
    h(
      ".row.seam-choices",
      {},
      length,
      tick("Key lock", keyLock, (checked) => audition.choose({ keyLock: checked })),
      button([icon("check"), "Good pair", hint("G")], () => audition.toggleMark(), "", {
        key: "mark",
        "aria-pressed": String(Boolean(seam?.marked)),
      }),
      button([icon("flag"), "Keep as cues", hint("K")], () => audition.keep(), "", {
        key: "keep",
        "aria-disabled": String(!seam || isCued),
      }),
    ),
  ];
}

/** @param {Audition} audition @param {KeyboardEvent} event */
function onKey(audition, event) {
  const { target, key, shiftKey, ctrlKey, metaKey, altKey, repeat } = event;
  const { index, seam } = audition.state;
  const bars = shiftKey ? PHRASE_BARS : 1;
  /** @type {Record<string, () => unknown>} */
  const keys = {
    " ": () => audition.toggle(),
    arrowleft: () => audition.moveBy(0, -bars),
    arrowright: () => audition.moveBy(0, bars),
    arrowup: () => audition.moveBy(1, -bars),
    arrowdown: () => audition.moveBy(1, bars),
    "[": () => audition.open(index - 1),
    "]": () => audition.open(index + 1),
    home: () => seam && audition.playFrom(extent(seam).from),
    b: () => seam && audition.playFrom(seam.bass_swap_seconds - (seam.outgoing.seconds - extent(seam).from)),
    g: () => audition.toggleMark(),
    k: () => audition.keep(),
  };
  const act = keys[key.toLowerCase()];
  const isForControl = target instanceof HTMLSelectElement || (key === " " && target instanceof HTMLInputElement);
  // Some keyboards need AltGr for brackets.
  if (!act || isForControl || metaKey || ((ctrlKey || altKey) && !"[]".includes(key))) return;
  event.preventDefault();
  if (!repeat || key.startsWith("Arrow")) act();
}

/** The three canvases, and the playhead over them. @param {Audition} audition @param {AbortSignal} closed */
function screen(audition, closed) {
  const mix = h("canvas.seam-mix", { role: "img", "aria-label": "Both waveforms, as they are mixed" });
  const wholes = ["first", "next"].map((which) =>
    h("canvas.seam-whole", { role: "img", "aria-label": `The whole of the ${which} track` }),
  );
  const playhead = h(".seam-playhead");
  const waiting = h("span.badge.seam-waiting", {}, "Loading the sound…");

  mix.onclick = (event) => {
    const { seam } = audition.state;
    if (!seam) return;
    const { from, to } = extent(seam);
    audition.playFrom(from + shareAcross(event, mix) * (to - from));
  };
  for (const [side, canvas] of wholes.entries()) {
    canvas.onclick = (event) => {
      const { seam, loading } = audition.state;
      if (!seam || loading) return;
      const { bar, bar_lines } = sideOf(seam, side);
      const seconds = shareAcross(event, canvas) * seam.tracks[side].duration_seconds;
      const clicked = bar_lines.findLastIndex((line) => line <= seconds) + 1;
      const bars = Math.round((clicked - bar) / CLICK_BARS) * CLICK_BARS;
      audition.moveBy(side, bars + (bar + bars < 1 ? CLICK_BARS : bar + bars > bar_lines.length ? -CLICK_BARS : 0));
    };
  }

  /** @type {unknown[]} */
  let painted = [];
  function paint() {
    const { seam, waveforms } = audition.state;
    const inputs = [seam, waveforms, mix.clientWidth, mix.clientHeight];
    if (!seam || !mix.clientWidth || inputs.every((input, place) => input === painted[place])) return;
    painted = inputs;
    const shown = seam.tracks.map(({ id }) => waveforms[id] ?? null);
    drawMix(mix, seam, shown);
    for (const [side, canvas] of wholes.entries()) drawWhole(canvas, seam, side, shown[side]);
  }
  (function onFrame() {
    const { seam } = audition.state;
    if (closed.aborted) return;
    requestAnimationFrame(onFrame);
    waiting.classList.toggle("shown", audition.isWaiting);
    if (!seam) return;
    paint();
    const { from, to } = extent(seam);
    playhead.style.left = `${((audition.seconds - from) / (to - from)) * 100}%`;
  })();
  return h(".seam-screen", {}, wholes[0], h(".seam-middle", {}, mix, playhead, waiting), wholes[1]);
}

/**
 * Opens the dialog, and plays at once.
 * @param {string[]} trackIds A set's tracks in order, or just two.
 * @param {{ index?: number, through?: boolean }} [options] The seam to begin with, and whether the others follow it.
 */
export async function hearSeams(trackIds, { index = 0, through = false } = {}) {
  const audition = new Audition(trackIds, { through });
  const closed = new AbortController();
  const decks = [h(".seam-deck"), h(".seam-deck")];
  const stage = h(".stack.seam-stage", {}, decks[0], screen(audition, closed.signal), decks[1]);
  const [remarks, problem, foot] = [h(".row.seam-verdict"), h("div"), h(".row.seam-controls")];
  const legend = h(
    "p.muted.seam-legend",
    {},
    "← → move the mix out, and ↑ ↓ the mix in; with Shift, by a phrase. B jumps to the bass swap. [ ] change the seam.",
  );
  const body = h(".stack.seam", {}, stage, remarks, problem, foot, legend);

  audition.watch(({ seam, error, loading }) => {
    stage.classList.toggle("blank", !seam);
    body.ariaBusy = String(loading);
    for (const [side, element] of decks.entries()) draw(element, seam && deck(audition, seam, side));
    draw(remarks, seam && verdict(audition, seam));
    draw(problem, error && h("p.note.bad", { role: "alert" }, error));
    draw(foot, controls(audition));
  }, closed.signal);

  await ask({
    title: "Hear the seam",
    wide: true,
    body,
    opened() {
      body.closest("dialog")?.addEventListener("keydown", (event) => onKey(audition, event));
      pausePlayer();
      audition.open(Math.min(Math.max(index, 0), audition.total - 1));
    },
  });
  closed.abort();
  audition.close();
}
