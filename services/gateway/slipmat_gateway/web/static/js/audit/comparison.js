// Draws and plays the two sides of the disagreement of the track that is on the deck.

import { drawDetail } from "../deck/drawing.js";
import { session } from "../deck/session.js";
import { drawn, mountTimeline } from "../deck/timeline.js";
import { transport } from "../deck/transport.js";
import { $, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { clock, percent } from "../lib/format.js";
import { beatsOf } from "../music/grid.js";
import { titleOf, trackHref } from "../tracks/parts.js";
import { onPlay, pause as pausePreview } from "../tracks/player.js";
import { holdChord } from "./drone.js";

/** @typedef {"theirs" | "ours"} Side */
/** @typedef {import("../music/grid.js").Grid} Grid */

/** @type {Side[]} */
const SIDES = ["theirs", "ours"];
/** A shift of a few hundredths of a second shows only from close by. @type {Record<string, number>} */
const VIEW_SECONDS = { phase: 2, tempo: 4, octave: 4, bar: 8, key: 16 };
const SKIP_SECONDS = 10;

/** The difference that is being asked about. */
export const question = () => (session.isOpen ? session.track.audit?.differences[0] : undefined);

/** @param {Api["Claim"]} claim @param {boolean} isKey */
function claimed({ bpm, grid, key, camelot, confidences }, isKey) {
  const sure = isKey ? confidences.key : confidences.grid;
  const markers = !isKey && grid && grid.segments.length > 1 && `${grid.segments.length} tempo markers`;
  const parts = [
    isKey ? `${key} · ${camelot}` : `${bpm?.toFixed(2)} BPM`,
    markers,
    sure != null && `${percent(sure)} sure`,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Page} page */
export function mountComparison(page) {
  const [deck, position] = [page.$("#comparison"), page.$("input#position")];
  /** @type {Side} */
  let heard = "theirs";
  /** @type {Record<string, import("../music/grid.js").Beat[]>} */
  let beats = {};
  let [asked, viewSeconds, frameAskedFor] = ["", 4, false];
  /** @param {Side} side */
  const gridOf = (side) => /** @type {Grid | null} */ (session.track.audit?.[side].grid ?? null);

  function redraw() {
    if (frameAskedFor) return;
    frameAskedFor = true;
    requestAnimationFrame(() => {
      frameAskedFor = false;
      if (page.signal.aborted || !question()) return;
      const scene = { ...drawn, cues: session.cues, loop: null, playhead: transport.seconds, seconds: viewSeconds };
      for (const side of SIDES) {
        drawDetail($("canvas", page.$(`#${side}`)), {
          ...scene,
          grid: gridOf(side),
          beats: beats[side],
          boldGrid: true,
        });
      }
      page.$("#clock").textContent = clock(transport.seconds);
      Object.assign(position, {
        max: session.duration,
        value: transport.seconds,
        ariaValueText: clock(transport.seconds),
      });
      if (transport.playing) redraw();
    });
  }

  /** A side sounds as a click on its grid, or as the chord of its key. */
  function sound() {
    const isKey = question()?.kind === "key";
    transport.clicks = !isKey;
    transport.clickBeats = beats[heard] ?? null;
    holdChord(isKey && transport.playing ? (session.track.audit?.[heard].key ?? null) : null);
    for (const side of SIDES) page.$(`#${side} button[data-command=hear]`).ariaPressed = String(side === heard);
    deck.classList.toggle("playing", transport.playing);
    redraw();
  }

  /** @param {string} side Anything but a side's name means the other one. */
  function hear(side) {
    heard = SIDES.find((other) => other === side) ?? (heard === "ours" ? "theirs" : "ours");
    sound();
    return transport.play();
  }

  mountTimeline(page);
  session.on(page, "track", (track) => {
    const [difference, { audit }] = [question(), track];
    if (!difference || !audit) return;
    beats = Object.fromEntries(SIDES.map((side) => [side, beatsOf(gridOf(side), session.duration)]));
    const name = [track.artist, titleOf(track)].filter(Boolean).join(" – ");
    const heading = h("h2", {}, h("a", { href: trackHref(track.id), dir: "auto" }, name));
    draw(page.$("#question"), heading, h("p", {}, difference.what));
    const names = {
      theirs: audit.programs.length ? `From ${audit.programs.join(", ")}` : "Imported",
      ours: "Slipmat's analysis",
    };
    for (const side of SIDES) {
      page.$(`#${side} .claim-name`).textContent = names[side];
      page.$(`#${side} .claim-value`).textContent = claimed(audit[side], difference.kind === "key");
    }
    if (asked !== `${track.id} ${difference.kind}`) {
      [asked, viewSeconds, heard] = [`${track.id} ${difference.kind}`, VIEW_SECONDS[difference.kind], "theirs"];
      transport.seek(difference.seconds);
    }
    sound();
  });
  session.on(page, "open", () => {
    asked = "";
    transport.eject();
  });
  page.on(drawn, "change", redraw);
  page.onResize(deck, redraw);
  page.on(transport, "change", () => {
    if (transport.playing) pausePreview();
    sound();
  });
  onPlay(page, () => transport.pause());
  position.addEventListener("input", () => transport.seek(position.valueAsNumber));
  page.onLeave(() => {
    transport.eject();
    Object.assign(transport, { clicks: false, clickBeats: null });
    holdChord(null);
  });

  page.commands({
    play: {
      keys: ["Space"],
      label: "Play or pause",
      when: question,
      run: () => (transport.playing ? transport.pause() : transport.play()),
    },
    hear: { keys: ["C"], label: "Hear the other side's click or chord", when: question, run: hear },
    seek: {
      keys: ["ArrowLeft", "ArrowRight"],
      label: `Skip ${SKIP_SECONDS} seconds`,
      repeats: true,
      when: question,
      run: (key) => transport.seek(transport.seconds + (key === "ArrowLeft" ? -SKIP_SECONDS : SKIP_SECONDS)),
    },
    zoom: {
      keys: ["+", "=", "-"],
      shown: ["+", "-"],
      label: "Zoom",
      run(key) {
        viewSeconds = Math.min(Math.max(viewSeconds * (key === "-" ? 2 : 0.5), 0.5), 128);
        redraw();
      },
    },
  });
}
