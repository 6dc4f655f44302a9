// The dialog that sets cues in many tracks, and in which the template is changed.

import { CUE_COLOURS, cueColour, padName } from "../deck/cue-colours.js";
import { api } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { $$, button, field, h, icon, iconButton, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count } from "../lib/format.js";
import { complete } from "../lib/undo.js";
import { newId, write } from "../lib/writes.js";

/** @typedef {Api["TemplateCue"] & { key: string }} Row */
/** @typedef {{ changed: number, cues: number, kept: number, not_ready: number }} Applied */

/** @type {Record<Api["Landmark"], string>} */
const LANDMARKS = {
  mix_in: "Mix in",
  vocal: "First vocal",
  build: "Build",
  drop: "Drop",
  breakdown: "Breakdown",
  second_drop: "Second drop",
  mix_out: "Mix out",
};
const PADS = [0, 1, 2, 3, 4, 5, 6, 7];
const OFFSETS = [-64, -32, -16, -8, -4, 0, 4, 8, 16, 32, 64];
const LOOPS = [0, 1, 2, 4, 8, 16];
const MOST_CUES = 24;

/** @param {number} bars */
const offsetName = (bars) => (bars ? `${count(Math.abs(bars), "bar")} ${bars < 0 ? "before" : "after"}` : "Right at");
/** A template that came through the API may hold a value that is not usually offered. @param {number[]} usual @param {number | null | undefined} held */
const including = (usual, held) => (held == null || usual.includes(held) ? usual : [...usual, held]);

/** @param {Row} row @param {() => void} redraw @param {() => void} remove */
function cueRow(row, redraw, remove) {
  /** @param {string} label @param {(string | number)[][]} pairs @param {unknown} chosen @param {(value: string) => Partial<Row>} changes */
  function choice(label, pairs, chosen, changes) {
    /** @param {{ currentTarget: HTMLSelectElement }} event */
    function onchange({ currentTarget }) {
      Object.assign(row, changes(currentTarget.value));
      redraw();
    }
    return field(h("span", {}, label), h("select", { onchange }, options(pairs, chosen)));
  }
  const pads = [...including(PADS, row.pad).map((pad) => [pad, padName(pad)]), ["", "None"]];
  const offsets = including(OFFSETS, row.bars).map((bars) => [bars, offsetName(bars)]);
  const loops = including(LOOPS, row.loop_bars).map((bars) => [bars, bars ? count(bars, "bar") : "None"]);
  const colours = [...Object.entries(CUE_COLOURS).map(([name, colour]) => [colour, name]), ["", "Usual"]];
  if (row.colour && !Object.values(CUE_COLOURS).includes(row.colour)) colours.push([row.colour, row.colour]);
  const name = h("input", {
    value: row.name,
    maxlength: 100,
    dir: "auto",
    oninput: ({ currentTarget }) => void Object.assign(row, { name: currentTarget.value }),
  });
  return h(
    "li.template-cue",
    { key: row.key, "--cue": cueColour({ seconds: 0, ...row }) },
    choice("Pad", pads, row.pad ?? "", (pad) => ({ pad: pad ? Number(pad) : null })),
    field(h("span", {}, "Name"), name),
    choice("Where", offsets, row.bars, (bars) => ({ bars: Number(bars) })),
    choice("Landmark", Object.entries(LANDMARKS), row.at, (at) => ({ at: /** @type {Api["Landmark"]} */ (at) })),
    choice("Loop", loops, row.loop_bars, (bars) => ({ loop_bars: Number(bars) })),
    choice("Colour", colours, row.colour ?? "", (colour) => ({ colour: colour || null })),
    iconButton("close", `Remove ${row.name || "this cue"}`, remove),
  );
}

/** @param {Applied} result */
function describe({ changed, cues, kept, not_ready }) {
  const sentences = [
    changed ? `Set ${count(cues, "cue")} in ${count(changed, "track")}.` : "No cue had to change.",
    kept > 0 && `${count(kept, "cue was", "cues were")} left out to keep your own.`,
    not_ready > 0 &&
      `${count(not_ready, "track has", "tracks have")} no analysed beat, or ${not_ready === 1 ? "is a sample" : "are samples"}.`,
  ];
  return { text: sentences.filter(Boolean).join(" "), undoable: changed > 0 };
}

/** @param {{ track_ids: string[], name: string }} chosen */
export function setCues({ track_ids, name }) {
  /** @type {Row[]} */
  let rows = [];
  const [list, adding] = [h("ol.template-cues"), h(".row")];
  const [mirror, arrivals] = [0, 1].map(() => h("input", { type: "checkbox" }));
  const form = h(
    ".stack",
    { hidden: true },
    list,
    adding,
    h("label.check", {}, mirror, "Mirror each hot cue as a memory cue"),
    h("label.check", {}, arrivals, "Also set these cues in new tracks, as they are analysed"),
    h("p.muted", {}, "Your own and imported cues always stay. A pad stays empty in a track that lacks its landmark."),
  );

  function redraw() {
    /** @param {Row} row */
    const remover = (row) => () => {
      rows = rows.filter((other) => other !== row);
      redraw();
    };
    draw(
      list,
      rows.map((row) => cueRow(row, redraw, remover(row))),
    );
    draw(adding, button([icon("plus"), "Add a cue"], add, "", { disabled: rows.length >= MOST_CUES }));
  }

  function add() {
    const pad = PADS.find((free) => rows.every((row) => row.pad !== free)) ?? null;
    rows.push({ key: newId(), at: "second_drop", bars: 0, loop_bars: 0, pad, name: "", colour: null });
    redraw();
  }

  return ask({
    title: `Set cues in ${name}`,
    action: "Set cues",
    wide: true,
    body: form,
    async load() {
      const { template, new_tracks = false } = await api.get("/api/cues/settings");
      rows = template?.cues.map((cue) => ({ ...cue, key: newId() })) ?? [];
      [mirror.checked, arrivals.checked, form.hidden] = [Boolean(template?.memory_cues), new_tracks, false];
      redraw();
      $$("dialog[open] button.primary").at(-1)?.focus();
    },
    async submit(_, { progress }) {
      const template = { cues: rows.map(({ key: _key, ...cue }) => cue), memory_cues: mirror.checked };
      await write.patch("/api/cues/settings", { template, new_tracks: arrivals.checked });
      const accepted = await write.post("/api/cues/suggested", { track_ids, template });
      const text = `Setting cues in ${name}…`;
      progress({ text });
      await complete(accepted, describe, ({ done, total, detail }) => progress({ text, done, total, detail }));
      return true;
    },
  });
}
