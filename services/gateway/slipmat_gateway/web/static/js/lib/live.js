// Hearing that the library may have changed: by a write in this tab or in another, or through the server's stream.

import { Problem } from "./api.js";
import { Store } from "./store.js";
import { writes } from "./writes.js";

const RECONNECT_MS = 3000;
const REST_PER_WORK = 4;
const LONGEST_REST_MS = 10_000;

export const live = new Store({ queue: /** @type {Api["Queue"] | null} */ (null), offline: false });
const otherTabs = new BroadcastChannel("slipmat");
/** @type {Set<(urgent: boolean) => void>} */
const listeners = new Set();
/** @type {EventSource | undefined} */
let stream;

/**
 * Calls `refresh` after every change, and never twice at once. While only the server's own work changes things, it
 * rests between calls, so that a slow refresh cannot hog the server.
 * @param {() => unknown} refresh
 * @param {AbortSignal} [until]
 * @param {{ seldom?: boolean }} [options] `seldom` is for what costs much and changes little: it always rests long.
 */
export function onChange(refresh, until, { seldom = false } = {}) {
  let busy = false;
  let restUntil = 0;
  let timer = 0;
  /** Whether the change that came during a call was urgent. @type {boolean | null} */
  let missed = null;

  /** @param {boolean} urgent */
  function schedule(urgent) {
    if (busy) missed ||= urgent;
    else {
      if (urgent) restUntil = 0;
      clearTimeout(timer);
      timer = setTimeout(call, restUntil - performance.now());
    }
  }

  async function call() {
    if (until?.aborted) return;
    busy = true;
    missed = null;
    const started = performance.now();
    try {
      await refresh();
    } catch (error) {
      // Nobody asked for this refresh, and the next one tries again.
      if (!(error instanceof Problem) && !until?.aborted) throw error;
    } finally {
      busy = false;
      const rest = seldom ? LONGEST_REST_MS : Math.min((performance.now() - started) * REST_PER_WORK, LONGEST_REST_MS);
      restUntil = performance.now() + rest;
      if (missed !== null) schedule(missed);
    }
  }

  listeners.add(schedule);
  until?.addEventListener("abort", () => listeners.delete(schedule));
}

/** @param {boolean} urgent */
function tell(urgent) {
  for (const listener of listeners) listener(urgent);
}

/** Has every tab refresh. Writes do this themselves; call it when an upload or other long work ends. */
export function announceChange() {
  tell(true);
  otherTabs.postMessage("change");
}

/** A browser allows six connections to a server across all its tabs, so hidden tabs give theirs up. */
function connect() {
  stream?.close();
  if (document.hidden) return;
  const opened = new EventSource("/api/events");
  stream = opened;
  opened.addEventListener("queue", ({ data }) => {
    live.set({ queue: JSON.parse(data), offline: false });
    tell(false);
  });
  opened.addEventListener("error", () => {
    setTimeout(() => {
      if (opened !== stream || document.hidden || opened.readyState === EventSource.OPEN) return;
      live.set({ offline: true });
      if (opened.readyState === EventSource.CLOSED) connect();
    }, RECONNECT_MS);
  });
}

export function listenForChanges() {
  let announced = 0;
  writes.watch(({ waiting, made }) => {
    if (waiting.length || made === announced) return;
    announced = made;
    announceChange();
  });
  otherTabs.addEventListener("message", () => document.hidden || tell(true));
  document.addEventListener("visibilitychange", connect);
  connect();
}
