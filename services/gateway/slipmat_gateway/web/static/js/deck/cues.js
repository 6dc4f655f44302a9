// @ts-nocheck
// Hot cues, memory cues and loops. Each change is saved at once, and can be undone.

import { $, button, fill, h, icon, iconButton } from "../lib/dom.js";
import { draw, memo } from "../lib/draw.js";
import { clock, exactClock } from "../lib/format.js";
import { beatAt, nearestBeat } from "../music/grid.js";
import { cueColour, padName } from "./drawing.js";
import { session } from "./session.js";
import { drawn } from "./timeline.js";
import { transport } from "./transport.js";

const PADS = [0, 1, 2, 3, 4, 5, 6, 7];
const BPM_WITHOUT_GRID = 120;
let snaps = true;

const place = (seconds) => (snaps ? (nearestBeat(session.beats, seconds)?.seconds ?? seconds) : seconds);
const isSame = (one, other) =>
  one.seconds === other.seconds && one.pad === other.pad && one.end_seconds === other.end_seconds;
const saveCues = (change) => session.save("put", "/cues", ({ cues }) => ({ cues: change(cues) }));

async function edit(change) {
  if (!session.track.editable) return;
  const { id } = session.track;
  let before;
  await saveCues((cues) => {
    before = cues;
    return change(cues);
  });
  if (id === session.track?.id) session.remember(() => saveCues(() => before));
}

const add = (cue) =>
  edit((cues) => [...cues.filter((other) => !isSame(other, cue) && (cue.pad === null || other.pad !== cue.pad)), cue]);
const remove = (cue) => edit((cues) => cues.filter((other) => !isSame(other, cue)));
const rename = (cue, name) => edit((cues) => cues.map((other) => (isSame(other, cue) ? { ...other, name } : other)));

/** The loop that is playing, or else the playhead. */
const here = (pad) => ({
  seconds: transport.loop?.seconds ?? place(transport.seconds),
  end_seconds: transport.loop?.end_seconds ?? null,
  pad,
});

function goTo(cue) {
  transport.setLoop(cue.end_seconds ? cue : null);
  transport.seek(cue.seconds);
}

const onPad = (pad) => session.track.cues.find((cue) => cue.pad === pad);
const pressPad = (pad) => (onPad(pad) ? goTo(onPad(pad)) : add(here(pad)));

const toggleLoop = () => (transport.loop ? transport.setLoop(null) : startLoop(place(transport.seconds)));

function startLoop(seconds) {
  const [count, { beats }] = [Number($("#loop-beats").value), session];
  const [first, last] = [0, count].map((offset) => beats[beatAt(beats, seconds) + offset]);
  const length = first && last ? last.seconds - first.seconds : (count * 60) / (session.bpm ?? BPM_WITHOUT_GRID);
  const end_seconds = Math.min(seconds + length, session.duration);
  if (end_seconds - seconds > 0.01) transport.setLoop({ seconds, end_seconds });
}

function line(cue) {
  const kind = cue.end_seconds ? "loop" : cue.pad === null ? "memory cue" : "hot cue";
  const [time, disabled] = [exactClock(cue.seconds), !session.track.editable];
  const mark = h("span.cue-mark", { "--cue": cueColour(cue) }, cue.pad === null ? "M" : padName(cue.pad));
  const name = {
    value: cue.name,
    placeholder: `Unnamed ${kind}`,
    "aria-label": `Name of the ${kind} at ${time}`,
    maxlength: 100,
    disabled,
  };
  return h(
    "li",
    {},
    button(
      [mark, time, cue.end_seconds && [icon("loop"), `${(cue.end_seconds - cue.seconds).toFixed(1)} s`]],
      () => goTo(cue),
      "quiet",
    ),
    h("input", { ...name, onchange: ({ target }) => rename(cue, target.value) }),
    iconButton("close", `Delete the ${kind} at ${time}`, () => remove(cue), { disabled }),
  );
}

function show() {
  if (!session.track) return;
  const { cues, editable } = session.track;
  PADS.forEach((pad) => {
    const [element, cue] = [$(`.pad[data-value="${pad + 1}"]`), onPad(pad)];
    element.style.setProperty("--cue", cue ? cueColour(cue) : null);
    element.classList.toggle("filled", Boolean(cue));
    element.title = element.ariaLabel = `${cue ? "Go to" : "Set"} hot cue ${padName(pad)} (${pad + 1})`;
  });
  draw(
    $("#cues"),
    cues.map((cue) => memo(JSON.stringify(cue), editable, () => line(cue))),
  );
  $("#no-cues").hidden = cues.length > 0;
  const isTaken = ({ seconds }) => cues.some((cue) => Math.abs(cue.seconds - place(seconds)) < 0.01);
  const offers = editable ? drawn.timeline.suggested_cues.filter((cue) => !isTaken(cue)) : [];
  fill($("#suggested-cues"), offers.length > 0 && h("span.muted", {}, "Suggested"), offers.map(offer));
}

function offer({ name, seconds }) {
  const take = () =>
    add({ name, seconds: place(seconds), end_seconds: null, pad: PADS.find((pad) => !onPad(pad)) ?? null });
  return button([icon("plus"), name, h("span.muted", {}, clock(seconds))], take);
}

const digits = (prefix) => PADS.map((pad) => `${prefix}${pad + 1}`);
/** @param {Page} page */
export function mountCues(page) {
  snaps = true;
  page.commands({
    pad: { keys: digits(""), shown: ["1 to 8"], label: "Set a hot cue, or go to it", run: (key) => pressPad(key - 1) },
    clearPad: {
      keys: digits("Shift+"),
      shown: ["Shift+1 to 8"],
      label: "Delete a hot cue",
      run: (key) => onPad(key.at(-1) - 1) && remove(onPad(key.at(-1) - 1)),
    },
    memoryCue: { keys: ["M"], label: "Add a memory cue, or keep the loop", run: () => add(here(null)) },
    loop: { keys: ["L"], label: "Start or leave a loop", run: toggleLoop },
    snap: {
      keys: ["S"],
      label: "Snap cues to the grid",
      run: () => {
        snaps = !snaps;
        $("[data-command=snap]").ariaPressed = String(snaps);
      },
    },
  });

  session.on(page, "track", show);
  page.on(drawn, "change", show);
  page.on(transport, "change", () => ($("[data-command=loop]").ariaPressed = String(Boolean(transport.loop))));
  $("#loop-beats").addEventListener("change", () => {
    if (!transport.loop) return;
    startLoop(transport.loop.seconds);
    transport.seek(transport.loop.seconds);
  });
}
