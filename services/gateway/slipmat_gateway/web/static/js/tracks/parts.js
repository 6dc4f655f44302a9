// How a track is named and pictured, wherever it appears.

import { badge, h, icon } from "../lib/dom.js";

export const COLOURS = ["pink", "red", "orange", "yellow", "green", "aqua", "blue", "purple"];

export const trackHref = (id) => `/library/tracks/${id}`;
export const titleOf = (track) => track.title ?? track.path.split("/").at(-1);
export const isAnalysing = (track) => ["queued", "processing", "retrying"].includes(track.job_state);
export const announceTracks = () => document.dispatchEvent(new Event("trackschange"));

const blankArt = () => h("span.art", {}, icon("disc"));

export function cover(trackId) {
  if (!trackId) return blankArt();
  const onerror = ({ target }) => target.replaceWith(blankArt());
  return h("img.art", { loading: "lazy", fetchpriority: "low", alt: "", src: `/api/tracks/${trackId}/art`, onerror });
}

export const art = (track) => cover(track.art_id && track.id);

export function status(track) {
  if (!track.available) return badge("Missing", "bad");
  if (track.job_state === "processing") return badge("Analysing", "info");
  if (track.review === "reviewed") return badge([icon("check"), "Reviewed"], "good");
  if (isAnalysing(track)) return badge("Queued");
  if (track.job_state === "failed") return badge("Failed", "bad");
  if (track.review === "needs_review") return badge([icon("flag"), "Review"], "warn");
  return h(
    "span.muted.plain-status",
    {},
    !track.pcm_id ? "Not analysed" : track.kind === "sample" ? "Sample" : "Analysed",
  );
}

export const energyMeter = ({ energy }) =>
  energy && h("span.energy", { "--level": energy, title: `Energy ${energy} of 10` }, energy);
