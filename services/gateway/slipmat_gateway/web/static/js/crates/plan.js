// Planning a set: a proposal beside the present order, which changes nothing until it is taken.

import { api } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { button, field, h, icon, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count, span, tempo } from "../lib/format.js";
import { write } from "../lib/writes.js";
import { keyChip } from "../music/keys.js";
import { titleOf } from "../tracks/parts.js";
import { crates } from "./crates.js";

const MOST_LISTED = 300;
const CURVE_POINTS = 7;
/** @type {Record<string, number[]>} */
const SHAPES = {
  "Warm up": [3, 3, 4, 5, 5, 6, 7],
  "Build to a peak": [4, 5, 6, 7, 8, 9, 7],
  "Two waves": [5, 7, 9, 6, 7, 9, 6],
  "Wind down": [8, 8, 7, 6, 5, 4, 3],
};

/** @param {Track} track */
const trackLine = (track) =>
  h(
    ".row.plan-track",
    {},
    h("span.grow.clip", { dir: "auto" }, titleOf(track)),
    h("span.muted", {}, tempo(track.bpm)),
    keyChip(track),
    h("span.muted.plan-energy", { title: "Energy" }, track.energy),
  );

/** Sliders that draw the energy from the first track to the last. */
function energyCurve() {
  const sliders = Array.from({ length: CURVE_POINTS }, (_, point) =>
    h("input", { type: "range", min: 1, max: 10, "aria-label": `Energy at point ${point + 1} of ${CURVE_POINTS}` }),
  );
  const drawing = h(".energy-curve", { hidden: true }, sliders);
  const choices = [["", "Any"], ...Object.keys(SHAPES).map((name) => [name, name])];
  const shape = h("select", {}, options(choices));
  shape.addEventListener("change", () => {
    drawing.hidden = !shape.value;
    for (const [point, energy] of SHAPES[shape.value]?.entries() ?? []) sliders[point].valueAsNumber = energy;
  });
  return { shape, drawing, points: () => (shape.value ? sliders.map((slider) => slider.valueAsNumber) : []) };
}

/** @param {string} id */
export function planSet(id) {
  const curve = energyCurve();
  const pools = (crates.state.all ?? []).filter((crate) => crate.kind !== "folder" && crate.id !== id);
  const poolChoices = [["", "This crate"], ["all", "All tracks"], ...pools.map((crate) => [crate.id, crate.name])];
  const controls = h(
    ".stack",
    {},
    h(
      ".plan-options",
      {},
      field("Choose from", h("select", { name: "pool" }, options(poolChoices))),
      field("Minutes", h("input", { name: "minutes", type: "number", min: 1, max: 1440, placeholder: "As now" })),
      field("Energy", curve.shape),
      h("label.row", {}, h("input", { type: "checkbox", name: "key_lock", checked: true }), "Key lock"),
    ),
    curve.drawing,
  );
  /** The pinned tracks, by place. The last track is pinned as the closer, whatever the length. @type {Map<number | "last", string>} */
  const pins = new Map();
  /** The track chosen to go into a clash, by the place that it goes before. @type {Map<number, Track>} */
  const bridges = new Map();
  let reload = async () => {};

  /** @param {Record<string, string>} values */
  async function load({ pool, minutes, key_lock }) {
    const places = [...pins].filter(([place]) => place !== "last");
    const [proposal, present] = await Promise.all([
      api.post(`/api/crates/${id}/plan`, {
        pool: pool ? (pool === "all" ? { search: "" } : { crate_id: pool }) : null,
        minutes: Number(minutes) || null,
        energy: curve.points(),
        key_lock: Boolean(key_lock),
        last: pins.get("last"),
        pinned: Object.fromEntries(places),
      }),
      api.get(`/api/crates/${id}/tracks`, { limit: MOST_LISTED }),
    ]);
    bridges.clear();
    return { proposal, present };
  }

  /** @param {Track} track @param {number} index @param {number} total */
  function pinButton(track, index, total) {
    const place = index > 0 && index === total - 1 ? "last" : index + 1;
    const held = [...pins].find(([, pinned]) => pinned === track.id)?.[0];
    function toggle() {
      if (held) pins.delete(held);
      else pins.set(place, track.id);
      return reload();
    }
    return button("Pin", toggle, "quiet", {
      "aria-pressed": String(Boolean(held)),
      "aria-label": `Pin ${titleOf(track)}`,
    });
  }

  /** @param {Api["Proposal"]} proposal @param {number} index @param {HTMLElement} place */
  async function offerBridges({ track_ids }, index, place) {
    const query = { before: track_ids[index], not_in_crate: id, limit: 10 };
    const { items } = await api.get(`/api/tracks/${track_ids[index - 1]}/next`, query);
    const offered = items.filter((track) => !track_ids.includes(track.id) && !track.warnings.length).slice(0, 3);
    /** @param {Track} track */
    const offer = (track) =>
      h(
        "label.row",
        {},
        h("input", { type: "radio", name: `bridge-${index}`, onchange: () => bridges.set(index, track) }),
        trackLine(track),
      );
    draw(place, offered.length ? offered.map(offer) : h("p.muted", {}, "No track mixes with both."));
  }

  /** @param {Api["Proposal"]} proposal */
  const proposed = (proposal) =>
    proposal.tracks.map((track, index) => {
      const seam = proposal.reasons[index - 1];
      const bridge = h("button.quiet", { type: "button" }, icon("plus"), "Find a bridge");
      bridge.onclick = ({ currentTarget }) =>
        currentTarget instanceof HTMLElement && offerBridges(proposal, index, currentTarget.parentElement ?? bridge);
      return h(
        "li",
        { key: `${proposal.track_ids[index - 1]} ${track.id} ${index}` },
        seam && h(seam.clashes ? "p.warn.toned" : "p.muted", {}, [...seam.reasons, ...seam.warnings].join(" · ")),
        seam?.clashes && h(".plan-bridges", {}, bridge),
        h(".row", {}, trackLine(track), pinButton(track, index, proposal.tracks.length)),
      );
    });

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
    view({ shown: { proposal, present } }) {
      const clashes = count(proposal.reasons.filter((seam) => seam.clashes).length, "clash", "clashes");
      const leaving = present.total - present.items.filter((track) => proposal.track_ids.includes(track.id)).length;
      const summary = `${count(proposal.tracks.length, "track")}, ${span(proposal.duration_seconds)}, ${clashes}`;
      const column = (/** @type {string} */ name, /** @type {Child} */ lines) =>
        h("section", {}, h("h3", {}, name), h("ol.bounded", { tabindex: 0, "aria-label": name }, lines));
      return {
        body: [
          h(
            ".plan-columns",
            {},
            column(
              `Now: ${count(present.total, "track")}`,
              present.items.map((track) => h("li", {}, trackLine(track))),
            ),
            column(`Proposed: ${summary}`, proposed(proposal)),
          ),
          leaving > 0 && h("p.note.warn", {}, `${count(leaving, "track")} would leave the crate.`),
        ],
      };
    },
    submit(_, { shown: { proposal } }) {
      const track_ids = proposal.track_ids.flatMap((trackId, index) => [bridges.get(index)?.id ?? [], trackId].flat());
      const notice = `The crate has its new order, with ${count(track_ids.length, "track")}.`;
      return write.patch(`/api/crates/${id}`, { track_ids, expected_revision: proposal.revision }, { notice });
    },
  });
}
