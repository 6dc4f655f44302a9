// Changes that a service could not take in. They are kept and tried again, and until then some pages are behind.

import { api } from "./lib/api.js";
import { $, button, h } from "./lib/dom.js";
import { draw } from "./lib/draw.js";
import { count, moment, sentence } from "./lib/format.js";
import { announceChange, onChange } from "./lib/live.js";
import { notify } from "./lib/notices.js";
import { Store } from "./lib/store.js";

/** Asking reaches every service, so it is not done after each write. */
const CHECK_EVERY_MS = 10_000;

export const parked = new Store({ items: /** @type {ItemOf<"/api/parked">[]} */ ([]) });
let checkedAt = -Infinity;

async function check() {
  if (performance.now() - checkedAt < CHECK_EVERY_MS) return;
  checkedAt = performance.now();
  parked.set({ items: (await api.get("/api/parked")).items });
}

async function retry() {
  const { items } = await api.post("/api/parked/retry");
  parked.set({ items });
  if (items.length) notify(`${count(items.length, "change is", "changes are")} still held up.`, { tone: "warn" });
  else notify("Everything has gone through.");
  announceChange();
}

export function watchParked() {
  onChange(check);
  parked.watch(({ items }) => {
    const text = "Slipmat could not take in some changes, so what you see may be behind. Nothing is lost.";
    const note = h(
      ".note.warn.row",
      {},
      h("span.grow", {}, text),
      h("a.button", { href: "/library/queue#parked" }, "Details"),
      button("Try again", retry),
    );
    draw($("#held-up"), items.length > 0 && note);
  });
}

/** @param {ItemOf<"/api/parked">} item */
export function parkedLine({ service, topic, detail, attempts, waiting, since }) {
  const when = moment(new Date(typeof since === "number" ? since * 1000 : since).toISOString());
  const figures = [`since ${when}`, count(attempts, "attempt"), waiting > 0 && `${count(waiting, "change")} behind it`];
  return h(
    "li.warn",
    {},
    h("span.grow", {}, h("strong", {}, sentence(service)), " ", h("code", {}, topic)),
    h("span.muted", {}, figures.filter(Boolean).join(" · ")),
    h("p.detail", {}, detail),
  );
}
