// Moving between pages without loading the document again, so that the music, uploads and unsaved writes go on.
// The server still renders each page's frame. Its <main data-page="NAME"> is swapped in, and pages/NAME.js mounts it.

import { unreachable } from "./api.js";
import { holdKeys } from "./commands.js";
import { ask } from "./dialog.js";
import { $, $$, closest, h } from "./dom.js";
import { Page } from "./page.js";
import { hasRefusedText, leaveField } from "./typing.js";

const STEPS_REMEMBERED = 20;
const REFUSED_TEXT = {
  title: "Leave without saving?",
  text: "Some of the text that you typed on this page could not be saved.",
  action: "Leave",
};

/** Emits "arrive" after every change of address. */
export const arrivals = new EventTarget();
/** What each step of the history is to be put back with. @type {Map<number, Record<string, unknown>>} */
const memories = new Map();
/** @type {Page} */
let page;
/** Where the page that is shown stands in the tab's history. @type {number} */
let step = history.state?.step ?? 0;
let latestMove = new AbortController();

const unsavedWork = () => page.guards.map((guard) => guard()).find(Boolean) || (hasRefusedText() && REFUSED_TEXT);

/** Asks the user about any unsaved work, and resolves to whether it may be dropped. */
export async function mayLeave() {
  leaveField();
  const question = unsavedWork();
  return !question || Boolean(await ask({ ...question, body: h("p", {}, question.text), danger: true }));
}

/**
 * Goes to another page, as a click on a link does.
 * @param {string} address
 * @param {{ replace?: boolean, unguarded?: boolean }} [options] `unguarded` is for a page whose subject is gone.
 */
export function navigate(address, { replace = false, unguarded = false } = {}) {
  return holdKeys(async () => {
    if (!unguarded && !(await mayLeave())) return;
    const next = await load(address);
    if (!next) return;
    for (const dialog of $$("dialog")) dialog.close();
    setAddress(next.address, replace || next.address === location.href);
    memories.delete(step);
    await show(next);
  });
}

/** @param {string} address @param {boolean} replace */
function setAddress(address, replace) {
  if (replace) history.replaceState({ step }, "", address);
  else {
    rememberStep();
    step += 1;
    memories.delete(step);
    history.pushState({ step }, "", address);
  }
  arrivals.dispatchEvent(new Event("arrive"));
}

function rememberStep() {
  memories.set(step, page.memories());
  for (const other of memories.keys()) if (Math.abs(other - step) > STEPS_REMEMBERED) memories.delete(other);
}

/** Resolves to null if a later move has overtaken this one, or the browser has to load the address itself. */
async function load(/** @type {string} */ address) {
  latestMove.abort();
  const move = new AbortController();
  latestMove = move;
  document.body.classList.add("moving");
  try {
    const response = await fetch(address, { signal: move.signal });
    const fetched = new DOMParser().parseFromString(await response.text(), "text/html");
    if (fetched.body.dataset.release !== document.body.dataset.release) {
      location.assign(address); // The user has been signed out, or Slipmat has been upgraded.
      return null;
    }
    const main = $("main", fetched);
    const mount = await scriptOf(main);
    const { hash } = new URL(address, location.href);
    return move.signal.aborted ? null : { main, mount, title: fetched.title, address: response.url + hash };
  } catch (error) {
    if (move.signal.aborted) return null;
    throw error instanceof TypeError ? unreachable() : error;
  } finally {
    if (move === latestMove) document.body.classList.remove("moving");
  }
}

/** @param {HTMLElement} main @returns {Promise<((page: Page) => unknown) | undefined>} */
const scriptOf = async ({ dataset }) => dataset.page && (await import(`../pages/${dataset.page}.js`)).mount;

/** @param {{ main: HTMLElement, mount?: (page: Page) => unknown, title: string }} next */
async function show({ main, mount, title }) {
  const isFirst = document.contains(main);
  if (!isFirst) {
    leaveField();
    page.leave();
    $("main").replaceWith(main);
    main.focus({ preventScroll: true });
  }
  document.title = title;
  const shown = new Page(main, memories.get(step) ?? {}, setAddress);
  page = shown;
  const scrolled = shown.remember("scroll", () => main.scrollTop);
  arrivals.dispatchEvent(new Event("arrive"));
  await mount?.(shown);
  if (shown.signal.aborted) return;
  main.toggleAttribute("data-mounted", true);
  if (scrolled) main.scrollTop = scrolled;
  else document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

/** The address has changed already. If the page may not or cannot change with it, the address is put back. */
async function onBackOrForward() {
  const wanted = history.state?.step;
  if (wanted === undefined) return history.replaceState({ step }, ""); // A hash was typed into the address bar.
  if (wanted === step) return latestMove.abort();
  const stay = () => history.state.step !== step && history.go(step - history.state.step);
  if (!(await mayLeave())) return stay();
  const next = await load(location.href).catch((error) => {
    stay();
    throw error;
  });
  if (!next) return;
  rememberStep();
  step = history.state.step;
  await show(next);
}

/** @param {MouseEvent} event */
function onLinkClick(event) {
  const link = closest(event, "a[href]");
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || wantsNewTab || event.defaultPrevented || link.target || link.hasAttribute("download")) return;
  if (link.origin !== location.origin || !link.pathname.startsWith("/library")) return;
  event.preventDefault();
  if (link.getAttribute("href")?.startsWith("#")) document.getElementById(link.hash.slice(1))?.focus();
  else navigate(link.href);
}

export function start() {
  history.replaceState({ step }, "");
  addEventListener("popstate", () => holdKeys(onBackOrForward));
  document.addEventListener("click", onLinkClick);
  addEventListener("beforeunload", (event) => unsavedWork() && event.preventDefault());
  const main = $("main");
  page = new Page(main, {}, setAddress);
  return holdKeys(async () => show({ main, mount: await scriptOf(main), title: document.title }));
}
