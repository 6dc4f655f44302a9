// The energy that a set should follow, from its first track to its last. It is drawn by hand, or with the arrow keys.

import { h, options } from "../lib/dom.js";
import { surface } from "../music/waveform.js";

const POINTS = 7;
const [LOWEST, HIGHEST] = [1, 10];
const MARGIN = 8;
const OWN = "Your own";
/** @type {Record<string, number[]>} */
const SHAPES = {
  "Warm up": [3, 3, 4, 5, 5, 6, 7],
  "Build to a peak": [4, 5, 6, 7, 8, 9, 7],
  "Two waves": [5, 7, 9, 6, 7, 9, 6],
  "Wind down": [8, 8, 7, 6, 5, 4, 3],
};

/** @param {number} value @param {number} least @param {number} most */
const within = (value, least, most) => Math.min(Math.max(value, least), most);

/** Each finished change sends a `change` event up from `shape` or from `drawing`. */
export function energyCurve() {
  const sliders = Array.from({ length: POINTS }, (_, point) =>
    h("input.unseen", {
      type: "range",
      min: LOWEST,
      max: HIGHEST,
      "aria-label": `Energy at point ${point + 1} of ${POINTS}`,
    }),
  );
  const canvas = h("canvas", { "aria-hidden": "true" });
  const hint = h("span.muted", {}, "Draw the energy here");
  const drawing = h(".energy-curve", {}, canvas, hint, sliders);
  const shape = h("select", {}, options([["", "Any"], ...[...Object.keys(SHAPES), OWN].map((name) => [name, name])]));
  const points = () => (shape.value ? sliders.map((slider) => slider.valueAsNumber) : []);
  /** The energy of each track that is proposed. @type {(number | null)[]} */
  let proposed = [];

  function paint() {
    const { context, width, height } = surface(canvas);
    const { color, borderColor } = getComputedStyle(canvas);
    const y = (/** @type {number} */ energy) => MARGIN + (1 - energy / HIGHEST) * (height - MARGIN);
    const each = width / proposed.length;
    context.fillStyle = borderColor;
    for (const [place, energy] of proposed.entries()) {
      if (energy) context.fillRect(place * each + 1, y(energy), Math.max(each - 2, 1), height);
    }
    const dots = points().map((energy, point) => [MARGIN + (point / (POINTS - 1)) * (width - 2 * MARGIN), y(energy)]);
    Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: 2 });
    context.beginPath();
    for (const [across, down] of dots) context.lineTo(across, down);
    context.stroke();
    for (const [point, [across, down]] of dots.entries()) {
      context.beginPath();
      context.arc(across, down, sliders[point] === document.activeElement ? MARGIN : 4, 0, 2 * Math.PI);
      context.fill();
    }
    hint.hidden = dots.length > 0;
  }

  /** @param {PointerEvent} event */
  function drawAt({ offsetX, offsetY }) {
    const point = within(
      Math.round(((offsetX - MARGIN) / (canvas.clientWidth - 2 * MARGIN)) * (POINTS - 1)),
      0,
      POINTS - 1,
    );
    const energy = (1 - (offsetY - MARGIN) / (canvas.clientHeight - MARGIN)) * HIGHEST;
    sliders[point].valueAsNumber = within(Math.round(energy), LOWEST, HIGHEST);
    shape.value = OWN;
    paint();
  }

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    drawAt(event);
  };
  canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && drawAt(event);
  canvas.onlostpointercapture = () => drawing.dispatchEvent(new Event("change", { bubbles: true }));
  drawing.addEventListener("input", () => {
    shape.value = OWN;
  });
  for (const type of ["input", "focusin", "focusout"]) drawing.addEventListener(type, paint);
  shape.addEventListener("change", () => {
    for (const [point, energy] of SHAPES[shape.value]?.entries() ?? []) sliders[point].valueAsNumber = energy;
    paint();
  });
  new ResizeObserver(paint).observe(canvas);

  /** @param {Track[]} tracks */
  function showProposed(tracks) {
    proposed = tracks.map(({ energy }) => energy);
    paint();
  }
  return { shape, drawing, points, showProposed };
}
