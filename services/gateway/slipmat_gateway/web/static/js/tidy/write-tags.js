// The dialog that writes tags to the files. It shows the server's preview, and confirms exactly that.

import { api, Problem } from "../lib/api.js";
import { ask, progressBar } from "../lib/dialog.js";
import { h, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count, number } from "../lib/format.js";
import { notify } from "../lib/notices.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { showLeftFiles } from "../tracks/deletion.js";
import { changeGrid } from "./changes.js";

/** @typedef {NonNullable<Api["WriteOptions"]["fields"]>} Fields */
/** @typedef {{ options: Api["WriteOptions"], plans: Api["FilePlan"][], tracks: number }} Preview */
/** @typedef {{ written: number, left_total: number, left: import("../tracks/deletion.js").LeftFile[] }} Result */

const FILES_AT_A_TIME = 200;
/** @type {Record<string, [label: string, isTicked: boolean, fields: Fields]>} */
const PARTS = {
  names: [
    "Names and numbers",
    true,
    [
      "title",
      "artist",
      "album",
      "album_artist",
      "genre",
      "composer",
      "remixer",
      "mix_name",
      "record_label",
      "grouping",
      "year",
      "track_number",
      "disc_number",
    ],
  ],
  remarks: ["Comments and ratings", true, ["comment", "rating"]],
  art: ["Covers that you set", true, ["art"]],
  music: ["BPM and key", false, ["bpm", "key"]],
  serato: ["Serato's cues and grid", false, ["serato"]],
};
const NOTATIONS = [
  ["musical", "Keys as Am"],
  ["camelot", "Keys as 8A"],
  ["open_key", "Keys as 1m"],
];

/** @param {Api["FilePlan"]} plan */
const fileLine = ({ track_id, path, changes = [], notes = [], detail }) =>
  h(
    "li",
    { key: track_id },
    h("strong.grow.wraps", { dir: "auto" }, path),
    detail && h("p.detail.bad", {}, detail),
    changes.length > 0 && h(".detail.plain", {}, changeGrid(changes)),
    notes.map((note) => h("p.detail.warn", {}, note)),
  );

/** It grows as it is scrolled. @param {Api["FilePlan"][]} sorted */
function fileList(sorted) {
  /** @param {Event} event */
  function onscroll({ currentTarget }) {
    const list = /** @type {HTMLElement} */ (currentTarget);
    if (list.scrollHeight - list.scrollTop > 3 * list.clientHeight) return;
    list.append(...sorted.slice(list.children.length, list.children.length + FILES_AT_A_TIME).map(fileLine));
  }
  const lines = sorted.slice(0, FILES_AT_A_TIME).map(fileLine);
  return h("ul.lines.bounded", { tabindex: 0, "aria-label": "Files", onscroll }, lines);
}

/** @param {Preview} preview */
function findings({ plans, tracks }) {
  const refused = plans.filter(({ reason }) => reason).length;
  const changing = plans.length - refused;
  const undoable = "Their audio stays the same, and Undo puts their old tags back.";
  return [
    changing > 0 &&
      h("p.note.warn", {}, `${count(changing, "file")} of ${number(tracks)} will be changed. ${undoable}`),
    refused > 0 && h("p.note.bad", {}, `${count(refused, "file")} cannot be written to.`),
    plans.length ? fileList(plans) : h("p", {}, "There is nothing to write: the files say what Slipmat shows."),
  ];
}

/** @param {import("../lib/handover.js").Handed} selection @param {string} name */
export async function writeTags(selection, name) {
  const ticks = Object.entries(PARTS).map(([name, [label, checked]]) =>
    h("label.check", {}, h("input", { type: "checkbox", name, checked }), label),
  );
  const notation = h("select", { name: "notation", "aria-label": "Key notation", hidden: true }, options(NOTATIONS));
  const choices = h("fieldset.row.fix-ticks", {}, ticks, notation);
  const reading = h("div");
  let latest = Symbol();

  /** @param {Record<string, string>} values @returns {Promise<Preview>} */
  async function load(values) {
    const attempt = Symbol();
    latest = attempt;
    notation.hidden = !values.music;
    const fields = Object.entries(PARTS).flatMap(([name, [, , fields]]) => (values[name] ? fields : []));
    const key_notation = /** @type {"musical"} */ (values.notation);
    /** @type {Preview} */
    const preview = { options: { fields, key_notation }, plans: [], tracks: 0 };
    for (let [cursor, done] = ["", 0]; latest === attempt; ) {
      const page = await api.post("/api/tags/write/preview", { ...selection, options: preview.options, cursor });
      preview.plans.push(...page.items);
      [preview.tracks, done, cursor] = [page.tracks, done + page.checked, page.next_cursor ?? ""];
      const text = `Read ${number(done)} of ${count(page.tracks, "file")}`;
      if (latest === attempt) draw(reading, cursor && progressBar({ text, done, total: page.tracks }));
      if (!cursor) break;
    }
    // Files that cannot be written to come first, so that they are not missed.
    preview.plans.sort((a, b) => Number(!a.reason) - Number(!b.reason) || a.path.localeCompare(b.path));
    return preview;
  }

  const result = await ask({
    title: `Write tags to the files of ${name}?`,
    action: "Write",
    danger: true,
    wide: true,
    body: [choices, reading],
    load,
    view({ shown }) {
      const files = shown.plans.filter(({ digest }) => digest).length;
      return { body: findings(shown), action: `Write ${count(files, "file")}`, blocked: !files };
    },
    opened: (dialog) => choices.addEventListener("change", dialog.reload),
    async submit(_, { shown, progress }) {
      const digests = Object.fromEntries(
        shown.plans.flatMap(({ track_id, digest }) => (digest ? [[track_id, digest]] : [])),
      );
      choices.disabled = true;
      progress({ text: "Starting…" });
      try {
        const accepted = await write.post("/api/tags/write", { digests, options: shown.options });
        const stop = () => api.post(`/api/tags/write/${accepted.operation}/stop`);
        return await complete(
          accepted,
          (/** @type {Result} */ { written, left_total }) => ({
            text: `Wrote tags to ${count(written, "file")}.`,
            tone: left_total ? "warn" : "good",
            undoable: written > 0,
          }),
          ({ done, total }) =>
            progress({ text: `Done ${number(done ?? 0)} of ${count(total ?? 0, "file")}`, done, total, stop }),
        );
      } catch (error) {
        if (!(error instanceof Problem && error.reason === "cancelled")) throw error;
        notify("Stopped. Any files that were written to keep their new tags.", {
          tone: "info",
          link: ["See them", "/library/activity"],
        });
        return null;
      } finally {
        choices.disabled = false;
      }
    },
  });
  latest = Symbol();
  if (result?.left_total)
    await showLeftFiles(`${count(result.left_total, "file was", "files were")} left unchanged`, result.left);
}
