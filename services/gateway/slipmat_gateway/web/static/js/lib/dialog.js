// Modal forms. A dialog opens at once, so that nothing typed for it is lost, and loads what it needs afterwards.

import { Problem } from "./api.js";
import { holdKeys } from "./commands.js";
import { $$, button, formValues, h } from "./dom.js";
import { draw } from "./draw.js";
import { Store } from "./store.js";
import { writes } from "./writes.js";

/**
 * @typedef {object} View What a dialog says. It is drawn again whenever what it shows is loaded anew.
 * @property {string} [title]
 * @property {Child} [body]
 * @property {string} [action] The button that confirms. Without one, the dialog only informs.
 * @property {boolean} [blocked] It cannot be confirmed as it stands.
 */

/**
 * @template Shown
 * @typedef {object} Dialog What `submit` and `view` are handed.
 * @property {Shown} shown What `load` gave, and the user is looking at. Act on this, and never on a fresh query.
 * @property {Record<string, string>} values The form's fields.
 * @property {() => Promise<void>} reload Loads again. The dialog cannot be confirmed meanwhile.
 * @property {(progress: Progress) => void} progress Shows how far the work has got.
 * @property {AbortSignal} signal Aborts when the dialog closes.
 */

/** @typedef {{ text: string, done?: number | null, total?: number | null, detail?: string | null, stop?: () => unknown }} Progress */

/**
 * Resolves to what `submit` gave, or to undefined if the dialog was dismissed.
 * A Problem thrown by `submit` is shown in the dialog, which stays open with everything that was typed.
 * While `submit` runs, Cancel calls the `stop` of its progress. Without one there is no Cancel, since it would be a lie.
 * @template [Shown=undefined]
 * @template [Result=true]
 * @param {View & {
 *   title: string,
 *   danger?: boolean,
 *   wide?: boolean,
 *   initial?: Shown,
 *   load?: (values: Record<string, string>) => Promise<Shown>,
 *   view?: (dialog: Dialog<Shown>) => View,
 *   opened?: (dialog: Dialog<Shown>) => unknown,
 *   submit?: (values: Record<string, string>, dialog: Dialog<Shown>) => Result | Promise<Result>,
 * }} options `body` is drawn once. Below it comes the body that `view` gives, once `load` or `initial` has given it something to show.
 * @returns {Promise<Result | undefined>}
 */
export function ask(options) {
  if ($$("dialog[open]").some(({ dataset }) => dataset.title === options.title)) return Promise.resolve(undefined);
  /** @type {PromiseWithResolvers<Result | undefined>} */
  const outcome = Promise.withResolvers();
  const closed = new AbortController();
  const store = new Store({
    loaded: options.initial === undefined ? null : { shown: /** @type {Shown} */ (options.initial) },
    loadFailed: false,
    loading: /** @type {Promise<void> | null} */ (null),
    error: "",
    busy: false,
    progress: /** @type {Progress | null} */ (null),
  });
  const [heading, loadedPart, foot] = [h("h2", { dir: "auto" }), h(".stack.loaded"), h(".stack")];
  const form = h("form.stack", { onsubmit }, heading, options.body, loadedPart, foot);
  const element = h(options.wide ? "dialog.wide" : "dialog", { "data-title": options.title, oncancel }, form);

  /** @type {Dialog<Shown>} */
  const dialog = {
    get shown() {
      return /** @type {Shown} */ (store.state.loaded?.shown);
    },
    get values() {
      return formValues(form);
    },
    reload,
    progress: (progress) => store.set({ progress }),
    signal: closed.signal,
  };
  const view = () => ({ ...options, body: null, ...(store.state.loaded && options.view?.(dialog)) });

  function reload() {
    if (!options.load || store.state.busy) return Promise.resolve();
    /** @type {Promise<void>} */
    const loading = options.load(dialog.values).then(
      (shown) =>
        void (
          loading === store.state.loading &&
          store.set({ loaded: { shown }, loading: null, loadFailed: false, error: "" })
        ),
      (error) =>
        void (loading === store.state.loading && store.set({ loading: null, loadFailed: true, error: reason(error) })),
    );
    store.set({ loading });
    return loading;
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const { busy, loading } = store.state;
    // What cannot be taken back lightly is confirmed only once it has been seen. Anything else waits for its turn.
    if (busy || (loading && options.danger)) return;
    const values = formValues(form, event.submitter);
    store.set({ busy: true, error: "" });
    try {
      await holdKeys(async () => {
        if (loading) await loading;
        if (store.state.loadFailed || view().blocked) return;
        outcome.resolve(options.submit ? await options.submit(values, dialog) : /** @type {Result} */ (true));
        element.close();
      });
    } catch (error) {
      if (!element.open) throw error;
      store.set({ error: reason(error) });
    } finally {
      store.set({ busy: false, progress: null });
    }
  }

  /** @param {Event} [event] */
  function oncancel(event) {
    event?.preventDefault();
    const { busy, progress } = store.state;
    if (progress?.stop && !writes.state.trouble) progress.stop();
    else if (!busy || progress || writes.state.trouble) element.close();
  }

  function show() {
    const { loaded, loading, loadFailed, error, busy, progress } = store.state;
    const { title, body, action, blocked } = view();
    const trouble = busy && writes.state.trouble;
    element.ariaLabel = heading.textContent = title;
    form.ariaBusy = String(busy || Boolean(loading));
    element.toggleAttribute("data-closing", busy && !progress && !trouble); // Keys are now for the page below.
    draw(loadedPart, body, loading && !loaded && h(".spinner"));
    const cannotConfirm = busy || blocked || (loading ? options.danger : loadFailed);
    const goesOn = trouble || (progress && !progress.stop);
    const dismiss = goesOn ? "Go on in the background" : action ? "Cancel" : "Close";
    draw(
      foot,
      error && h("p.note.bad", { role: "alert" }, error),
      loadFailed && h(".row", {}, button("Try again", reload)),
      trouble && h("p.note.warn", { role: "status" }, trouble),
      progress && progressBar(progress),
      h(
        "footer.row",
        {},
        h("button", { type: "button", disabled: busy && !progress && !trouble, onclick: () => oncancel() }, dismiss),
        action && h(options.danger ? "button.primary.danger" : "button.primary", { disabled: cannotConfirm }, action),
      ),
    );
  }

  element.addEventListener("close", () => {
    element.remove();
    closed.abort();
    outcome.resolve(undefined);
  });
  store.watch(show, closed.signal);
  writes.watch(show, closed.signal);
  reload();
  document.body.append(element);
  element.showModal();
  options.opened?.(dialog);
  return outcome.promise;
}

/** Anything but a Problem is a bug, and is thrown on. @param {unknown} error */
function reason(error) {
  if (error instanceof Problem) return error.message;
  throw error;
}

/** @param {Progress} progress */
export const progressBar = ({ text, done, total, detail }) =>
  h(
    ".stack.working",
    {},
    h("p", { role: "status" }, text),
    detail && h("p.note.warn", {}, detail),
    h("progress", { "aria-label": "Progress", max: total || null, value: total ? (done ?? 0) : null }),
  );
