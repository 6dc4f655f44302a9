// Two rules for the mouse and for touch, which hold on every page.

import { closest } from "./dom.js";

const CLICKED_CONTROLS = "button, a, summary, input:is([type=checkbox], [type=radio], [type=range])";
let usingPointer = false;

/**
 * A double click acts once. Its second click would land on whatever has taken the place of the first one's target.
 * Buttons that are meant to be tapped quickly lie within an element with `data-repeats`.
 * @param {MouseEvent} event
 */
function dropSecondClick(event) {
  if (event.detail < 2 || !closest(event, "button, a") || closest(event, "[data-repeats]")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/**
 * A control that was clicked does not keep the focus, or Space and the arrows would work it instead of the page.
 * @param {HTMLElement | null} control
 */
function giveFocusBack(control) {
  if (usingPointer && control && !control.closest("dialog")) control.blur();
}

export function watchPointer() {
  const early = { capture: true };
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(
      type,
      () => {
        usingPointer = type === "pointerdown";
      },
      early,
    );
  }
  addEventListener("click", (event) => giveFocusBack(closest(event, CLICKED_CONTROLS)), early);
  addEventListener("click", dropSecondClick, early);
  addEventListener("change", (event) => giveFocusBack(closest(event, "select, input[type=range]")));
}
