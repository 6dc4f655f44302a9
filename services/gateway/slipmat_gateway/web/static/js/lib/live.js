// The server's event stream, which says when the queue, and so the library, has changed.

import { Problem } from "./api.js";
import { $ } from "./dom.js";

const RECONNECT_MS = 3000;
const REST_PER_WORK = 4;
const LONGEST_REST_MS = 10_000;
const listeners = [];
let stream, latestQueue;

/** Calls `listener(queue)` on every change. It rests between calls, so that a slow refresh cannot hog the server. */
export function onLive(listener) {
  let busy = false;
  let missed = false;
  async function call() {
    if (busy) return void (missed = true);
    [busy, missed] = [true, false];
    const started = performance.now();
    try {
      await listener(latestQueue);
    } catch (error) {
      if (!(error instanceof Problem)) throw error; // nobody asked for this refresh, and the next one tries again
    } finally {
      setTimeout(wake, Math.min((performance.now() - started) * REST_PER_WORK, LONGEST_REST_MS));
    }
  }
  function wake() {
    busy = false;
    if (missed) call();
  }
  listeners.push(call);
  if (latestQueue) call();
}

// A browser allows six connections to a server across all its tabs, so hidden tabs give theirs up.
function connect() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource("/api/events");
  stream.addEventListener("queue", ({ data }) => {
    $("#offline").hidden = true;
    latestQueue = JSON.parse(data);
    for (const call of listeners) call();
  });
  stream.addEventListener("error", ({ target }) => {
    setTimeout(() => {
      if (target !== stream || document.hidden || target.readyState === EventSource.OPEN) return;
      $("#offline").hidden = false;
      if (target.readyState === EventSource.CLOSED) connect();
    }, RECONNECT_MS);
  });
}

document.addEventListener("visibilitychange", connect);
connect();
