// The mouse or a finger on the deck's waveform. A cue is dragged by its flag, a loop's end by its handle, and
// anywhere else the track itself.

import { changeCue, endingAt, movedTo, previewCue, snapped } from "./cue-edits.js";
import { chooseCue } from "./cues.js";
import { FLAG_BOTTOM, flagWidth, withoutMirrors } from "./drawing.js";
import { session } from "./session.js";
import { transport } from "./transport.js";

/** @typedef {import("./session.js").Cue} Cue */
/** @typedef {{ move: (seconds: number) => void, drop: () => unknown, click: () => void, end: () => void }} Drag */

const DRAG_PIXELS = 4;
const REACH_PIXELS = { mouse: 6, touch: 16 };

/** @param {HTMLCanvasElement} canvas @param {() => number} viewSeconds */
export function allowDragging(canvas, viewSeconds) {
  const secondsPerPixel = () => viewSeconds() / canvas.clientWidth;
  const secondsAt = (/** @type {number} */ x) => transport.seconds + (x - canvas.clientWidth / 2) * secondsPerPixel();

  /** The cue whose flag or handle is under the pointer. Of several, the one drawn last. @param {PointerEvent} event */
  function grabbed({ offsetX, offsetY, pointerType }) {
    const reach = pointerType === "mouse" ? REACH_PIXELS.mouse : REACH_PIXELS.touch;
    if (!session.track.editable || offsetY > FLAG_BOTTOM + reach) return null;
    const pixelsPast = (/** @type {number} */ seconds) => (secondsAt(offsetX) - seconds) / secondsPerPixel();
    const cues = withoutMirrors(session.cues);
    const ending = cues.findLast((cue) => cue.end_seconds && Math.abs(pixelsPast(cue.end_seconds)) <= reach);
    if (ending) return { cue: ending, isEnd: true };
    const cue = cues.findLast((cue) => {
      const past = pixelsPast(cue.seconds);
      return past >= -reach && past <= Math.max(flagWidth(canvas, cue), reach);
    });
    return cue ? { cue, isEnd: false } : null;
  }

  canvas.addEventListener("pointermove", (event) => {
    if (!event.buttons && session.isOpen) canvas.classList.toggle("on-cue", Boolean(grabbed(event)));
  });

  canvas.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const [held, scale, release] = [grabbed(down), secondsPerPixel(), new AbortController()];
    const drag = held ? dragCue(held.cue, held.isEnd) : dragTrack(secondsAt(down.offsetX));
    let hasMoved = false;
    const until = { signal: release.signal };
    /** @param {PointerEvent} event */
    function move({ clientX }) {
      hasMoved ||= Math.abs(clientX - down.clientX) > DRAG_PIXELS;
      if (hasMoved) drag.move((clientX - down.clientX) * scale);
    }
    function end() {
      release.abort();
      drag.end();
    }
    canvas.setPointerCapture(down.pointerId);
    canvas.addEventListener("pointermove", move, until);
    canvas.addEventListener("pointerup", () => (hasMoved ? drag.drop() : drag.click()), until);
    canvas.addEventListener("lostpointercapture", end, until);
  });
}

/** @param {number} secondsClicked @returns {Drag} */
function dragTrack(secondsClicked) {
  const [start, wasPlaying] = [transport.seconds, transport.playing];
  return {
    move(seconds) {
      transport.pause();
      transport.seek(start - seconds);
    },
    drop() {},
    click: () => transport.seek(secondsClicked),
    end: () => wasPlaying && transport.play(),
  };
}

/** @param {Cue} cue @param {boolean} isEnd @returns {Drag} */
function dragCue(cue, isEnd) {
  const playhead = transport.seconds;
  let changes = {};
  let endPreview = () => {};
  chooseCue(cue);
  return {
    move(dragged) {
      // The waveform scrolls on under the pointer while the track plays.
      const seconds = dragged + transport.seconds - playhead;
      changes = isEnd
        ? endingAt(cue, snapped((cue.end_seconds ?? 0) + seconds))
        : movedTo(cue, snapped(cue.seconds + seconds));
      endPreview();
      endPreview = previewCue(cue, changes);
    },
    drop: () => changeCue(cue, changes),
    click: () => transport.seek(cue.seconds),
    end: () => endPreview(),
  };
}
