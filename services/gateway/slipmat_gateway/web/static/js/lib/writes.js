// Every change that a person makes goes through this one queue, so the server gets them in the order they were made.
// A write that cannot be delivered is sent again until it is, also after a reload. Its key makes repeating it safe.

import { Problem, request } from "./api.js";
import { Store } from "./store.js";
import { stored } from "./stored.js";

/** @typedef {{ method: string, path: string, key: string, body?: unknown }} Message */
/** @typedef {{ text: string, link?: [text: string, href: string], tone?: Tone }} Notice */
/** @typedef {{ action: string | null, notice: Notice | null, isUndo: boolean }} Saved */
/**
 * @template Result
 * @typedef {object} Options
 * @property {string | Notice | ((result: Result) => string | Notice | null)} [notice] What happened, going by the server's answer.
 * @property {boolean} [isUndo] Ctrl+Z passes over it, and goes on to the action before.
 */

const RETRY_MS = [300, 1000, 2000, 4000];
const unsent = stored(sessionStorage, `writes:${document.body.dataset.user}`, /** @type {Message[]} */ ([]));

/** `made` counts every write so far. `trouble` says why the first in line has not got through. */
export const writes = new Store({ waiting: /** @type {Message[]} */ ([]), made: 0, trouble: "" });
/** @type {((saved: Saved) => void)[]} */
const listeners = [];
/** The entry on the Activity page that each answer belongs to. @type {WeakMap<object, string>} */
export const actions = new WeakMap();
/** @type {Promise<unknown>} */
let lastInLine = Promise.resolve();
let discarding = new AbortController();
let wake = () => {};

/** @param {(saved: Saved) => void} listener */
export const onSaved = (listener) => listeners.push(listener);
/** Resolves when every write made so far has been answered. */
export const writesSettled = () => lastInLine;
export const retryWrites = () => wake();

export function discardWrites() {
  discarding.abort();
  discarding = new AbortController();
  wake();
}

/** A page that is served over plain HTTP has no `crypto.randomUUID`. */
export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @template {Method} M @param {M} method */
const writer =
  (method) =>
  /**
   * @template {string} Path
   * @param {Path} path
   * @param {RequestBody<M, Path> | (() => RequestBody<M, Path>)} [body] A function is called when its turn comes.
   * @param {Options<Answer<M, Path>>} [options]
   * @returns {Promise<Answer<M, Path>>}
   */
  (path, body, options) =>
    enqueue({ method: method.toUpperCase(), path, key: newId(), body }, options);

export const write = { post: writer("post"), put: writer("put"), patch: writer("patch"), delete: writer("delete") };

/** @template Result @param {Message} message @param {Options<Result>} [options] @returns {Promise<Result>} */
function enqueue(message, { notice, isUndo = false } = {}) {
  const { signal } = discarding;
  setWaiting([...writes.state.waiting, message], writes.state.made + 1);
  const outcome = lastInLine.then(async () => {
    try {
      if (typeof message.body === "function") message.body = message.body();
      keepUnsent();
      const { result, action } = await deliver(message, signal);
      if (action && result) actions.set(result, action);
      const said = typeof notice === "function" ? notice(result) : (notice ?? null);
      for (const listener of listeners)
        listener({ action, isUndo, notice: typeof said === "string" ? { text: said } : said });
      return result;
    } finally {
      setWaiting(writes.state.waiting.filter((other) => other !== message));
    }
  });
  lastInLine = outcome.catch(() => {});
  return outcome.then(); // This is a promise of its own, so that a failure which nobody handles is still shown.
}

/** @param {Message[]} waiting */
function setWaiting(waiting, made = writes.state.made) {
  writes.set({ waiting, made, ...(waiting[0] !== writes.state.waiting[0] && { trouble: "" }) });
  keepUnsent();
}

const keepUnsent = () => unsent.set(writes.state.waiting.filter(({ body }) => typeof body !== "function"));

/** @param {Message} message @param {AbortSignal} discarded */
async function deliver({ method, path, key, body }, discarded) {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  for (let attempt = 0; !discarded.aborted; attempt++) {
    try {
      const response = await request(path, { method, headers, body: JSON.stringify(body) });
      const result = response.status === 204 ? null : await response.json();
      return { result, action: response.headers.get("Slipmat-Action") };
    } catch (error) {
      if (error instanceof Problem && !isPassing(error, attempt)) throw error;
      writes.set({ trouble: error instanceof Problem ? error.message : "The connection was lost." });
    }
    await new Promise((resolve) => {
      wake = () => resolve(null);
      setTimeout(wake, RETRY_MS[attempt] ?? RETRY_MS.at(-1));
    });
  }
  throw new Problem({ reason: "discarded", detail: "You stopped trying to save it." });
}

/** A service that stays down is given up on, or it would hold up the writes that other services can take. */
function isPassing(/** @type {Problem} */ { reason, status }, /** @type {number} */ attempt) {
  return reason === "unreachable" || status === 401 || (status === 503 && attempt < RETRY_MS.length);
}

/** Sends what the last document in this tab had left over. */
export function resumeWrites() {
  for (const message of unsent.get()) enqueue(message);
  addEventListener("online", retryWrites);
}

/**
 * Gives what `load` gives, or null if a write was under way at any time meanwhile. Such an answer may lack that
 * write, and would take it off the screen. Every write is followed by another refresh.
 * @template Result
 * @param {() => Promise<Result>} load
 */
export async function unlessOvertaken(load) {
  const { waiting, made } = writes.state;
  if (waiting.length) return null;
  const result = await load();
  return writes.state.made === made ? result : null;
}
