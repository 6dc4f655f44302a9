// /library/transfer

import { mountClub } from "../club.js";
import { mountClubImport } from "../club-import.js";
import { mountLibraries } from "../transfer/libraries.js";
import { mountUploads } from "../transfer/upload-panel.js";

/** @param {Page} page */
export function mount(page) {
  mountUploads(page);
  mountClubImport(page);
  return Promise.all([mountLibraries(page), mountClub(page)]);
}
