// /library/requests

import { crateHref, loadCrates, nameInput } from "../crates/crates.js";
import { api, Problem } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { button, field, h, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { clock, count, number } from "../lib/format.js";
import { loading } from "../lib/states.js";
import { Store } from "../lib/store.js";
import { write } from "../lib/writes.js";
import { titleOf } from "../tracks/parts.js";
import { markPlaying, playButton } from "../tracks/player.js";

/** @typedef {Api["RequestedSong"]} Song */

const MAX_FILE_BYTES = 4 << 20;

/** It outlasts the page, so that a look at a track does not lose the list. `picks` are the user's own, by line. */
const store = new Store({
  text: "",
  file: /** @type {File | null} */ (null),
  preferClean: false,
  songs: /** @type {Song[] | null} */ (null),
  picks: /** @type {Record<number, string>} */ ({}),
  trouble: "",
  isLoading: false,
});
let latest = Symbol();

/** @param {Song} song */
const asked = ({ artist, title }) => [artist, title].filter(Boolean).join(" - ");
/** @param {Song} song */
const chosen = ({ line, track_id, choices }) => choices.find(({ id }) => id === (store.state.picks[line] ?? track_id));
const chosenIds = () => [...new Set(store.state.songs?.flatMap((song) => chosen(song)?.id ?? []))];

/** @param {File} file @returns {Promise<string>} */
function inBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Problem({ detail: `${file.name} cannot be read. Open it again.` }));
    reader.readAsDataURL(file.slice(0, MAX_FILE_BYTES + 1)); // The server says so if it is too large.
  });
}

async function find() {
  const [attempt, { text, file, preferClean }] = [Symbol(), store.state];
  latest = attempt;
  store.set({ isLoading: true, trouble: "", songs: null, picks: {} });
  try {
    const list = file ? { file: await inBase64(file) } : { text };
    const { items } = await api.post("/api/request-list", { ...list, prefer_clean: preferClean });
    if (attempt === latest) store.set({ songs: items, isLoading: false });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (attempt === latest) store.set({ trouble: error.message, isLoading: false });
  }
}

function makeCrate() {
  const [track_ids, input] = [chosenIds(), nameInput(store.state.file?.name.replace(/\.[^.]*$/, "") ?? "Requests")];
  return ask({
    title: `New crate of ${count(track_ids.length, "track")}`,
    action: "Create",
    body: field("Name", input),
    opened: () => input.select(),
    async submit({ name }) {
      /** @param {Api["CrateDetail"]} crate @returns {import("../lib/writes.js").Notice} */
      const notice = (crate) => ({
        text: `Made “${crate.name}”, with ${count(crate.track_ids.length, "track")}.`,
        link: ["Open", crateHref(crate)],
      });
      await write.post("/api/crates", { name, track_ids }, { notice });
      await loadCrates();
    },
  });
}

/** @param {Song} song */
function row(song) {
  const track = chosen(song);
  const labels = song.choices.map((choice) => [
    choice.id,
    [`${choice.artist ?? "?"} - ${titleOf(choice)}`, choice.mix_name, clock(choice.duration_seconds), choice.container]
      .filter(Boolean)
      .join(" · "),
  ]);
  const none = song.track_id ? "Leave it out" : `Not found. ${count(labels.length, "song")} of this title by others`;
  const select = h(
    "select",
    {
      "aria-label": `Track for ${asked(song)}`,
      onchange: ({ currentTarget }) => store.set({ picks: { ...store.state.picks, [song.line]: currentTarget.value } }),
    },
    options([...labels, ["", none]], track?.id ?? ""),
  );
  return h(
    "li",
    { key: song.line, "data-track": track?.id },
    h(".asked", {}, h(".clip", { dir: "auto" }, asked(song)), song.note && h(".warn.toned", {}, song.note)),
    labels.length > 0 && h(".chosen", {}, track && playButton(track), select),
  );
}

/** @param {string} title @param {Song[]} songs @param {Child} [action] */
const panel = (title, songs, action) =>
  songs.length > 0 &&
  h(
    "section.panel",
    { key: title, "aria-label": title },
    h(".panel-head", {}, h("h2", {}, `${title}: ${number(songs.length)}`), action),
    h("ul.lines", {}, songs.map(row)),
  );

/** @param {Song[]} songs */
function results(songs) {
  const [found, doubtful, missing] = ["found", "check", "missing"].map((status) =>
    songs.filter((song) => song.status === status),
  );
  const lacking = [...new Set(songs.filter((song) => !chosen(song)).map(asked))].join("\n");
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(`${lacking.toWellFormed()}\n`)}`;
  const size = chosenIds().length;
  const summary = `${store.state.file?.name ?? "The list"} has ${count(songs.length, "song")}.`;
  return [
    h(
      ".row",
      {},
      h("span.grow", { role: "status" }, summary),
      lacking && h("a.button", { href, download: "missing.txt" }, "Save what is missing"),
      button(`Make a crate of ${count(size, "track")}`, makeCrate, "primary", { disabled: !size }),
    ),
    panel("Missing", missing),
    panel("To check", doubtful),
    panel("Found", found),
  ];
}

/** @param {Page} page */
export function mount(page) {
  const [form, text] = [page.$("form#list"), page.$("textarea")];
  const [picker, clean] = [page.$("input[type=file]"), page.$("input[name=prefer_clean]")];
  text.value ||= store.state.text;
  clean.checked ||= store.state.preferClean;

  store.watch(({ songs, trouble, isLoading }) => {
    const problem = trouble && h("p.note.bad", { role: "alert" }, trouble);
    draw(page.$("#matches"), isLoading ? loading("Looking…") : problem || (songs && results(songs)));
    markPlaying();
  }, page.signal);

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    store.set({ text: text.value, file: text.value.trim() ? null : store.state.file, preferClean: clean.checked });
    return find();
  });
  picker.addEventListener("change", () => {
    const [file] = picker.files ?? [];
    if (!file) return;
    [text.value, picker.value] = ["", ""];
    store.set({ text: "", file, preferClean: clean.checked });
    return find();
  });
  clean.addEventListener("change", () => {
    if (store.state.songs || store.state.isLoading) form.requestSubmit();
  });
  page.onLeave(() => store.set({ text: text.value, preferClean: clean.checked }));
  page.commands({ chooseFile: { run: () => picker.click() } });
}
