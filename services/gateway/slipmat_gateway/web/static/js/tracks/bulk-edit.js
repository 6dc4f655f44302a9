// The dialog that tags several tracks. It shows what they have in common, and sends only the fields that were touched.

import { api } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { $, button, field, h, icon, options } from "../lib/dom.js";
import { count, number, sentence } from "../lib/format.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { COLOURS, splitLabels } from "./parts.js";

/** @typedef {{ values: Record<string, unknown>, mixed: readonly string[], labels: Record<string, number> }} Common */

/** More tracks than this are edited as long work, which shows its progress and holds up no other write. */
const MOST_AT_ONCE = 500;
const MOST_LABELS_SHOWN = 12;
const UNCHANGED = "unchanged";
const TEXTS = {
  genre: "Genre",
  artist: "Artist",
  album: "Album",
  album_artist: "Album artist",
  remixer: "Remixer",
  record_label: "Record label",
  year: "Year",
  comment: "Comment",
};
const CHOICES = {
  rating: [0, 1, 2, 3, 4, 5].map((stars) => [String(stars), "★".repeat(stars) || "None"]),
  energy: [["0", "Automatic"], ...Array.from({ length: 10 }, (_, level) => [`${level + 1}`, `${level + 1}`])],
  colour: [["", "None"], ...COLOURS.map((colour) => [colour, sentence(colour)])],
  kind: [
    ["track", "Track"],
    ["sample", "Sample"],
  ],
};
const NUMBERS = ["year", "rating", "energy"];

/** @param {{ track_ids: string[], name: string }} chosen */
export function editTracks({ track_ids, name }) {
  /** What the user has put in each field that they touched. An empty text clears the field. @type {Map<string, string>} */
  const touched = new Map();
  /** @param {{ currentTarget: HTMLInputElement | HTMLSelectElement }} event */
  const oninput = ({ currentTarget }) => void touched.set(currentTarget.name, currentTarget.value);

  /** @param {string} name @param {string} label @param {Common | null} common */
  function text(name, label, common) {
    const isMixed = common?.mixed.includes(name);
    const input = h("input", {
      name,
      value: String(common?.values[name] || ""),
      placeholder: touched.has(name) ? "None" : isMixed && "Several",
      autocomplete: "off",
      dir: "auto",
      ...(name === "year" && { inputmode: "numeric", pattern: "\\d{0,4}", title: "A year, such as 1999" }),
      oninput(event) {
        oninput(event);
        event.currentTarget.placeholder = "None";
      },
    });
    const clear = () => type(name, () => "");
    const clearButton = button(icon("close"), clear, "quiet.square", {
      "aria-label": `Clear the ${label.toLowerCase()}`,
      tabindex: -1,
    });
    return h(
      ".clearable",
      { key: name },
      field(label, input),
      (isMixed || Boolean(common?.values[name])) && clearButton,
    );
  }

  /** Changes a field as typing in it does. @param {string} name @param {(text: string) => string} edit */
  function type(name, edit) {
    const input = $(`dialog input[name=${name}]`);
    if (!(input instanceof HTMLInputElement)) return;
    input.value = edit(input.value);
    input.dispatchEvent(new Event("input"));
    input.focus();
  }

  /** @param {string} name @param {string[][]} pairs @param {Common | null} common */
  function choice(name, pairs, common) {
    const agree = common && !common.mixed.includes(name);
    const shared = agree ? String(common.values[name] ?? pairs[0][0]) : UNCHANGED;
    const all = agree ? pairs : [[UNCHANGED, common ? "Several" : "Unchanged"], ...pairs];
    return field(sentence(name), h("select", { name, oninput }, options(all, touched.get(name) ?? shared)));
  }

  /** @param {Common} common */
  function labelsInUse({ labels }) {
    const commonest = Object.entries(labels)
      .sort(([, a], [, b]) => b - a)
      .slice(0, MOST_LABELS_SHOWN);
    const chips = commonest.map(([label, size]) => {
      const remove = () => type("remove", (text) => [...new Set([...splitLabels(text), label])].join(", "));
      const words = [label, track_ids.length > 1 && ` ${number(size)}`, icon("close")];
      return button(words, remove, "badge.info", { "aria-label": `Remove the tag ${label}` });
    });
    return chips.length > 0 && h(".row", {}, h("span.muted", {}, "My tags now"), chips);
  }

  return ask({
    title: `Tag ${name}`,
    action: "Save",
    body: h(
      ".fields.pair",
      {},
      field("Add to my tags", h("input", { name: "add", placeholder: "warm-up, peak time", autocomplete: "off" })),
      field("Remove from my tags", h("input", { name: "remove", autocomplete: "off" })),
    ),
    initial: /** @type {Common | null} */ (null),
    load: () => api.post("/api/tracks/values", { track_ids }),
    view: ({ shown }) => ({
      body: [
        shown && labelsInUse(shown),
        h(
          ".fields.pair",
          {},
          Object.entries(TEXTS).map(([name, label]) => text(name, label, shown)),
        ),
        h(
          ".fields",
          { key: "choices" },
          Object.entries(CHOICES).map(([name, pairs]) => choice(name, pairs, shown)),
        ),
        h("p.muted", {}, "Only what you change is saved. Your files stay as they are."),
      ],
    }),
    async submit({ add, remove }, { progress }) {
      const changes = [...touched].filter(([name, value]) => !(name in CHOICES && value === UNCHANGED));
      const details = Object.fromEntries(
        changes.map(([name, value]) => [name, NUMBERS.includes(name) ? Number(value) : value.trim()]),
      );
      const request = {
        track_ids,
        details,
        add_labels: splitLabels(add),
        remove_labels: splitLabels(remove),
        wait: track_ids.length <= MOST_AT_ONCE,
      };
      /** @param {{ changed: number }} result */
      const describe = ({ changed }) => ({
        text: changed ? `Changed ${count(changed, "track")}.` : "Nothing had to change.",
        undoable: changed > 0,
      });
      const answer = await write.patch("/api/tracks", request, {
        notice: (answer) => ("changed" in answer ? describe(answer) : null),
      });
      if ("operation" in answer) {
        const text = `Tagging ${name}…`;
        progress({ text });
        await complete(/** @type {{ operation: string }} */ (answer), describe, ({ done, total, detail }) =>
          progress({ text, done, total, detail }),
        );
      }
      return true;
    },
  });
}
