// Approving a track, and going on to the next without leaving the page.

import { commands } from "../lib/commands.js";
import { ask } from "../lib/dialog.js";
import { $, h } from "../lib/dom.js";
import { moment, percent } from "../lib/format.js";
import { notify } from "../lib/notices.js";
import { announceTracks, isAnalysing, titleOf, trackHref } from "../tracks/parts.js";
import { nextToReview } from "./doubtful.js";
import { session } from "./session.js";
import { drawn } from "./timeline.js";
import { transport } from "./transport.js";
import { Wav } from "./wav.js";

const passed = new Set();
let busy = false;

/** A second press of Enter must not approve a track that nobody has heard yet. */
const once = (work) => async () => {
  if (busy) return;
  busy = true;
  await work().finally(() => (busy = false));
};

async function advance() {
  passed.add(session.track.id);
  const next = await nextToReview(passed);
  if (!next) return notify("No other track is waiting for a review.", { link: ["Back to your tracks", "/library"] });
  const wasPlaying = transport.playing;
  await session.open(next.id);
  history.pushState(null, "", trackHref(next.id));
  await new Promise((resolve) => drawn.addEventListener("change", resolve, { once: true }));
  // A grid is judged best where the track is fullest.
  transport.seek(drawn.timeline.sections.find(({ kind }) => kind === "drop")?.start_seconds ?? 0);
  if (wasPlaying) transport.play();
  prepareFollowing();
}

/** Has the server decode the track after this one now, so that it starts at once. */
async function prepareFollowing() {
  const following = await nextToReview(new Set([...passed, session.track.id]));
  if (following) await Wav.open(following.id).catch(() => {}); // if it fails, it does so again when it is played
}

async function approve() {
  await session.approve();
  notify(`Approved “${titleOf(session.track)}”.`);
  announceTracks();
}

async function skip() {
  const body = h("p", {}, "They are saved only when you approve the track.");
  if (session.isCorrected && !(await ask({ title: "Drop your corrections?", body, action: "Drop them", danger: true })))
    return;
  await advance();
}

function verdict(track) {
  const { approval, musical } = track;
  if (session.isCorrected) return "Corrections are saved when you approve.";
  if (approval) return `Revision ${approval.revision} approved by ${approval.user ?? "you"}, ${moment(approval.at)}.`;
  if (isAnalysing(track)) return "Analysis is still to come. Approving now stops it.";
  const figures = ["tempo", "grid", "key"].filter((name) => musical?.[`${name}_confidence`] != null);
  return figures.length
    ? `Confidence: ${figures.map((name) => `${name} ${percent(musical[`${name}_confidence`])}`).join(", ")}.`
    : "";
}

const ifEditable = (run) => () => session.track.editable && run();
commands({
  approveNext: {
    keys: ["Enter"],
    label: "Approve, and go to the next",
    run: ifEditable(once(() => approve().then(advance))),
  },
  approve: { keys: ["Shift+Enter"], label: "Approve, and stay", run: ifEditable(once(approve)) },
  skipTrack: { keys: ["N"], label: "Go to the next without approving", run: once(skip) },
  undo: { keys: ["Z", "Ctrl+Z"], label: "Undo", repeats: true, run: () => session.undo() },
  takeLatest: { run: () => session.reload().then(() => ($("#conflict").hidden = true)) },
});

session.on("change", (track) => {
  $("#verdict").textContent = verdict(track);
  $("#verdict").classList.toggle("toned", session.isCorrected);
  $("[data-command=undo]").disabled = !session.canUndo;
});
session.on("conflict", () => Object.assign($("#conflict"), { hidden: false }).scrollIntoView({ block: "nearest" }));
session.on("open", () => ($("#conflict").hidden = true));
addEventListener("beforeunload", (event) => session.isCorrected && event.preventDefault());
