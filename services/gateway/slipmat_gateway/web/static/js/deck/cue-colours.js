// How a cue looks: its pad's letter and its colour.

/** Colours that club players have, so that a cue looks the same on the deck. */
export const CUE_COLOURS = {
  Pink: "#ff127b",
  Red: "#e62828",
  Orange: "#e0641b",
  Yellow: "#c3af04",
  Green: "#28e214",
  Aqua: "#00e0ff",
  Blue: "#305aff",
  Purple: "#b432ff",
};

const PAD_COLOURS = ["#ff5c8a", "#57b6ff", "#5fd068", "#c28bff", "#3fd9c4", "#ff9f45", "#8f9dff", "#f2d544"];
const MEMORY_CUE = "#ff6b5e";
const EQUAL_CONTRAST = 0.179; // At this luminance black and white are equally easy to read.

/** @param {number} pad */
export const padName = (pad) => String.fromCharCode(65 + pad);

/** @param {Api["Cue"]} cue */
export const cueColour = ({ pad, colour }) =>
  colour ?? (pad == null ? MEMORY_CUE : PAD_COLOURS[pad % PAD_COLOURS.length]);

/** Black or white, whichever is read better on a colour. @param {string} colour */
export function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => (parseInt(colour.slice(at, at + 2), 16) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > EQUAL_CONTRAST ? "#000000" : "#ffffff";
}
