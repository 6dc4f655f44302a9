// Planning a set: a proposal beside the present order, which changes nothing until it is taken.

import { api, Problem } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { button, field, h, icon, iconButton, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count, span, tempo } from "../lib/format.js";
import { write } from "../lib/writes.js";
import { keyChip } from "../music/keys.js";
import { keyLock } from "../seams/audition.js";
import { hearSeams } from "../seams/dialog.js";
import { titleOf } from "../tracks/parts.js";
import { crateChoices, crates } from "./crates.js";
import { energyCurve } from "./energy-curve.js";

/** @typedef {Api["Proposal"]} Proposal */

const BRIDGES_OFFERED = 3;
const BRIDGES_SOUGHT = 20;

/** @param {Track} track */
const trackLine = (track) =>
  h(
    "span.row.plan-track",
    {},
    h("span.grow.clip", { dir: "auto", title: track.artist }, titleOf(track)),
    h("span.muted", {}, tempo(track.bpm)),
    keyChip(track),
    h("span.muted.plan-energy", { title: "Energy" }, track.energy),
  );

/** @param {readonly Api["Seam"][]} seams */
const clashesIn = (seams) => count(seams.filter((seam) => seam.clashes).length, "clash", "clashes");

/** @param {Api["Seam"]} seam */
const reasonsFor = ({ clashes, reasons, warnings }) =>
  h(clashes ? "p.grow.warn.toned" : "p.grow.muted", {}, [...reasons, ...warnings].join(" · "));

/** The proposal with a track put in before another. @param {Proposal} proposal @param {number} index @param {Track} bridge @returns {Promise<Proposal>} */
async function bridged(proposal, index, bridge) {
  const { track_ids, tracks, reasons, duration_seconds } = proposal;
  const query = { key_lock: String(keyLock.get()) };
  const [into, outOf] = await Promise.all([
    api.get(`/api/tracks/${track_ids[index - 1]}/seam/${bridge.id}`, query),
    api.get(`/api/tracks/${bridge.id}/seam/${track_ids[index]}`, query),
  ]);
  return {
    ...proposal,
    track_ids: track_ids.toSpliced(index, 0, bridge.id),
    tracks: tracks.toSpliced(index, 0, bridge),
    reasons: reasons.toSpliced(index - 1, 1, into, outOf),
    duration_seconds: duration_seconds + Math.max(outOf.outgoing.seconds - into.incoming.seconds, 0),
  };
}

/** @param {string} id */
export function planSet(id) {
  const curve = energyCurve();
  const pools = (crates.state.all ?? []).filter((crate) => crate.kind !== "folder" && crate.id !== id);
  const poolChoices = [["", "This crate"], ["all", "All tracks"], ...crateChoices(pools)];
  const pool = h("select", { name: "pool" }, options(poolChoices));
  const lock = h("input", { type: "checkbox", checked: keyLock.get(), onchange: () => void keyLock.set(lock.checked) });
  const minutes = h("input", { name: "minutes", type: "number", min: 1, max: 1440, placeholder: "As now" });
  // Enter would otherwise take a proposal that has not been seen.
  minutes.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    curve.shape.focus();
  });
  const controls = h(
    ".stack",
    {},
    h(
      ".plan-options",
      {},
      field("Choose from", pool),
      field("Minutes", minutes),
      field("Energy", curve.shape),
      h("label.check", {}, lock, "Key lock"),
    ),
    curve.drawing,
  );
  /** The pinned tracks, by place. The last track is pinned as the closer, whatever the length. @type {Map<number | "last", string>} */
  const pins = new Map();
  /** What the next load shows in place of a new plan. @type {(() => Promise<Proposal>) | null} */
  let amend = null;
  let reload = async () => {};

  async function load() {
    const amended = amend?.();
    amend = null;
    lock.checked = keyLock.get();
    return (
      amended ??
      api.post(`/api/crates/${id}/plan`, {
        pool: pool.value ? (pool.value === "all" ? { search: "" } : { crate_id: pool.value }) : null,
        minutes: Number(minutes.value) || null,
        energy: curve.points(),
        key_lock: lock.checked,
        last: pins.get("last"),
        pinned: Object.fromEntries([...pins].filter(([place]) => place !== "last")),
      })
    );
  }

  /** @param {Track} track @param {number | "last"} place */
  function togglePin(track, place) {
    const held = [...pins].find(([, pinned]) => pinned === track.id)?.[0];
    if (held) pins.delete(held);
    if (held !== place) pins.set(place, track.id);
    return reload();
  }

  /** @param {Track} track @param {number | "last"} place @param {string} text @param {string} label */
  const pinButton = (track, place, text, label) =>
    button(text, () => togglePin(track, place), "quiet", {
      "aria-pressed": String(pins.get(place) === track.id),
      "aria-label": label,
    });

  /** @param {Proposal} proposal @param {number} index @param {Element} place */
  async function offerBridges(proposal, index, place) {
    const { track_ids } = proposal;
    const query = {
      before: track_ids[index],
      not_in_crate: pool.value ? null : id,
      in_crate: pool.value === "all" ? null : pool.value,
      key_lock: String(lock.checked),
      limit: track_ids.length + BRIDGES_SOUGHT,
    };
    /** @param {Track} track */
    function offer(track) {
      function take() {
        amend = () => bridged(proposal, index, track);
        return reload();
      }
      return button([icon("plus"), trackLine(track)], take, "quiet", { "aria-label": `Put in ${titleOf(track)}` });
    }
    try {
      const { items } = await api.get(`/api/tracks/${track_ids[index - 1]}/next`, query);
      const offered = items.filter((track) => !track_ids.includes(track.id)).slice(0, BRIDGES_OFFERED);
      draw(place, offered.length ? offered.map(offer) : h("p.muted", {}, "No track mixes with both."));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      draw(place, h("p.bad.toned", {}, error.message));
    }
  }

  /** @param {Proposal} proposal @param {number} index */
  function seamBefore(proposal, index) {
    const seam = proposal.reasons[index - 1];
    const hear = () => hearSeams([...proposal.track_ids], { index: index - 1 });
    /** @param {{ currentTarget: HTMLElement }} event */
    const onclick = ({ currentTarget }) =>
      void offerBridges(proposal, index, currentTarget.parentElement ?? currentTarget);
    return [
      h(
        ".row.plan-seam",
        {},
        iconButton("seam", `Hear the seam into ${titleOf(proposal.tracks[index])}`, hear),
        reasonsFor(seam),
      ),
      seam.clashes &&
        h(".plan-bridges", {}, h("button.quiet", { type: "button", onclick }, icon("plus"), "Find a bridge")),
    ];
  }

  /** @param {Proposal} proposal */
  const proposed = (proposal) =>
    proposal.tracks.map((track, index, { length }) => {
      const place = index > 0 && index === length - 1 ? "last" : index + 1;
      return h(
        "li",
        { key: track.id },
        index > 0 && seamBefore(proposal, index),
        h(".row", {}, trackLine(track), pinButton(track, place, "Pin", `Pin ${titleOf(track)}`)),
      );
    });

  /** @param {Proposal["present"]} present */
  const now = ({ tracks, reasons }) =>
    tracks.map((track, index) =>
      h(
        reasons[index - 1]?.clashes ? "li.row.after-clash" : "li.row",
        { key: track.id },
        trackLine(track),
        h(
          "span.plan-ends",
          {},
          pinButton(track, 1, "First", `Open with ${titleOf(track)}`),
          pinButton(track, "last", "Last", `Close with ${titleOf(track)}`),
        ),
      ),
    );

  return ask({
    title: "Plan this set",
    wide: true,
    action: "Use this order",
    body: controls,
    load,
    opened(dialog) {
      reload = dialog.reload;
      controls.addEventListener("change", reload);
    },
    view({ shown: proposal }) {
      const { tracks, reasons, duration_seconds, present, leaving } = proposal;
      curve.showProposed([...tracks]);
      const column = (/** @type {string} */ name, /** @type {Child} */ lines) =>
        h("section", {}, h("h3", {}, name), h("ol.bounded", { tabindex: 0, "aria-label": name }, lines));
      const judged = present.total === present.tracks.length ? `, ${clashesIn(present.reasons)}` : "";
      return {
        body: [
          h(
            ".plan-columns",
            {},
            column(`Now: ${count(present.total, "track")}${judged}`, now(present)),
            column(
              `Proposed: ${count(tracks.length, "track")}, ${span(duration_seconds)}, ${clashesIn(reasons)}`,
              proposed(proposal),
            ),
          ),
          leaving > 0 && h("p.note.warn", {}, `${count(leaving, "track")} would leave the crate.`),
        ],
      };
    },
    submit(_, { shown: { track_ids, revision } }) {
      const notice = `The crate has its new order, with ${count(track_ids.length, "track")}.`;
      return write.patch(`/api/crates/${id}`, { track_ids, expected_revision: revision }, { notice });
    },
  });
}
