// Says why a search finds nothing, and offers the nearest spelling that finds something.

import { api } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";

const TYPING_PAUSE_MS = 350;
const NAMES_A_FIELD = /[a-z][:=<>~]\S/i;

/**
 * @param {Page} page
 * @param {import("./list.js").TrackList} list
 * @param {() => string} query
 * @param {(query: string) => void} search
 */
export function adviseOnSearch(page, list, query, search) {
  const place = page.$("#advice");
  let [asked, asking] = ["", new AbortController()];

  /** @param {string} q @param {AbortSignal} signal */
  async function ask(q, signal) {
    await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
    // The table says what is wrong when the server cannot answer.
    const advice = await api.get("/api/search/advice", { q }, signal).catch(() => null);
    if (!advice || signal.aborted) return;
    const { did_you_mean: nearest, notes } = advice;
    const offer =
      nearest &&
      h(
        "p",
        {},
        "Did you mean ",
        button(nearest, () => search(nearest), "set", { dir: "auto" }),
        " ?",
      );
    draw(place, offer || notes.map((note) => h("p.muted", {}, note)));
  }

  list.watch(({ order, loading }) => {
    const q = !loading && (!order.total || NAMES_A_FIELD.test(query())) ? query() : "";
    const situation = q && `${order.total > 0} ${q}`;
    if (situation === asked) return;
    asking.abort();
    [asked, asking] = [situation, new AbortController()];
    draw(place);
    if (q) ask(q, AbortSignal.any([asking.signal, page.signal]));
  }, page.signal);
}
