// The pads, the loop button, and the list of hot cues, memory cues and loops.

import { Problem } from "../lib/api.js";
import { $, button, h, icon, iconButton, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { clock, exactClock } from "../lib/format.js";
import { autosave } from "../lib/typing.js";
import { CUE_COLOURS, cueColour, inkOn, padName } from "./cue-colours.js";
import * as edits from "./cue-edits.js";
import { session } from "./session.js";
import { drawn } from "./timeline.js";
import { transport } from "./transport.js";

/** @typedef {import("./session.js").Cue} Cue */

const PADS = [0, 1, 2, 3, 4, 5, 6, 7];
const SAME_PLACE_SECONDS = 0.01;

/** The cue that was last set, pressed or dragged. The keys move that one. @type {string | undefined} */
let chosenId;

const onPad = (/** @type {number} */ pad) => session.cues.find((cue) => cue.pad === pad);
const chosen = () => session.cues.find(({ id }) => id === chosenId);

/** @param {Cue | undefined} cue */
export function chooseCue(cue) {
  chosenId = cue?.id;
  show();
}

/** @param {Api["Cue"]} cue */
function add(cue) {
  const before = new Set(session.cues.map(({ id }) => id));
  const adding = edits.addCue(cue);
  chooseCue(session.cues.find(({ id }) => !before.has(id)));
  return adding;
}

/** The loop that is playing, or else the playhead. @param {number | null} pad */
function addHere(pad) {
  const seconds = transport.loop?.seconds ?? edits.snapped(transport.seconds);
  const end_seconds = transport.loop?.end_seconds ?? null;
  const isThere = (/** @type {Cue} */ cue) =>
    cue.pad === pad && Math.abs(cue.seconds - seconds) < SAME_PLACE_SECONDS && !cue.end_seconds === !end_seconds;
  if (!session.cues.some(isThere)) return add({ seconds, end_seconds, pad, name: "" });
}

/** @param {Cue} cue */
function goTo(cue) {
  transport.setLoop(cue.end_seconds ? { seconds: cue.seconds, end_seconds: cue.end_seconds } : null);
  transport.seek(cue.seconds);
  chooseCue(cue);
}

/** @param {number} seconds */
function startLoop(seconds) {
  const end_seconds = Math.min(edits.afterBeats(seconds, Number($("select#loop-beats").value)), session.duration);
  if (end_seconds - seconds > SAME_PLACE_SECONDS) transport.setLoop({ seconds, end_seconds });
}

/** A change to a cue's time is heard at once if the deck rests on it, or plays its loop. */
function follow(/** @type {Cue} */ cue, /** @type {Promise<void>} */ saving) {
  const now = session.cues.find(({ id }) => id === cue.id) ?? cue;
  const isLooping = Boolean(cue.end_seconds) && transport.loop?.seconds === cue.seconds;
  const restsOnIt = !transport.playing && Math.abs(transport.seconds - cue.seconds) < SAME_PLACE_SECONDS / 10;
  if (isLooping || restsOnIt) goTo(now);
  else chooseCue(now);
  return saving;
}

const nudge = (/** @type {Cue} */ cue, /** @type {number} */ direction) => follow(cue, edits.nudgeCue(cue, direction));
const resize = (/** @type {Cue} */ cue, /** @type {number} */ beats) => follow(cue, edits.resizeLoop(cue, beats));

/** @param {Cue} cue @param {string} what */
function colourChoice(cue, what) {
  const colour = cue.colour?.toLowerCase() ?? "";
  const choices = [["", "Usual"], ...Object.entries(CUE_COLOURS).map(([name, value]) => [value, name])];
  if (!choices.some(([value]) => value === colour)) choices.push([colour, "Imported"]);
  return h(
    "select.cue-colour",
    {
      "aria-label": `Colour of ${what}`,
      title: "Colour",
      onchange: ({ currentTarget }) => edits.changeCue(cue, { colour: currentTarget.value || null }),
    },
    options(choices, colour),
  );
}

/** @param {Cue} cue @param {string} what */
function loopLength(cue, what) {
  /** @param {string} text */
  function save(text) {
    const [above, below = "1"] = text.replace(",", ".").split("/");
    const beats = Number(above) / Number(below);
    if (beats > 0 && Number.isFinite(beats)) return resize(cue, beats);
    throw new Problem({ detail: "Type a number of beats, such as 8 or 1/2." });
  }
  const value = String(Number(edits.beatsIn(cue).toFixed(2)));
  const input = h("input", { value, inputmode: "decimal", "aria-label": `Beats in ${what}`, ...autosave(save) });
  return h("label.loop-length", {}, icon("loop"), input, value === "1" ? "beat" : "beats");
}

/** @param {Cue} cue */
function line(cue) {
  const [time, colour] = [exactClock(cue.seconds), cueColour(cue)];
  const what = `the ${edits.kindOf(cue)} at ${time}`;
  const name = h("input.cue-name", {
    value: cue.name,
    placeholder: `Unnamed ${edits.kindOf(cue)}`,
    "aria-label": `Name of ${what}`,
    maxlength: 100,
    dir: "auto",
    ...autosave((text) => edits.changeCue(cue, { name: text })),
  });
  // Nudging has keys of its own, so Tab passes over its buttons.
  const mouseOnly = { tabindex: -1 };
  return h(
    "li",
    { key: cue.id, "aria-current": cue.id === chosenId && "true", "--cue": colour, "--ink": inkOn(colour) },
    button([h("span.cue-mark", {}, cue.pad == null ? "M" : padName(cue.pad)), time], () => goTo(cue), "quiet"),
    h(
      "fieldset",
      { disabled: !session.track.editable },
      name,
      cue.end_seconds ? loopLength(cue, what) : null,
      h(
        "span.group",
        { "data-repeats": true },
        iconButton("left", `Move ${what} earlier`, () => nudge(cue, -1), mouseOnly),
        iconButton("right", `Move ${what} later`, () => nudge(cue, 1), mouseOnly),
      ),
      colourChoice(cue, what),
      iconButton("close", `Delete ${what}`, () => edits.removeCue(cue)),
    ),
  );
}

/** @param {Api["SuggestedCue"]} suggestion */
function offer({ name, seconds }) {
  const take = () => add({ name, seconds: edits.snapped(seconds), pad: PADS.find((pad) => !onPad(pad)) ?? null });
  return button([icon("plus"), name, h("span.muted", {}, clock(seconds))], take, "", { key: seconds });
}

function show() {
  if (!session.isOpen) return;
  const cues = session.cues.toSorted((one, other) => one.seconds - other.seconds || one.id.localeCompare(other.id));
  for (const pad of PADS) {
    const [element, cue] = [$(`.pad[data-value="${pad + 1}"]`), onPad(pad)];
    element.style.setProperty("--cue", cue ? cueColour(cue) : null);
    element.style.setProperty("--ink", cue ? inkOn(cueColour(cue)) : null);
    element.classList.toggle("filled", Boolean(cue));
    element.title = `${cue ? "Go to" : "Set"} hot cue ${padName(pad)} (key ${pad + 1})`;
  }
  draw($("#cues"), cues.map(line));
  $("#no-cues").hidden = cues.length > 0;
  const isTaken = (/** @type {number} */ seconds) =>
    cues.some((cue) => Math.abs(cue.seconds - edits.snapped(seconds)) < SAME_PLACE_SECONDS);
  const offers = session.track.editable ? drawn.timeline.suggested_cues.filter((cue) => !isTaken(cue.seconds)) : [];
  draw($("#suggested-cues"), offers.length > 0 && h("span.muted", {}, "Suggested"), offers.map(offer));
}

/** Runs on the cue that `find` gives, if it gives one. */
const withCue =
  (/** @type {(key: string) => Cue | undefined} */ find, /** @type {(cue: Cue, key: string) => unknown} */ act) =>
  (/** @type {string} */ key) => {
    const cue = find(key);
    return cue && act(cue, key);
  };
const padOf = (/** @type {string} */ key) => Number(key.at(-1)) - 1;

/** @param {Page} page */
export function mountCues(page) {
  edits.snapping.isOn = true;
  page.commands({
    pad: {
      keys: PADS.map((pad) => `${pad + 1}`),
      shown: ["1 to 8"],
      label: "Set hot cue A to H, or go to it",
      run(key) {
        const cue = onPad(padOf(key));
        return cue ? goTo(cue) : addHere(padOf(key));
      },
    },
    clearPad: {
      keys: PADS.map((pad) => `Shift+${pad + 1}`),
      shown: ["Shift+1 to 8"],
      label: "Delete a hot cue",
      run: withCue((key) => onPad(padOf(key)), edits.removeCue),
    },
    memoryCue: { keys: ["M"], label: "Add a memory cue, or keep the loop", run: () => addHere(null) },
    loop: {
      keys: ["L"],
      label: "Start or leave a loop",
      run: () => (transport.loop ? transport.setLoop(null) : startLoop(edits.snapped(transport.seconds))),
    },
    nudgeCue: {
      keys: ["Alt+ArrowLeft", "Alt+ArrowRight"],
      label: "Move the last cue used by a beat, or by 5 ms with Snap off",
      repeats: true,
      run: withCue(chosen, (cue, key) => nudge(cue, key.endsWith("Left") ? -1 : 1)),
    },
    resizeLoop: {
      keys: ["Alt+ArrowDown", "Alt+ArrowUp"],
      label: "Halve or double the last loop used",
      run: withCue(
        chosen,
        (cue, key) => cue.end_seconds && resize(cue, edits.beatsIn(cue) * (/Up/.test(key) ? 2 : 0.5)),
      ),
    },
    snap: {
      keys: ["S"],
      label: "Snap cues to the grid",
      run() {
        edits.snapping.isOn = !edits.snapping.isOn;
        $("[data-command=snap]").ariaPressed = String(edits.snapping.isOn);
      },
    },
  });

  session.on(page, "change", show);
  page.on(drawn, "change", show);
  page.on(transport, "change", () => {
    $("[data-command=loop]").ariaPressed = String(Boolean(transport.loop));
  });
  page.$("#loop-beats").addEventListener("change", () => {
    if (!transport.loop) return;
    const { seconds } = transport.loop;
    startLoop(seconds);
    transport.seek(seconds);
  });
}
