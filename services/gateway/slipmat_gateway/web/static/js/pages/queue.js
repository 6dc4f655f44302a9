// /library/queue

import { api } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { $, badge, button, h, icon } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count, moment, number, sentence, span } from "../lib/format.js";
import { live } from "../lib/live.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { write } from "../lib/writes.js";
import { parked, parkedLine } from "../parked.js";
import { MODES, requestJobs } from "../tracks/jobs.js";
import { trackHref } from "../tracks/parts.js";

/** @typedef {Api["JobView"]} Job */

const STAGES = { native: "Waveform", neural: "Grid and key", index: "Matches" };
/** @type {Record<string, Tone>} */
const TONES = { processing: "info", running: "info", retrying: "warn", completed: "good", failed: "bad" };
/** @type {Record<string, string>} */
const MARKS = { completed: "check", running: "pulse", failed: "close" };

/** @param {Api["StageView"]} view */
function stage({ stage, status, reused }) {
  const words = [MARKS[status] && icon(MARKS[status]), STAGES[stage], h("span.unseen", {}, `: ${status}`)];
  return badge(words, TONES[status], reused ? "Reused from the same audio" : sentence(status));
}

/** @param {Job} job */
function remedies(job) {
  if (job.state === "completed") return null;
  if (!["failed", "cancelled"].includes(job.state))
    return button("Cancel", () => write.post(`/api/jobs/${job.id}/cancel`));
  return [
    job.reason === "stale"
      ? button("Queue afresh", () => requestJobs([job.track_id], job))
      : button("Retry", () => write.post(`/api/jobs/${job.id}/retry`)),
    button("Dismiss", () => write.post(`/api/jobs/${job.id}/dismiss`), "quiet"),
  ];
}

/** @param {Job} job */
function line(job) {
  const title = h("a", { href: trackHref(job.track_id) }, job.title ?? "Untitled");
  const retry = job.state === "retrying" && job.retry_at && ` Next attempt: ${moment(job.retry_at)}.`;
  return h(
    `li.job.${TONES[job.state] ?? ""}`,
    {},
    h("span.job-state.toned", {}, sentence(job.state)),
    h(
      ".grow.clip",
      { dir: "auto", title: MODES[job.mode][0] },
      title,
      job.artist && h("span.muted", {}, ` · ${job.artist}`),
    ),
    h(".stages", {}, job.stages.map(stage)),
    h("span.attempts.muted", {}, job.attempts > 0 && count(job.attempts, "attempt")),
    h(".remedy", {}, remedies(job)),
    job.detail && h("p.detail", {}, job.detail, retry),
  );
}

/** @param {Api["Worker"]} worker */
function worker({ stages, slots, seen_seconds_ago }) {
  const abilities = `${stages.map((name) => STAGES[name]).join(", ")} · ${slots} at a time`;
  return h("li", {}, h("span.grow", {}, abilities), h("span.muted", {}, `seen ${span(seen_seconds_ago)} ago`));
}

/** @param {Api["Queue"]} queue */
function outlook({ remaining, eta_seconds, workers, waiting_for_files }) {
  if (!remaining) return "Nothing is waiting.";
  const left = `${count(remaining, "track")} to go`;
  if (waiting_for_files) return `${left}, of which ${number(waiting_for_files)} wait for a disk that is away.`;
  if (!workers.length) return `${left}, once a worker is running.`;
  return eta_seconds == null
    ? `${left}. It is too early to say how long.`
    : `${left}, in about ${span(Math.max(eta_seconds, 1))}.`;
}

/** @param {Page} page @param {Api["Queue"]} queue */
function showQueue(page, queue) {
  const { counts, remaining, backlog, workers } = queue;
  for (const tile of page.$$(".tile")) {
    const size = counts[tile.dataset.value ?? ""];
    draw($("strong", tile), number(size)).classList.toggle("toned", size > 0);
  }
  const total = Object.values(counts).reduce((sum, size) => sum + size);
  Object.assign(page.$("#progress"), { max: total || 1, value: total - remaining, hidden: !remaining });
  draw(page.$("#outlook"), outlook(queue));
  page.$("button[data-command=cancelAll]").disabled = !remaining;
  for (const name of ["retryAll", "dismissAll"])
    page.$(`[data-command=${name}]`).toggleAttribute("disabled", !(counts.failed + counts.cancelled));
  draw(
    page.$("#workers"),
    workers.length ? h("ul.lines", {}, workers.map(worker)) : h("p.muted", {}, "No worker has been seen lately."),
  );
  const start = h("a", { href: "/library/transfer#libraries" }, "Start their import");
  draw(
    page.$("#backlog"),
    backlog ? [`${count(backlog, "file")} listed and not yet imported. `, start] : "No file is waiting to be imported.",
  );
}

/** @param {string} verb */
const counted = (verb) => ({
  notice: (/** @type {Api["Changed"]} */ { changed }) => `${verb} ${count(changed, "job")}.`,
});

const cancelAll = () =>
  ask({
    title: "Cancel every waiting job?",
    body: h("p", {}, "What has been analysed stays. You can retry the rest later."),
    action: "Cancel the jobs",
    danger: true,
    submit: () => write.post("/api/jobs/cancel", undefined, counted("Cancelled")),
  });

/** @param {Page} page */
export function mount(page) {
  const jobs = new PagedList(page.$("#jobs"), "/api/jobs", {
    page,
    row: line,
    key: (job) => job.track_id,
    whenEmpty: () =>
      page.query.state
        ? empty(`No track is ${page.query.state}`)
        : empty("No jobs yet", "Every new track is queued for analysis by itself."),
  });
  function showJobs() {
    for (const tile of page.$$(".tile")) tile.ariaPressed = String(tile.dataset.value === page.query.state);
    return jobs.show({ state: page.query.state });
  }

  live.watch(({ queue }) => queue && showQueue(page, queue), page.signal);
  page.onChange(async () => live.set({ queue: await api.get("/api/queue") }));
  parked.watch(({ items }) => {
    page.$("#parked").hidden = !items.length;
    draw(page.$("#parked ul"), items.map(parkedLine));
  }, page.signal);
  page.commands({
    showState: {
      run(state) {
        page.setQuery({ state: state === page.query.state ? null : state });
        showJobs();
      },
    },
    retryAll: { once: true, run: () => write.post("/api/jobs/retry", undefined, counted("Retrying")) },
    dismissAll: { once: true, run: () => write.post("/api/jobs/dismiss", undefined, counted("Dismissed")) },
    cancelAll: { run: cancelAll },
  });
  return showJobs();
}
