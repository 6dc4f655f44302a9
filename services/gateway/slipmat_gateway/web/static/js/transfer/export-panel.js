// Checking a set against the venue's players, and exporting it for the club or for another program.

import { api } from "../lib/api.js";
import { $, $$, badge, formValues, h, icon } from "../lib/dom.js";
import { bytes, count, number, sentence } from "../lib/format.js";
import { announceChange } from "../lib/live.js";
import { stored } from "../lib/stored.js";
import { write } from "../lib/writes.js";
import { Outcome } from "./following.js";
import { mountRecent } from "./recent.js";
import { describeReadiness, pathMaps, remarkLine, section, trackLine } from "./reports.js";
import { chooseSet } from "./set-choice.js";
import { mountDrives } from "./stick.js";

const REMEMBERED = ["to", "where", "folder", "base_path", "maps"];
const lastChoices = stored(localStorage, "export", /** @type {Record<string, string>} */ ({}));

/** @param {string} id @param {Child} label */
const downloadLink = (id, label, classes = "") =>
  h(`a.button.${classes}`, { href: `/api/exports/${id}/bundle`, download: true }, icon("download"), label);

/** @param {Api["ExportSummary"]} summary */
function contents({ tracks = 0, converted, unchanged, removed, set_aside }) {
  const parts = [
    count(tracks, "track"),
    converted && `${number(converted)} converted to AIFF`,
    unchanged && `${number(unchanged)} there already`,
    removed && `${number(removed)} removed`,
    set_aside && `${count(set_aside, "changed file")} moved to “Set aside”`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** @param {string} id */
async function describeExport(id) {
  const { summary, readiness, left_out, notes, taken_in, verification } = await api.get(`/api/exports/${id}`);
  const place = summary.folder ? `Written to ${summary.folder}: ` : "";
  const changed = (taken_in?.tracks_changed ?? 0) + (taken_in?.crates_changed ?? 0) + (taken_in?.crates_created ?? 0);
  return [
    h(
      ".row",
      {},
      !summary.folder && downloadLink(id, `Download ${bytes(summary.size_bytes ?? 0)}`, "primary"),
      h("span.grow.wraps", {}, `${place}${contents(summary)}.`),
      verification?.sound && badge("Passed its check", "good"),
      left_out.length > 0 && badge(`${count(left_out.length, "track")} left out`, "bad"),
    ),
    Boolean(taken_in?.gigs_added || taken_in?.gigs_changed) &&
      h("p.note.good", {}, "What you played from it is now under ", h("a", { href: "/library/gigs" }, "Gigs"), "."),
    changed > 0 && h("p.note.good", {}, `What was done on the drive came in first: ${count(changed, "change")}.`),
    summary.next_step && h("p.note.info", {}, summary.next_step),
    readiness ? describeReadiness(readiness) : section("Left out", left_out, trackLine, { open: true }),
    section("Notes", notes, remarkLine),
  ];
}

/** @param {Api["TransferItem"]} item */
function describeRecent({ id, result, has_download }) {
  const { to, tracks, folder } = /** @type {Api["ExportSummary"]} */ (result);
  const link = has_download && downloadLink(id, "Download again", "quiet");
  return { what: `${sentence(to ?? "bundle")}, ${count(tracks ?? 0, "track")}`, place: folder, link };
}

/** "Any of them" excludes the others, and stands in when none is ticked. @param {HTMLFormElement} form */
function wirePlayers(form) {
  const boxes = $$("input[name=players]", form);
  const [any, ...named] = boxes;
  for (const box of boxes) {
    box.addEventListener("change", () => {
      if (box === any) for (const player of named) player.checked = false;
      any.checked = !named.some(({ checked }) => checked);
    });
  }
  return () =>
    /** @type {Api["ExportRequest"]["players"]} */ (boxes.filter((box) => box.checked).map((box) => box.value));
}

/** Each part of the form names the kinds of export, and the place, that it is for. @param {HTMLFormElement} form */
function showFittingFields(form) {
  const [to, where] = ["to", "where"].map((name) => $(`select[name=${name}]`, form).value);
  for (const part of $$("fieldset[data-to], fieldset[data-where]", form)) {
    const fits = (part.dataset.to?.split(" ").includes(to) ?? true) && (part.dataset.where ?? where) === where;
    part.hidden = !fits;
    part.disabled = !fits;
  }
}

/** @param {HTMLFormElement} form */
function rememberChoices(form) {
  const fields = $$("input[name], select[name], textarea[name]", form).filter(({ name }) => REMEMBERED.includes(name));
  for (const field of fields) field.value = lastChoices.get()[field.name] ?? field.value;
  form.addEventListener("input", () => lastChoices.set(Object.fromEntries(fields.map((f) => [f.name, f.value]))));
}

/** @param {HTMLFormElement} form */
function exportOptions(form) {
  const { to, folder, base_path, maps, all_aiff, keep_current, replace } = formValues(form);
  return {
    to: /** @type {Api["ExportRequest"]["to"]} */ (to),
    folder: folder?.trim() || null,
    base_path: base_path?.trim() || null,
    map: pathMaps(maps ?? ""),
    all_aiff: Boolean(all_aiff),
    keep_current: Boolean(keep_current),
    replace: Boolean(replace),
  };
}

/** @param {Page} page @param {Promise<boolean>} usesFolders */
export async function mountExport(page, usesFolders) {
  const form = page.$("form#export-form");
  const outcome = new Outcome(page, page.$("#export-result"), page.$("fieldset#export-controls"));
  const players = wirePlayers(form);
  const choosing = chooseSet(page, page.$("#export-form select[name=set]"));
  const chosen = async () => ({ ...(await choosing)(), players: players() });

  /** @param {() => Promise<{ operation: string }>} start */
  const followExport = (start) =>
    outcome
      .follow({
        doing: "Exporting",
        start,
        report: describeExport,
        cancel: (id) => api.post(`/api/exports/${id}/cancel`),
      })
      .finally(announceChange);
  /** @param {string} operation */
  const showExport = (operation) => followExport(async () => ({ operation }));

  rememberChoices(form);
  showFittingFields(form);
  form.addEventListener("input", () => {
    showFittingFields(form);
    outcome.hide();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const options = exportOptions(form);
    followExport(async () => write.post("/api/exports", { ...(await chosen()), ...options }));
  });
  page.$("#check-readiness").addEventListener("click", () => {
    const { to, folder } = exportOptions(form);
    const drive = { folder: to === "stick" ? folder : null };
    outcome.follow({
      doing: "Checking",
      start: async () => api.post("/api/readiness", { ...drive, ...(await chosen()) }),
      report: async (id) => describeReadiness(await api.get(`/api/readiness/${id}`)),
    });
  });
  const listing = mountRecent(page, { kind: "export", describe: describeRecent, show: showExport });
  const [folders] = await Promise.all([usesFolders, listing, choosing]);
  if (!folders) page.$("#export-form select[name=where]").value = "zip";
  showFittingFields(form);
  await mountDrives(page, form);
}
