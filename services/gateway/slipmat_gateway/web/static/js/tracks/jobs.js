// Asking for analysis.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { notify } from "../lib/notices.js";
import { announceTracks } from "./parts.js";

export const MODES = {
  full: ["Everything", "Waveform, loudness, beat grid, key and matches."],
  native: ["Waveform and loudness", "Measure the sound again."],
  neural: ["Beat grid and key", "With energy, vocals and sections."],
  index: ["Matches", "Refresh what to play next."],
};

export function modeFields() {
  const modes = Object.entries(MODES).map(([value, [name, hint]]) => {
    const radio = h("input", { type: "radio", name: "mode", value, checked: value === "full" });
    return h("label.mode", {}, radio, h("strong", {}, name), h("span.muted", {}, hint));
  });
  return h("fieldset.modes", { "aria-label": "What to analyse" }, modes);
}

export const secondOpinionField = () =>
  h(
    "label.check",
    {},
    h("input", { type: "checkbox", name: "second_opinion" }),
    "Add a second opinion on tempo and key (slower)",
  );

export async function requestJobs(selection, { mode, second_opinion }) {
  const { total, busy } = await api.post("/api/jobs", { ...selection, mode, second_opinion: Boolean(second_opinion) });
  const leftOut = busy ? ` Left out ${count(busy, "track")} with another job under way.` : "";
  notify(`Queued ${count(total, "track")}.${leftOut}`, { link: ["See the queue", "/library/queue"] });
  announceTracks();
}
