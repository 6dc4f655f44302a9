// Approving a track, and going on to the next without leaving the page.

import { holdKeys } from "../lib/commands.js";
import { $ } from "../lib/dom.js";
import { moment, percent } from "../lib/format.js";
import { mayLeave } from "../lib/navigation.js";
import { notify } from "../lib/notices.js";
import { write } from "../lib/writes.js";
import { isAnalysing, trackHref } from "../tracks/parts.js";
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
  await drawn.loaded;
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

function withdrawApproval() {
  const notice = "The track is no longer approved. Its corrections stay.";
  return session.save(() => ({}), write.delete(`/api/tracks/${session.track.id}/review`, undefined, { notice }));
}

/** @param {import("./session.js").Detail} track */
function verdict(track) {
  const { approval, confidences, provenance } = track;
  if (session.isCorrected) return "Corrections are saved when you approve.";
  if (approval) return `Approved by ${approval.user ?? "you"}, ${moment(approval.at)}.`;
  if (isAnalysing(track)) return "Analysis is still to come. Approving now stops it.";
  // A confidence describes a prediction, and says nothing of a value that came from elsewhere.
  const figures = [
    provenance.bpm === "predicted" && ["tempo", confidences.tempo],
    provenance.grid === "predicted" && ["grid", confidences.grid],
    provenance.key === "predicted" && ["key", confidences.key],
  ].flatMap((figure) => (figure && typeof figure[1] === "number" ? `${figure[0]} ${percent(figure[1])}` : []));
  return figures.length ? `Confidence: ${figures.join(", ")}.` : "";
}

/** @param {Page} page */
export function mountReview(page) {
  const approving = { once: true, needsSight: true, when: () => session.track.editable };
  page.commands({
    approveNext: {
      ...approving,
      keys: ["Enter"],
      label: "Approve, and go to the next",
      run: () => holdKeys(() => session.approve().then(() => advance(page))),
    },
    approve: {
      ...approving,
      keys: ["Shift+Enter"],
      label: "Approve, and stay",
      run: () => holdKeys(() => session.approve(), { keepsView: true }),
    },
    withdraw: { once: true, run: withdrawApproval },
    skipTrack: {
      keys: ["N"],
      label: "Go to the next without approving",
      async run() {
        // The question must be answered with the keys, so they are held only after it.
        if (!page.guards.some((unsaved) => unsaved()) || (await mayLeave())) await holdKeys(() => advance(page));
      },
    },
    undo: {
      keys: ["Z", "Ctrl+Z"],
      label: "Undo",
      repeats: true,
      run: () => holdKeys(() => session.undo(), { keepsView: true }),
    },
  });

  session.on(page, "change", (track) => {
    $("#verdict").textContent = verdict(track);
    $("#verdict").classList.toggle("toned", session.isCorrected);
    $("[data-command=withdraw]").hidden = !track.approval || session.isCorrected;
    $("#conflict").hidden = true;
  });
  session.on(page, "conflict", () => {
    $("#conflict").hidden = false;
    $("#conflict").scrollIntoView({ block: "nearest" });
  });
  const question = {
    title: "Drop your corrections?",
    text: "They are saved only when you approve the track.",
    action: "Drop them",
  };
  page.guard(() => session.isCorrected && question);
}
