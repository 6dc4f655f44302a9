// Saying what a write did, and taking it back. Ctrl+Z undoes this tab's own actions, the newest first.

import { api, finish, Problem } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, number } from "./format.js";
import { announceChange } from "./live.js";
import { notify } from "./notices.js";
import { stored } from "./stored.js";
import { actions, onSaved, write, writesSettled } from "./writes.js";

/** @typedef {import("./writes.js").Notice} Notice */
/** @typedef {{ track_id?: string, crate_id?: string, name: string, what: string }} Left */
/** @typedef {{ action: string | null, summary: string, changed: number, left_total: number, left: Left[] }} Undone */

const MOST_KEPT = 200;

/** @param {string} name */
function actionStack(name) {
  const ids = stored(sessionStorage, `${name}:${document.body.dataset.user}`, /** @type {string[]} */ ([]));
  return {
    top: () => ids.get().at(-1),
    push: (/** @type {string} */ id) => ids.set([...ids.get(), id].slice(-MOST_KEPT)),
    drop: (/** @type {string} */ id) => ids.set(ids.get().filter((other) => other !== id)),
    clear: () => ids.set([]),
  };
}

const done = actionStack("done");
const undone = actionStack("undone");
/** @type {Promise<unknown>} */
let lastInLine = Promise.resolve();

/** @param {Notice} notice @param {string | null | undefined} action */
const tell = ({ text, ...options }, action) =>
  notify(text, { ...options, action: action ? ["Undo", () => undo(action)] : undefined });

export function offerUndo() {
  onSaved(({ action, notice, isUndo }) => {
    if (action && !isUndo) {
      done.push(action);
      undone.clear();
    }
    if (notice) tell(notice, action);
  });
}

/**
 * Follows the long work that a write began, and then says what it did, with Undo.
 * @template Result
 * @param {{ operation: string }} accepted The write's answer.
 * @param {(result: Result) => Notice & { undoable?: boolean }} describe
 * @param {(operation: Api["Operation"]) => void} [onProgress]
 */
export async function complete(accepted, describe, onProgress) {
  const result = /** @type {Result} */ (await finish(accepted, onProgress).finally(announceChange));
  const { undoable = true, ...notice } = describe(result);
  tell(notice, undoable ? actions.get(accepted) : null);
  return result;
}

/** Undoes one entry of the Activity page. Undoing an undo is a redo. @param {string} action */
export async function undo(action, { isRedo = false } = {}) {
  const accepted = await write.post(`/api/activity/${action}/undo`, undefined, { isUndo: true });
  done.drop(action);
  undone.drop(action);
  const result = /** @type {Undone} */ (await finish(accepted).finally(announceChange));
  const inverse = result.changed ? result.action : null;
  if (inverse) (isRedo ? done : undone).push(inverse);
  const text = result.changed ? `${result.summary}.` : "Nothing was undone.";
  if (result.left_total) {
    const left = `${count(result.left_total, "thing has", "things have")} changed since, and ${result.left_total === 1 ? "was" : "were"} left.`;
    notify(`${text} ${left}`, { tone: "warn", action: ["Show", () => showLeft(result)] });
  } else {
    notify(text, {
      action: inverse ? [isRedo ? "Undo" : "Redo", () => undo(inverse, { isRedo: !isRedo })] : undefined,
    });
  }
}

/** @param {Pick<Undone, "left" | "left_total">} result */
export function showLeft({ left, left_total }) {
  /** @param {Left} item */
  const line = ({ track_id, crate_id, name, what }) => {
    const href = track_id ? `/library/tracks/${track_id}` : `/library/crates/${crate_id}`;
    return h("li", {}, h("a.grow.wraps", { href, dir: "auto" }, name), h("span.muted", {}, what));
  };
  const rest = left_total > left.length && h("li.muted", {}, `and ${number(left_total - left.length)} more`);
  const list = h("ul.lines.bounded", { tabindex: 0, "aria-label": "What was left" }, left.map(line), rest);
  ask({ title: "What was left as it is", wide: true, body: list });
}

/** Presses take their turn, each after the writes before it. @param {boolean} isRedo */
function undoNewest(isRedo) {
  const stack = isRedo ? undone : done;
  const outcome = lastInLine.then(async () => {
    await writesSettled();
    for (let action = stack.top(); action; action = stack.top()) {
      if (await canUndo(action)) return undo(action, { isRedo });
      stack.drop(action);
    }
    const text = `There is nothing to ${isRedo ? "redo" : "undo"} in this tab.`;
    notify(text, { tone: "info", link: ["See all activity", "/library/activity"] });
  });
  lastInLine = outcome.catch(() => {});
  return outcome.then();
}

/** It may have been undone elsewhere, or have been long work that changed nothing. @param {string} action */
async function canUndo(action) {
  try {
    const entry = await api.get(`/api/activity/${action}`);
    return entry.undoable && !entry.undone;
  } catch (error) {
    if (error instanceof Problem && error.status === 404) return false;
    throw error;
  }
}

export const undoLast = () => undoNewest(false);
export const redoLast = () => undoNewest(true);
