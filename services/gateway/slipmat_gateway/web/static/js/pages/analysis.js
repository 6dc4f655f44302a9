// /library/analysis

import { fill, formValues } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { filteredTable } from "../tracks/filters.js";
import { hasSecondOpinion, modeFields, requestJobs, secondOpinionField } from "../tracks/jobs.js";
import { answerOffers, chooseTempoRange } from "../tracks/predictions.js";

/** @param {Page} page */
export function mount(page) {
  const { list } = filteredTable(page).table;
  const form = page.$("form#job");
  fill(page.$("#modes"), modeFields());
  const secondOpinion = fill(page.$("#second-opinion"), secondOpinionField());

  live.watch(() => secondOpinion.toggleAttribute("hidden", !hasSecondOpinion()), page.signal);
  list.watch(({ selected: { size } }) => {
    draw(page.$("button#start"), size ? `Analyse ${count(size, "track")}` : "Choose tracks above").disabled = !size;
    page.$("#offers").hidden = !size || page.$("select[name=offered]").value !== "true";
  }, page.signal);

  /** @param {boolean} accept */
  function answer(accept) {
    const chosen = list.chosen();
    list.selectNone();
    return chosen && answerOffers(chosen.track_ids, accept);
  }
  page.commands({
    tempoRange: { run: chooseTempoRange },
    takeOffers: { run: () => answer(true) },
    keepGrids: { run: () => answer(false) },
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const chosen = list.chosen();
    if (!chosen) return;
    list.selectNone();
    requestJobs(chosen.track_ids, formValues(form));
  });
}
