// /library/transfer

import { mountExchange } from "../transfer/exchange.js";
import { mountLibraries } from "../transfer/libraries.js";
import { mountUploads } from "../transfer/upload-panel.js";

/** @param {Page} page */
export function mount(page) {
  mountUploads(page);
  return Promise.all([mountLibraries(page), mountExchange(page)]);
}
