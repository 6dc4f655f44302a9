// /library/queue

import { api, withQuery } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { ask } from "../lib/dialog.js";
import { $, $$, badge, button, fill, h, icon } from "../lib/dom.js";
import { count, moment, number, sentence, span } from "../lib/format.js";
import { onLive } from "../lib/live.js";
import { notify } from "../lib/notices.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { MODES, requestJobs } from "../tracks/jobs.js";
import { trackHref } from "../tracks/parts.js";

const STAGES = { native: "Waveform", neural: "Grid and key", index: "Matches" };
const TONES = { processing: "info", running: "info", retrying: "warn", completed: "good", failed: "bad" };
const MARKS = { completed: "check", running: "pulse", failed: "close" };

const chosenState = () => new URLSearchParams(location.search).get("state");

function stage({ stage, status, reused }) {
  const words = [MARKS[status] && icon(MARKS[status]), STAGES[stage], h("span.unseen", {}, `: ${status}`)];
  return Object.assign(badge(words, TONES[status]), {
    title: reused ? "Reused from the same audio" : sentence(status),
  });
}

function remedy(job) {
  const then = (request) => () => request().finally(refresh);
  if (job.reason === "stale")
    return button(
      "Queue afresh",
      then(() => requestJobs({ track_ids: [job.track_id] }, job)),
    );
  if (job.state === "completed") return null;
  const action = ["failed", "cancelled"].includes(job.state) ? "retry" : "cancel";
  return button(
    sentence(action),
    then(() => api.post(`/api/jobs/${job.id}/${action}`)),
  );
}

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
    h(".remedy", {}, remedy(job)),
    job.detail && h("p.detail", {}, job.detail, retry),
  );
}

function worker({ stages, slots, seen_seconds_ago }) {
  const abilities = `${stages.map((name) => STAGES[name]).join(", ")} · ${slots} at a time`;
  return h("li", {}, h("span.grow", {}, abilities), h("span.muted", {}, `seen ${span(seen_seconds_ago)} ago`));
}

function outlook({ remaining, eta_seconds, workers }) {
  if (!remaining) return "Nothing is waiting.";
  const left = `${count(remaining, "track")} to go`;
  if (!workers.length) return `${left}, once a worker is running.`;
  return eta_seconds === null
    ? `${left}. It is too early to say how long.`
    : `${left}, in about ${span(Math.max(eta_seconds, 1))}.`;
}

function showQueue(queue) {
  const { counts, remaining, backlog, workers } = queue;
  for (const tile of $$(".tile")) {
    const size = counts[tile.dataset.value];
    fill($("strong", tile), number(size)).classList.toggle("toned", size > 0);
  }
  const total = Object.values(counts).reduce((sum, size) => sum + size);
  Object.assign($("#progress"), { max: total || 1, value: total - remaining, hidden: !remaining });
  $("#outlook").textContent = outlook(queue);
  $("[data-command=cancelAll]").disabled = !remaining;
  $("[data-command=retryAll]").disabled = !(counts.failed + counts.cancelled);
  fill(
    $("#workers"),
    workers.length ? h("ul.lines", {}, workers.map(worker)) : h("p.muted", {}, "No worker has been seen lately."),
  );
  const start = h("a", { href: "/library/transfer#libraries" }, "Start their import");
  fill(
    $("#backlog"),
    backlog ? [`${count(backlog, "file")} listed and not yet imported. `, start] : "No file is waiting to be imported.",
  );
}

const jobs = new PagedList($("#jobs"), {
  row: line,
  whenEmpty: () =>
    chosenState()
      ? empty(`No track is ${chosenState()}`)
      : empty("No jobs yet", "Every new track is queued for analysis by itself."),
});

async function refresh() {
  await Promise.all([api.get("/api/queue").then(showQueue), jobs.refresh()]);
}

function showJobs() {
  for (const tile of $$(".tile")) tile.ariaPressed = String(tile.dataset.value === chosenState());
  jobs.show("/api/jobs", { state: chosenState() });
}

async function changeAll(action, done) {
  const { changed } = await api.post(`/api/jobs/${action}`);
  notify(`${done} ${count(changed, "job")}.`);
  await refresh();
}

commands({
  showState: {
    run(state) {
      history.pushState(null, "", withQuery(location.pathname, { state: state === chosenState() ? null : state }));
      showJobs();
    },
  },
  retryAll: { run: () => changeAll("retry", "Retrying") },
  cancelAll: {
    run: () =>
      ask({
        title: "Cancel every waiting job?",
        body: h("p", {}, "What has been analysed stays. You can retry the rest later."),
        action: "Cancel the jobs",
        danger: true,
        submit: () => changeAll("cancel", "Cancelled"),
      }),
  },
});

addEventListener("popstate", showJobs);
showJobs();
onLive((queue) => {
  showQueue(queue);
  return jobs.refresh();
});
