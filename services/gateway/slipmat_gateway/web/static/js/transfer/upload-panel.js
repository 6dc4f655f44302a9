// The drop zone, and the list of uploads.

import { findOwned, ownedSentence, unlessProblem } from "../duplicates/owned.js";
import { badge, button, h } from "../lib/dom.js";
import { draw, memo } from "../lib/draw.js";
import { bytes, number } from "../lib/format.js";
import { damageBadge, trackHref } from "../tracks/parts.js";
import { droppedFiles } from "./dropped.js";
import { isUnderWay, retryUpload, stopUploads, upload, uploads } from "./uploads.js";

/** @typedef {import("./uploads.js").Upload} Upload */
/** @typedef {import("../duplicates/owned.js").Owned} Owned */

/** @type {Record<string, [label: string, tone: Tone]>} */
const STATUSES = {
  waiting: ["Waiting", ""],
  reading: ["Reading", "info"],
  imported: ["Imported", "good"],
  already_there: ["Already in the library", "info"],
  cover: ["Kept as cover art", "good"],
  skipped: ["Skipped", ""],
  refused: ["Refused", "bad"],
  failed: ["Not sent", "bad"],
  stopped: ["Stopped", ""],
};

/** @param {Upload} upload @param {Owned} [owned] */
function line({ id, path, file, status, share, track_id, detail, damage }, owned) {
  return h(
    "li",
    {},
    h("span.grow.wraps", {}, track_id ? h("a", { href: trackHref(track_id) }, path) : path),
    file && h("span.muted", {}, bytes(file.size)),
    damageBadge({ damage }),
    status === "sending" ? h("progress", { value: share, "aria-label": "Sent" }) : badge(...STATUSES[status]),
    ["failed", "stopped"].includes(status) && button("Try again", () => retryUpload(id)),
    detail && h("p.detail", {}, detail),
    owned && h("p.detail", {}, ownedSentence(owned)),
  );
}

/** @param {Upload[]} all */
function summary(all) {
  const left = all.filter(isUnderWay).length;
  const ended = Map.groupBy(
    all.filter((upload) => !isUnderWay(upload)),
    ({ status }) => status,
  );
  const tally = [...ended].map(([status, { length }]) => `${number(length)} ${STATUSES[status][0].toLowerCase()}`);
  return [...(left ? [`${number(left)} to go`] : []), ...tally].join(" · ");
}

/** @param {Page} page */
export function mountUploads(page) {
  const zone = page.$("#drop-zone");
  for (const input of page.$$("#drop-zone input")) {
    input.addEventListener("change", () => {
      upload([...(input.files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
      input.value = "";
    });
  }
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("drop-here");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("drop-here"));
  zone.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("drop-here");
    if (event.dataTransfer) upload(await droppedFiles(event.dataTransfer));
  });
  page.commands({ pick: { run: (id) => page.$(`#${id}`).click() }, stopUploads: { run: stopUploads } });

  /** By track. It is known only once an upload has been analysed. @type {Map<string, Owned>} */
  let owned = new Map();
  async function lookForCopies() {
    const imported = uploads.state.all.filter(({ status }) => status === "imported");
    owned = await findOwned(imported.flatMap(({ track_id }) => track_id ?? []));
    if (!page.signal.aborted) show();
  }
  page.onChange(lookForCopies);
  lookForCopies().catch(unlessProblem);

  function show() {
    const { all } = uploads.state;
    const lines = all.map((upload) => {
      const copy = owned.get(upload.track_id ?? "");
      return memo(upload.id, [upload.status, upload.share, copy], () => line(upload, copy));
    });
    draw(page.$("#uploads"), lines).hidden = !all.length;
    draw(page.$("#upload-summary"), summary(all));
    page.$("[data-command=stopUploads]").hidden = !all.some(isUnderWay);
  }
  // A folder of thousands of files reports progress far more often than the screen can show it.
  let frame = 0;
  uploads.watch(() => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(show);
  }, page.signal);
}
