// How a track is named and pictured, wherever it appears.

import { badge, h, icon } from "../lib/dom.js";

export const COLOURS = /** @type {const} */ (["pink", "red", "orange", "yellow", "green", "aqua", "blue", "purple"]);
/** @type {Record<string, [label: string, hint: string]>} */
const DAMAGE = {
  cut_short: ["Cut short", "The file ends early, perhaps because a download or a copy did not finish."],
  damaged: ["Damaged", "Parts of the file cannot be decoded."],
};

/** @param {string} id */
export const trackHref = (id) => `/library/tracks/${id}`;
/** @param {{ title?: string | null, path: string }} track */
export const titleOf = (track) => track.title ?? track.path.slice(track.path.lastIndexOf("/") + 1);
/** @param {Track} track */
export const isAnalysing = (track) => ["queued", "processing", "retrying"].includes(track.job_state ?? "");
/** @param {string} text */
export const splitLabels = (text) => [...new Set(text.split(",").map((label) => label.trim()))].filter(Boolean);

const blankArt = () => h("span.art", {}, icon("disc"));
const unloadable = new Set();

/** The art's id is in the address, so that another cover is loaded anew. @param {string | null | undefined} trackId */
export function cover(trackId, artId = "") {
  const src = `/api/tracks/${trackId}/art${artId && `?v=${artId}`}`;
  if (!trackId || unloadable.has(src)) return blankArt();
  return h("img.art", {
    key: src,
    loading: "lazy",
    fetchpriority: "low",
    alt: "",
    src,
    onerror({ currentTarget }) {
      unloadable.add(src);
      currentTarget.replaceWith(blankArt());
    },
  });
}

/** @param {Track} track */
export const art = (track) => cover(track.art_id && track.id, track.art_id ?? "");

/** @param {{ damage?: string | null }} track */
export const damageBadge = ({ damage }) => damage && badge(DAMAGE[damage][0], "bad", DAMAGE[damage][1]);

/** A mark beside the title, where there is no room for the badge. @param {Track} track */
export function damageMark({ damage }) {
  if (!damage) return null;
  const [label, hint] = DAMAGE[damage];
  return h("span.damage.bad.toned", { role: "img", "aria-label": label, title: `${label}. ${hint}` }, icon("warning"));
}

/** @param {Track} track */
export function status(track) {
  if (!track.available) return badge("Missing", "bad");
  if (track.damage) return damageBadge(track);
  if (track.job_state === "processing") return badge("Analysing", "info");
  if (track.review === "reviewed") return badge([icon("check"), "Reviewed"], "good");
  if (isAnalysing(track)) return badge("Queued");
  if (track.job_state === "failed") return badge("Failed", "bad");
  if (track.review === "needs_review") return badge([icon("flag"), "Review"], "warn");
  const analysed = track.kind === "sample" ? "Sample" : "Analysed";
  return h("span.muted.plain-status", {}, track.pcm_id ? analysed : "Not analysed");
}

/** @param {Track} track */
export const energyMeter = ({ energy }) =>
  energy ? h("span.energy", { "--level": energy, title: `Energy ${energy} of 10` }, energy) : null;
