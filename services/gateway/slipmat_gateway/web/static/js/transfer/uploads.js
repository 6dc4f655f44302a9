// Uploading files, each with its own progress and result.

import { unreachable } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { $, $$, badge, button, fill, h } from "../lib/dom.js";
import { bytes, number } from "../lib/format.js";
import { sessionHeader } from "../lib/session.js";
import { trackHref } from "../tracks/parts.js";
import { droppedFiles } from "./dropped.js";

const MAX_BYTES = 2 * 1024 ** 3;
const AT_ONCE = 2;
const HIDDEN = /\/\.[^.0-9]/; // as in a scan, "...And Justice for All" and ".38 Special" are not
const OUTCOMES = {
  imported: ["Imported", "good"],
  already_there: ["Already in the library", "info"],
  refused: ["Refused", "bad"],
  failed: ["Not sent", "bad"],
  stopped: ["Stopped", ""],
};

const waiting = [];
const sending = new Set();
const tally = {};

/** Through XMLHttpRequest, since fetch does not tell how much it has sent. */
function send(file, progress) {
  const [request, body] = [new XMLHttpRequest(), new FormData()];
  const { promise, resolve } = Promise.withResolvers();
  body.append("files", file, file.name);
  request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / total);
  request.onload = () =>
    resolve(request.response?.items?.[0] ?? { status: "failed", detail: request.response?.detail });
  request.onerror = () => resolve({ status: "failed", detail: unreachable().message });
  request.onabort = () => resolve({ status: "stopped" });
  request.responseType = "json";
  request.open("POST", "/api/uploads");
  request.setRequestHeader(...sessionHeader());
  request.send(body);
  sending.add(request);
  return promise.finally(() => sending.delete(request));
}

function draw({ line, path, file }, state, trackId) {
  const name = trackId ? h("a", { href: trackHref(trackId) }, path) : path;
  fill(line, h("span.grow.wraps", {}, name), file && h("span.muted", {}, bytes(file.size)), state);
}

function conclude(upload, { status, track_id, detail }) {
  const again = () => {
    tally[status]--;
    enqueue(upload);
    pump();
  };
  const retry = ["failed", "stopped"].includes(status) && button("Try again", again);
  draw(upload, [badge(...OUTCOMES[status]), retry, detail && h("p.detail", {}, detail)], track_id);
  tally[status] = (tally[status] ?? 0) + 1;
}

function enqueue(upload) {
  if (!upload.file) return conclude(upload, { status: "refused", detail: "The browser may not read this file." });
  if (upload.file.size > MAX_BYTES)
    return conclude(upload, { status: "refused", detail: "The file is larger than the limit of 2 GiB." });
  draw(upload, badge("Waiting"));
  waiting.push(upload);
}

function pump() {
  while (sending.size < AT_ONCE && waiting.length) {
    const [upload, progress] = [waiting.shift(), h("progress", { value: 0, "aria-label": "Sent" })];
    draw(upload, progress);
    send(upload.file, progress).then((result) => {
      conclude(upload, result);
      pump();
      if (!sending.size) document.dispatchEvent(new Event("librarieschange"));
    });
  }
  const left = waiting.length + sending.size;
  const done = Object.entries(tally).map(
    ([status, size]) => size && `${number(size)} ${OUTCOMES[status][0].toLowerCase()}`,
  );
  $("#upload-summary").textContent = [left && `${number(left)} to go`, ...done].filter(Boolean).join(" · ");
  $("[data-command=stopUploads]").hidden = !left;
}

/** A folder's hidden files are the operating system's, and nobody wants to hear about them. */
function upload(files) {
  for (const { path, file } of files.filter(({ path }) => !HIDDEN.test(path))) {
    enqueue({ path, file, line: $("#uploads").appendChild(h("li")) });
  }
  $("#uploads").hidden = !$("#uploads li");
  pump();
}

function stop() {
  for (const upload of waiting.splice(0)) conclude(upload, { status: "stopped" });
  for (const request of sending) request.abort();
}

const zone = $("#drop-zone");
for (const input of $$("input", zone)) {
  input.addEventListener("change", () => {
    upload([...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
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
  upload(await droppedFiles(event.dataTransfer));
});
addEventListener("beforeunload", (event) => sending.size && event.preventDefault());
commands({ pick: { run: (id) => $(`#${id}`).click() }, stopUploads: { run: stop } });
