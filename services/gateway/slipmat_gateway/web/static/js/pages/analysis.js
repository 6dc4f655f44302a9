// /library/analysis

import { $, fill } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { filteredTable } from "../tracks/filters.js";
import { modeFields, requestJobs, secondOpinionField } from "../tracks/jobs.js";

const table = filteredTable();
const [form, start] = [$("#job"), $("#start")];
fill($("#modes"), modeFields());
fill($("#second-opinion"), secondOpinionField());

table.addEventListener("change", () => {
  const { size } = table.selection;
  Object.assign(start, {
    disabled: !size,
    textContent: size ? `Analyse ${count(size, "track")}` : "Choose tracks above",
  });
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await requestJobs(await table.selection.resolve(), Object.fromEntries(new FormData(form)));
  table.selectAll(false);
});
