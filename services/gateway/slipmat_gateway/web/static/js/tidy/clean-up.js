// The before-and-after table. It is loaded when the user asks for another, and never behind their back.

import { api } from "../lib/api.js";
import { progressBar } from "../lib/dialog.js";
import { button, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count, number } from "../lib/format.js";
import { empty, failure, loading } from "../lib/states.js";
import { complete, showLeft } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { changeGrid } from "./changes.js";
import { fixForm } from "./fix-form.js";

/** @typedef {Api["CorrectionRow"]} Row */
/** @typedef {Api["CorrectionTable"]["fixes"][number]} Fix */
/** @typedef {{ changed: number, left_total: number, left: import("../lib/undo.js").Left[] }} Result */

const ROWS_AT_A_TIME = 100;

/** @param {Row} row @param {"before" | "after"} side */
const texts = (row, side) => /** @type {Record<string, string>} */ (row[side]);

/** @param {Row} row */
const changesOf = (row) =>
  Object.entries(texts(row, "after")).map(([field, after]) => ({ field, before: texts(row, "before")[field], after }));

/** The fixes, without those whose every row was turned down. @param {Fix[]} fixes @param {Row[]} accepted @param {Row[]} refused */
function acceptedFixes(fixes, accepted, refused) {
  return fixes.flatMap((fix, place) => {
    const [taken, left] = [accepted, refused].map((rows) => rows.filter((row) => row.fixes.includes(place)));
    if (left.length && !taken.length) return [];
    if (fix.kind !== "spellings") return [fix];
    const field = fix.field ?? "genre";
    const unwanted = new Set(left.map((row) => texts(row, "before")[field]));
    const wanted = new Set(taken.map((row) => texts(row, "after")[field]));
    const names = Object.entries(fix.names ?? {}).filter(([name, to]) => wanted.has(to) && !unwanted.has(name));
    return [/** @type {Fix} */ ({ ...fix, names: Object.fromEntries(names) })];
  });
}

/** @param {Page} page @param {() => import("../lib/handover.js").Handed} selection */
export function mountCleanUp(page, selection) {
  const form = fixForm(page, () => store.set({ waiting: Symbol() }), load);
  const store = page.store(
    {
      table: /** @type {Api["CorrectionTable"] | null} */ (null),
      /** Set from the moment that the form no longer describes the table. */
      waiting: /** @type {symbol | null} */ (Symbol()),
      error: /** @type {unknown} */ (null),
      refused: /** @type {Set<string>} */ (new Set()),
      shown: ROWS_AT_A_TIME,
      asRule: false,
      progress: /** @type {import("../lib/dialog.js").Progress | null} */ (null),
    },
    () => queueMicrotask(show),
  );

  async function load() {
    const [waiting, request] = [Symbol(), form.request()];
    store.set({ waiting });
    const outcome = await (request
      ? api.post("/api/tags/preview", { ...selection(), ...request })
      : Promise.resolve(null)
    ).then(
      (table) => ({ table, error: null }),
      (error) => ({ table: null, error }),
    );
    if (store.state.waiting !== waiting) return;
    store.set({ ...outcome, waiting: null, refused: new Set(), shown: ROWS_AT_A_TIME });
    form.showSpellings(outcome.table?.fixes ?? []);
  }

  /** @param {Row[]} rows @param {boolean} isTicked */
  function tick(rows, isTicked) {
    const refused = new Set(store.state.refused);
    for (const { track_id } of rows) refused[isTicked ? "delete" : "add"](track_id);
    store.set({ refused });
  }

  async function apply() {
    const { table, waiting, refused, asRule, progress } = store.state;
    if (!table || waiting || progress) return;
    const accepted = table.items.filter(({ track_id }) => !refused.has(track_id));
    const others = table.items.filter(({ track_id }) => refused.has(track_id));
    const text = "Cleaning up…";
    store.set({ progress: { text } });
    try {
      if (asRule) {
        const fixes = acceptedFixes(table.fixes, accepted, others);
        await write.post("/api/tags/rules", { fixes }, { notice: "New arrivals will get the same." });
      }
      if (!accepted.length) return;
      const corrections = Object.fromEntries(
        accepted.map(({ track_id, before, after }) => [track_id, { before, after }]),
      );
      const result = await complete(
        await write.post("/api/tags/apply", { corrections }),
        (/** @type {Result} */ { changed }) => ({
          text: `Cleaned up ${count(changed, "track")}.`,
          undoable: changed > 0,
        }),
        ({ done, total }) => store.set({ progress: { text, done, total } }),
      );
      if (result.left_total) showLeft(result);
      form.forgetSpellings();
      await load();
      tick(others, false);
    } finally {
      store.set({ progress: null, asRule: false });
    }
  }

  /** @param {string} label @param {boolean} checked @param {(checked: boolean) => void} change */
  const checkbox = (label, checked, change) =>
    h(
      "label.check",
      {},
      h("input", {
        type: "checkbox",
        checked,
        onchange: ({ currentTarget }) => change(/** @type {HTMLInputElement} */ (currentTarget).checked),
      }),
      h("span.clip", { dir: "auto" }, label),
    );

  /** @param {Row} row */
  const line = (row) =>
    h(
      "li.proposal",
      { key: row.track_id },
      checkbox(row.name, !store.state.refused.has(row.track_id), (isTicked) => tick([row], isTicked)),
      changeGrid(changesOf(row)),
    );

  /** @param {Api["CorrectionTable"]} table */
  function tableView({ items, total, tracks }) {
    const { waiting, refused, shown, asRule, progress } = store.state;
    const ticked = items.filter(({ track_id }) => !refused.has(track_id)).length;
    const action = ticked || !asRule ? `Apply to ${count(ticked, "track")}` : "Keep the rule";
    const more = Math.min(items.length - shown, 5 * ROWS_AT_A_TIME);
    return [
      h(
        ".row.apply-bar",
        { key: "bar" },
        items.length
          ? checkbox(`${number(items.length)} of ${count(tracks, "track")}`, ticked === items.length, (all) =>
              tick(items, all),
            )
          : h("span.muted", { role: "status" }, `Nothing to fix in ${count(tracks, "track")}.`),
        checkbox("Do the same to new arrivals", asRule, (asRule) => store.set({ asRule })),
        button(action, apply, "primary", { disabled: Boolean(waiting || progress) || !(ticked || asRule) }),
      ),
      progress && progressBar(progress),
      total > items.length && h("p.note.info", {}, `${number(total - items.length)} more will be listed after these.`),
      items.length > 0 &&
        h("ul.lines", { key: "rows", "aria-label": "Proposed changes" }, items.slice(0, shown).map(line)),
      more > 0 &&
        h(
          ".row",
          {},
          button(`Show ${number(more)} more`, () => store.set({ shown: shown + more })),
        ),
    ];
  }

  function show() {
    if (page.signal.aborted) return;
    const { table, waiting, error } = store.state;
    const nothing = waiting ? loading("Looking…") : error ? failure(error, load) : empty("Type the text to find");
    draw(page.$("#proposals"), table ? tableView(table) : nothing).ariaBusy = String(Boolean(waiting));
  }

  return load;
}
