// @ts-nocheck
// What the two club panels share: following a transfer, and listing what it found.

import { api, finish, Problem } from "./lib/api.js";
import { $$, button, fill, h } from "./lib/dom.js";
import { number } from "./lib/format.js";

const LINES_AT_ONCE = 200;

/** Shows the progress of the operation that `start` begins, then what `describe` makes of its report. */
export async function follow({ form, result, route, doing, start, describe, cancel }) {
  const [bar, status] = [h("progress", { "aria-label": doing }), h("span.muted.grow", {}, `${doing}…`)];
  const controls = $$("button, input, select, textarea", form);
  const row = h(".row", {}, status);
  fill(result, row, bar).hidden = false;
  const started = start();
  for (const control of controls) control.disabled = true;
  try {
    const accepted = await started;
    if (cancel) row.append(button("Cancel", () => cancel(accepted.operation)));
    await finish(accepted, ({ done, total }) => {
      if (!total) return;
      Object.assign(bar, { max: total, value: done });
      fill(status, done < total ? `${doing}: ${number(done)} of ${number(total)}` : "Finishing…");
    });
    const address = `${route}/${accepted.operation}`;
    fill(result, describe(await api.get(address), address));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    fill(result, h(`p.note.${error.reason === "cancelled" ? "" : "bad"}`, { role: "alert" }, error.message));
  } finally {
    for (const control of controls) control.disabled = false;
  }
}

/** A list that grows on request, since a report can have tens of thousands of lines. */
export function lines(label, items, line) {
  const list = h("ul.lines.bounded", { tabindex: 0, "aria-label": label });
  const more = h("li", {}, button("Show more", extend));
  let shown = 0;
  function extend() {
    more.remove();
    list.append(...items.slice(shown, shown + LINES_AT_ONCE).map(line));
    shown += LINES_AT_ONCE;
    if (shown < items.length) list.append(more);
  }
  extend();
  return list;
}
