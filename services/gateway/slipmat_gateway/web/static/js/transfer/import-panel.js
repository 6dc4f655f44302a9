// Importing another program's library or a playlist. It is always previewed first.

import { api, request, withQuery } from "../lib/api.js";
import { button, facts, formValues, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count, day, number } from "../lib/format.js";
import { announceChange } from "../lib/live.js";
import { undo } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { Outcome } from "./following.js";
import { mountRecent } from "./recent.js";
import { pathMaps, remarkLine, section } from "./reports.js";

/** @param {Api["ImportChange"]} change */
function changeLine({ track_id, crate_id, name, what }) {
  const href = (track_id && `/library/tracks/${track_id}`) || (crate_id && `/library/crates/${crate_id}`);
  return h("li", {}, h(`${href ? "a" : "span"}.grow.wraps`, { href, dir: "auto" }, name), h("span.detail", {}, what));
}

/** @param {Api["ImportSummary"]} summary */
function headline({ preview, source_name, tracks_changed = 0, ...summary }) {
  const crates = (summary.crates_created ?? 0) + (summary.crates_changed ?? 0) + (summary.crates_removed ?? 0);
  const gigs = (summary.gigs_added ?? 0) + (summary.gigs_changed ?? 0);
  const counts = [count(tracks_changed, "track"), count(crates, "crate"), ...(gigs ? [count(gigs, "gig")] : [])];
  const changes = new Intl.ListFormat("en-GB").format(counts);
  if (!tracks_changed && !crates && !gigs) return `Nothing new from ${source_name}.`;
  return preview ? `Importing from ${source_name} will change ${changes}.` : `Imported: ${changes} changed.`;
}

/** @param {Api["ImportSummary"]} summary */
function figures(summary) {
  const rows = Object.entries({
    "Matched by path": summary.matched_by_path,
    "Matched by name": summary.matched_by_name,
    "Slipmat's own copies": summary.own_copies,
    Playlists: summary.playlists,
    Grids: summary.grids,
    "Cues and loops": summary.cues,
    Plays: summary.plays,
  });
  return h("dl.facts", {}, facts(rows.map(([name, value]) => [name, value ? number(value) : null])));
}

/** @param {Api["ImportReport"]} report @param {Child} action */
function describeImport({ summary, changes, not_applied, unmatched, notes }, action) {
  const { preview, entries } = summary;
  const noneMatched = entries && unmatched.length === entries;
  return [
    h(".row", {}, h(`p.note.grow.${preview ? "info" : "good"}`, {}, headline(summary)), action),
    Boolean(noneMatched) &&
      h("p.note.warn", {}, "None of its tracks is in Slipmat. Add the music first, or say where it has moved."),
    figures(summary),
    section(preview ? "Will not be applied" : "Not applied", not_applied, changeLine, { open: true }),
    section(preview ? "Will change" : "Changed", changes, changeLine, { open: preview }),
    section("Not matched", unmatched, remarkLine, { open: true }),
    section("Notes", notes, remarkLine),
  ];
}

/** @param {Api["TransferItem"]} item */
function describeRecent({ result }) {
  const { preview, source_name, tracks_changed = 0 } = /** @type {Api["ImportSummary"]} */ (result);
  return { what: preview ? `${source_name}, previewed` : `${source_name}, ${count(tracks_changed, "track")} changed` };
}

/** @param {Page} page @param {Promise<boolean>} usesFolders */
export async function mountImport(page, usesFolders) {
  const form = page.$("form#import-form");
  const outcome = new Outcome(page, page.$("#import-result"), page.$("fieldset#import-controls"));
  const fileField = page.$("#import-form input[name=file]");
  const pathField = page.$("#import-form input[name=path]");

  /** @param {boolean} preview */
  function run(preview) {
    const { path, maps, link } = formValues(form);
    const query = { map: pathMaps(maps ?? ""), preview };
    const file = fileField.files?.[0];
    /** @returns {Promise<{ operation: string }>} */
    async function start() {
      if (file) {
        const address = withQuery("/api/imports", { ...query, name: file.name });
        return (await request(address, { method: "POST", body: file })).json();
      }
      const body = { ...query, path: path.trim(), link: Boolean(link) };
      return preview ? api.post("/api/imports/from-path", body) : write.post("/api/imports/from-path", body);
    }
    /** @param {string} id */
    async function report(id) {
      const found = await api.get(`/api/imports/${id}`);
      return describeImport(found, nextStep(found, Boolean(link) && !file));
    }
    const following = outcome.follow({ doing: preview ? "Matching" : "Importing", start, report });
    return preview ? following : following.finally(announceChange);
  }

  /** An earlier preview cannot be applied, since the form may now name another source. @param {string} operation */
  function showEarlier(operation) {
    /** @param {string} id */
    async function report(id) {
      const found = await api.get(`/api/imports/${id}`);
      return describeImport(found, undoButton(found.summary));
    }
    return outcome.follow({ doing: "Reading", start: async () => ({ operation }), report }).finally(announceChange);
  }

  /** @param {Api["ImportReport"]} report @param {boolean} isLinking */
  function nextStep({ summary, changes }, isLinking) {
    if (!summary.preview) return undoButton(summary);
    return Boolean(changes?.length || summary.conflicts || isLinking) && button("Import", () => run(false), "primary");
  }

  /** @param {Api["ImportSummary"]} summary */
  function undoButton({ action }) {
    return action && button("Undo", () => undo(action).then(() => outcome.hide()));
  }

  /** A file and a path exclude each other, and one of them is needed. @param {EventTarget | null} changed */
  function keepOneSource(changed) {
    if (changed === pathField) fileField.value = "";
    if (changed === fileField) pathField.value = "";
    fileField.required = !pathField.value.trim();
    page.$("#import-form input[name=link]").disabled = fileField.required;
  }

  /** @param {Api["FoundItem"]} library */
  function foundLine({ program, path, changed_at }) {
    const preview = () => {
      pathField.value = path;
      keepOneSource(pathField);
      run(true);
    };
    const name = h("span.grow", {}, h("strong", {}, program), " ", h("span.muted", {}, `changed ${day(changed_at)}`));
    const choose = button("Preview", preview, "", { "aria-label": `Preview ${program} at ${path}` });
    return h("li", { key: path }, name, choose, h("code.detail", {}, path));
  }

  async function listFound() {
    const { items } = await api.list("/api/imports/found", {}, page.signal);
    draw(page.$("#found-libraries"), items.map(foundLine)).hidden = !items.length;
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run(true);
  });
  // A preview holds only for the source and the folders that it was made with.
  form.addEventListener("input", ({ target }) => {
    keepOneSource(target);
    outcome.hide();
  });
  keepOneSource(null);
  // It is not waited for, since a sleeping drive can take a while to answer.
  usesFolders.then((folders) => (folders ? listFound() : undefined)).catch(() => {});
  await mountRecent(page, { kind: "import", describe: describeRecent, show: showEarlier });
}
