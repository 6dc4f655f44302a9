// @ts-nocheck
// Approving a track, and going on to the next without leaving the page.

import { $ } from "../lib/dom.js";
import { moment, percent } from "../lib/format.js";
import { mayLeave } from "../lib/navigation.js";
import { notify } from "../lib/notices.js";
import { undoLast } from "../lib/undo.js";
import { isAnalysing, titleOf, trackHref } from "../tracks/parts.js";
import { cameFrom } from "../tracks/sequence.js";
import { openSamples } from "./samples.js";
import { session } from "./session.js";
import { drawn } from "./timeline.js";
import { transport } from "./transport.js";

/** @param {Page} page */
async function advance(page) {
  const list = cameFrom();
  const next = await list.after(session.track.id);
  if (page.signal.aborted) return;
  if (!next) {
    const text = list.origin.reviewing ? "No other track is waiting for a review." : "That was the last track.";
    return notify(text, { link: [`Back to ${list.origin.name}`, list.origin.href] });
  }
  const wasPlaying = transport.playing;
  await session.open(next.id, page.signal);
  page.setAddress(trackHref(next.id));
  if (next.pcm_id) await new Promise((resolve) => drawn.addEventListener("change", resolve, { once: true }));
  if (page.signal.aborted) return;
  // A grid is judged best where the track is fullest.
  transport.seek(drawn.timeline.sections.find(({ kind }) => kind === "drop")?.start_seconds ?? 0);
  if (wasPlaying) transport.play();
  prepareFollowing();
}

/** Has the server decode the track after this one now, so that it starts at once. */
async function prepareFollowing() {
  const following = await cameFrom().after(session.track.id);
  if (following) await openSamples(following.id).catch(() => {}); // If it fails, it does so again when it is played.
}

async function approve() {
  await session.approve();
  notify(`Approved “${titleOf(session.track)}”.`);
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
/** @param {Page} page */
export function mountReview(page) {
  page.commands({
    approveNext: {
      keys: ["Enter"],
      label: "Approve, and go to the next",
      once: true,
      needsSight: true,
      run: ifEditable(() => approve().then(() => advance(page))),
    },
    approve: {
      keys: ["Shift+Enter"],
      label: "Approve, and stay",
      once: true,
      needsSight: true,
      run: ifEditable(approve),
    },
    skipTrack: {
      keys: ["N"],
      label: "Go to the next without approving",
      once: true,
      run: async () => (await mayLeave()) && advance(page),
    },
    undo: {
      keys: ["Z", "Ctrl+Z"],
      label: "Undo",
      repeats: true,
      run: () => (session.canUndo ? session.undo() : undoLast()),
    },
    takeLatest: { run: () => session.reload().then(() => ($("#conflict").hidden = true)) },
  });

  session.on(page, "change", (track) => {
    $("#verdict").textContent = verdict(track);
    $("#verdict").classList.toggle("toned", session.isCorrected);
    $("[data-command=undo]").disabled = !session.canUndo;
  });
  session.on(page, "conflict", () =>
    Object.assign($("#conflict"), { hidden: false }).scrollIntoView({ block: "nearest" }),
  );
  session.on(page, "open", () => ($("#conflict").hidden = true));
  page.guard(
    () =>
      session.isCorrected && {
        title: "Drop your corrections?",
        text: "They are saved only when you approve the track.",
        action: "Drop them",
      },
  );
}
