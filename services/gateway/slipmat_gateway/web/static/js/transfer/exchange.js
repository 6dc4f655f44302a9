// The panels for exporting, importing and staying in step with other programs.

import { api } from "../lib/api.js";
import { mountExport } from "./export-panel.js";
import { mountImport } from "./import-panel.js";
import { mountInStep } from "./in-step.js";

/** @param {Page} page */
export function mountExchange(page) {
  const usesFolders = api.get("/api/transfers/abilities").then(({ folders }) => {
    for (const part of page.$$("[data-needs-folders]")) part.hidden = !folders;
    return folders;
  });
  return Promise.all([mountExport(page, usesFolders), mountImport(page, usesFolders), mountInStep(page)]);
}
