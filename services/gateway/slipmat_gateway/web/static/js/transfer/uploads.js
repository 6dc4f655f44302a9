// Uploading files, each with its own progress and result. Uploads go on while the user is on other pages.

import { unreachable } from "../lib/api.js";
import { announceChange } from "../lib/live.js";
import { sessionHeader } from "../lib/session.js";
import { Store } from "../lib/store.js";
import { newId } from "../lib/writes.js";

/**
 * @typedef {object} Upload
 * @property {string} id
 * @property {string} path
 * @property {File | null} file
 * @property {string} status "waiting", "sending", "reading", "failed", "stopped", or the server's verdict.
 * @property {number} [share] How much of it has been sent.
 * @property {string | null} [track_id]
 * @property {string | null} [detail]
 * @property {string | null} [damage]
 */

const MAX_BYTES = 2 * 1024 ** 3;
const AT_ONCE = 2;
/** Progress is told late, so a file with less than this to go may have arrived whole. */
const IN_FLIGHT_BYTES = 16 * 1024 ** 2;
const HIDDEN = /\/\.[^.0-9]/; // As in a scan, "...And Justice for All" and ".38 Special" are not hidden.

export const uploads = new Store({ all: /** @type {Upload[]} */ ([]) });
/** By upload. @type {Map<string, XMLHttpRequest>} */
const requests = new Map();

/** @param {Upload} upload */
export const isUnderWay = ({ status }) => ["waiting", "sending", "reading"].includes(status);

/** An archive gives way to the files in it. @param {string} id @param {Partial<Upload>[]} outcomes */
function update(id, ...outcomes) {
  /** @param {Upload} upload */
  const changed = (upload) => outcomes.map((outcome, index) => ({ ...upload, ...outcome, id: index ? newId() : id }));
  uploads.set({ all: uploads.state.all.flatMap((upload) => (upload.id === id ? changed(upload) : upload)) });
}

/** It goes through XMLHttpRequest, since fetch does not tell how much it has sent. @param {Upload} upload @param {File} file */
function send({ id, path }, file) {
  const [request, body] = [new XMLHttpRequest(), new FormData()];
  body.append("files", file, path);
  request.upload.onprogress = ({ loaded, total }) => update(id, { share: loaded / total });
  request.upload.onload = () => update(id, { status: "reading" });
  request.onload = () => {
    /** @type {Partial<Answer<"post", "/api/uploads">> & { detail?: string } | null} */
    const answer = request.response;
    if (!answer?.items?.length) return update(id, { status: "failed", detail: answer?.detail });
    update(
      id,
      ...answer.items.map((item) =>
        "archive" in item && item.archive ? { ...item, id, path: item.name, file: null } : { ...item, id },
      ),
    );
  };
  request.onerror = () => update(id, { status: "failed", detail: unreachable().message });
  request.onabort = () => update(id, { status: "stopped" });
  request.onloadend = () => {
    requests.delete(id);
    sendWaiting();
    if (!requests.size) announceChange();
  };
  request.responseType = "json";
  request.open("POST", "/api/uploads");
  request.setRequestHeader(...sessionHeader());
  request.send(body);
  requests.set(id, request);
  update(id, { status: "sending", share: 0 });
}

function sendWaiting() {
  const waiting = uploads.state.all.filter(({ status }) => status === "waiting");
  for (const upload of waiting.slice(0, AT_ONCE - requests.size)) if (upload.file) send(upload, upload.file);
}

/** @param {File | null} file */
function firstStatus(file) {
  if (!file) return { status: "refused", detail: "The browser may not read this file." };
  if (file.size > MAX_BYTES) return { status: "refused", detail: "The file is larger than the limit of 2 GiB." };
  return { status: "waiting" };
}

/** A folder's hidden files are the operating system's, and nobody wants to hear about them. @param {import("./dropped.js").Picked[]} files */
export function upload(files) {
  const added = files
    .filter(({ path }) => !HIDDEN.test(path))
    .map((picked) => ({ ...picked, id: newId(), ...firstStatus(picked.file) }));
  uploads.set({ all: [...uploads.state.all, ...added] });
  sendWaiting();
}

/** @param {string} id */
export function retryUpload(id) {
  update(id, { status: "waiting", detail: null });
  sendWaiting();
}

/** A file that has all been sent may be in the library already, so its answer is still waited for. */
export function stopUploads() {
  uploads.set({
    all: uploads.state.all.map((upload) => (upload.status === "waiting" ? { ...upload, status: "stopped" } : upload)),
  });
  for (const { id, status, share = 0, file } of uploads.state.all) {
    const unsentBytes = (1 - share) * (file?.size ?? 0);
    if (status === "sending" && unsentBytes > IN_FLIGHT_BYTES) requests.get(id)?.abort();
  }
}

addEventListener("beforeunload", (event) => requests.size && event.preventDefault());
