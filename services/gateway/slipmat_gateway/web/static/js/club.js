// @ts-nocheck
// Checking a set against the venue's players, and making its bundle.

import { follow, lines } from "./club-report.js";
import { crateChoices, crates, loadCrates } from "./crates/crates.js";
import { api } from "./lib/api.js";
import { $$, badge, fill, h, icon, options } from "./lib/dom.js";
import { bytes, count, number, sentence } from "./lib/format.js";
import { handedOver } from "./lib/handover.js";

const TONES = { fails: "bad", unknown: "warn", plays: "good" };
const [BASE_PATH, LAST_EXPORT] = ["slipmat.basePath", "slipmat.lastExport"];

let form, result, set, basePath, allAiff, players, handed;

function listSets() {
  const passed = handed && !handed.crate_id;
  const label = handed?.track_ids
    ? count(handed.track_ids.length, "selected track")
    : "The tracks that you searched for";
  const choices = [
    ...(passed ? [["handed", label]] : []),
    ["", "The whole library"],
    ...crateChoices(crates.state.all),
  ];
  fill(set, options(choices, set.options.length ? set.value : passed ? "handed" : handed?.crate_id));
}

function chosenSet() {
  const selection = set.value === "handed" ? handed : { crate_id: set.value || null };
  return { ...selection, players: players.filter(({ checked }) => checked).map(({ value }) => value) };
}

/** "Any of them" excludes the others, and stands in when none is ticked. */
function choosePlayer({ target }) {
  const [any, ...named] = players;
  if (target === any) for (const player of named) player.checked = false;
  any.checked = !named.some(({ checked }) => checked);
}

function trackLine({ track_id: id, name, verdict, findings }) {
  const finding = ({ verdict, reason, fix }) =>
    h(`span.detail.${verdict === "plays" ? "" : TONES[verdict]}`, {}, reason, " ", h("span.muted", {}, fix));
  const link = h("a.grow.wraps", { href: `/library/tracks/${id}` }, name);
  return h("li", {}, link, badge(sentence(verdict), TONES[verdict]), findings.map(finding));
}

function describeReadiness({ summary, tracks }) {
  const rank = ({ verdict, findings }) => 2 * Object.keys(TONES).indexOf(verdict) + !findings.length;
  const tally = Object.keys(TONES).filter((verdict) => summary.counts[verdict]);
  return [
    h(`p.note.${TONES[summary.verdict]}`, {}, h("strong", {}, summary.reason), " ", summary.fix),
    h(
      ".row",
      {},
      tally.map((verdict) => badge(`${sentence(verdict)}: ${number(summary.counts[verdict])}`, TONES[verdict])),
      summary.warnings > 0 && badge(`With warnings: ${number(summary.warnings)}`),
      h("span.muted", {}, summary.players.join(", ")),
    ),
    lines(
      "Tracks",
      tracks.toSorted((a, b) => rank(a) - rank(b)),
      trackLine,
    ),
  ];
}

function describeExport({ summary, readiness }, address) {
  const contents = [
    count(summary.tracks, "track"),
    summary.converted && `${number(summary.converted)} converted to AIFF`,
  ];
  return [
    h(
      ".row",
      {},
      h(
        "a.button.primary",
        { href: `${address}/bundle`, download: true },
        icon("download"),
        `Download ${bytes(summary.size_bytes)}`,
      ),
      h(
        "span.grow",
        {},
        `${contents.filter(Boolean).join(", ")}. Unpack it so that rekordbox.xml lies in the folder above.`,
      ),
      summary.left_out > 0 && badge(`${count(summary.left_out, "track")} left out`, "bad"),
    ),
    describeReadiness(readiness),
  ];
}

/** The tab remembers the export, so that a reload finds its progress or its download. */
function followExport(start) {
  const remembered = async () => {
    const accepted = await start();
    sessionStorage.setItem(LAST_EXPORT, accepted.operation);
    return accepted;
  };
  const cancel = (id) => api.post(`/api/exports/${id}/cancel`);
  return follow({
    form,
    result,
    route: "/api/exports",
    doing: "Exporting",
    start: remembered,
    describe: describeExport,
    cancel,
  });
}

function forgetResult() {
  sessionStorage.removeItem(LAST_EXPORT);
  result.hidden = true;
}

/** @param {Page} page */
export async function mountClub(page) {
  [form, result] = [page.$("#club-form"), page.$("#club-result")];
  ({ set, base_path: basePath, all_aiff: allAiff } = form.elements);
  players = $$("[name=players]", form);
  handed = handedOver();
  page.$("#club-check").addEventListener("click", () => {
    forgetResult();
    const start = () => api.post("/api/readiness", chosenSet());
    follow({ form, result, route: "/api/readiness", doing: "Checking", start, describe: describeReadiness });
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    localStorage.setItem(BASE_PATH, basePath.value);
    followExport(() =>
      api.post("/api/exports", { ...chosenSet(), base_path: basePath.value.trim(), all_aiff: allAiff.checked }),
    );
  });
  form.addEventListener("input", ({ target }) => target === basePath || forgetResult());
  for (const player of players) player.addEventListener("change", choosePlayer);

  basePath.value = localStorage.getItem(BASE_PATH) ?? "";
  await loadCrates();
  crates.watch(listSets, page.signal);
  if (page.signal.aborted) return;
  const [{ type, name }] = performance.getEntriesByType("navigation");
  const reloaded = type !== "navigate" && name === location.href;
  const operation = (reloaded || !handed) && sessionStorage.getItem(LAST_EXPORT);
  if (operation) followExport(() => ({ operation }));
}
