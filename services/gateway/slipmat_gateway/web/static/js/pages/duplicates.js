// /library/duplicates

import { confirmMergeAll } from "../duplicates/actions.js";
import { copyLines, dismissButton, versionLines } from "../duplicates/lines.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count } from "../lib/format.js";
import { announceChange } from "../lib/live.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { markPlaying } from "../tracks/player.js";

const WAITING_MS = 3000;
const ABOUT = {
  copies: "These files hold the same recording, whatever their names. Keep one, and it gets your work on the others.",
  versions: "Edits and remixes of one song are never merged, but their cues can be carried from one to another.",
};

/** @param {Api["DuplicatesSummary"]} summary */
const coverage = ({ waiting, not_analysed }) => [
  waiting > 0 && `${count(waiting, "track is", "tracks are")} still being compared. `,
  not_analysed > 0 && [
    `${count(not_analysed, "track needs", "tracks need")} an up-to-date `,
    h("a", { href: "/library/analysis" }, "analysis"),
    ` before ${not_analysed === 1 ? "it" : "they"} can be compared.`,
  ],
];

/** @param {Api["DuplicateGroup"]} group */
function groupPanel({ tracks }) {
  const areCopies = tracks.every(({ version }) => version === 1);
  return h(
    "li.panel",
    {},
    h("ul.lines", {}, areCopies ? copyLines(tracks) : versionLines(tracks)),
    areCopies && dismissButton(tracks),
  );
}

/** @param {Page} page */
export function mount(page) {
  const kind = () => (page.query.kind === "versions" ? "versions" : "copies");
  const groups = new PagedList(page.$("#groups"), "/api/duplicates", {
    page,
    list: "ul.stack.duplicate-groups",
    key: ({ keep }) => keep,
    row: groupPanel,
    whenEmpty: () => empty(`No ${kind()} found`, "Tracks are compared by their sound as soon as they are analysed."),
  });
  groups.store.watch(({ total, items }) => {
    const hasCopies = items.some(({ tracks }) => tracks.every(({ version }) => version === 1));
    draw(page.$("#found"), total ? count(total, hasCopies ? "recording" : "song") : "");
    page.$("button[data-command=mergeAll]").disabled = !hasCopies;
    markPlaying();
  }, page.signal);

  let timer = 0;
  async function loadCoverage() {
    const summary = await api.get("/api/duplicates/summary");
    draw(page.$("#coverage"), coverage(summary)).hidden = !summary.waiting && !summary.not_analysed;
    clearTimeout(timer);
    // Comparing is no job, so nothing announces its end.
    if (summary.waiting && !page.signal.aborted) timer = setTimeout(announceChange, WAITING_MS);
  }
  page.onChange(loadCoverage);
  page.onLeave(() => clearTimeout(timer));

  function show() {
    for (const tab of page.$$("[data-command=kind]")) tab.ariaPressed = String(tab.dataset.value === kind());
    page.$("button[data-command=mergeAll]").hidden = kind() !== "copies";
    draw(page.$("#about-kind"), ABOUT[kind()]);
    return groups.show({ kind: kind() });
  }
  page.commands({
    mergeAll: { run: confirmMergeAll },
    kind: {
      run(chosen) {
        page.setQuery({ kind: chosen === "versions" ? chosen : null });
        return show();
      },
    },
  });
  return Promise.all([show(), loadCoverage()]);
}
