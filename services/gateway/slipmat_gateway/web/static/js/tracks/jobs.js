// Asking for analysis.

import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { write } from "../lib/writes.js";

/** @type {Record<Api["Mode"], [name: string, hint: string]>} */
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

export const hasSecondOpinion = () => Boolean(live.state.queue?.workers.some((worker) => worker.second_opinion));

export const secondOpinionField = () =>
  h(
    "label.check",
    {},
    h("input", { type: "checkbox", name: "second_opinion" }),
    "Add a second opinion on tempo and key (slower)",
  );

/** @param {string[]} track_ids @param {{ mode?: string, second_opinion?: unknown }} choices */
export function requestJobs(track_ids, { mode, second_opinion }) {
  const request = { track_ids, mode: /** @type {Api["Mode"]} */ (mode), second_opinion: Boolean(second_opinion) };
  return write.post("/api/jobs", request, {
    notice({ total, busy, missing }) {
      const leftOut = [
        busy ? ` Left out ${count(busy, "track")} with another job under way.` : "",
        missing ? ` Left out ${count(missing, "track whose file is", "tracks whose files are")} missing.` : "",
      ].join("");
      return { text: `Queued ${count(total, "track")}.${leftOut}`, link: ["See the queue", "/library/queue"] };
    },
  });
}

/** @param {{ track_ids: string[], name: string }} chosen */
export const analyse = ({ track_ids, name }) =>
  ask({
    title: `Analyse ${name}`,
    action: "Analyse",
    body: [
      modeFields(),
      hasSecondOpinion() && secondOpinionField(),
      h("p.muted", {}, "What you have reviewed or edited stays as it is."),
    ],
    submit: (values) => requestJobs(track_ids, values),
  });
