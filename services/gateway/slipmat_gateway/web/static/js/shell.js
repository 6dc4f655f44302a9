// What lasts from page to page: the sidebar, the player, notices, and the state of unsaved writes.

import { loadCrates, nameCrate } from "./crates/crates.js";
import { showCrateTree } from "./crates/tree.js";
import { api, Problem } from "./lib/api.js";
import { commands, holdKeys } from "./lib/commands.js";
import { $, $$, button, h } from "./lib/dom.js";
import { draw } from "./lib/draw.js";
import { count, number } from "./lib/format.js";
import { listenForChanges, live, onChange } from "./lib/live.js";
import { arrivals, start } from "./lib/navigation.js";
import { notify } from "./lib/notices.js";
import { watchPointer } from "./lib/pointer.js";
import { showShortcuts } from "./lib/shortcuts.js";
import { leaveField } from "./lib/typing.js";
import { offerUndo, redoLast, undoLast } from "./lib/undo.js";
import { discardWrites, resumeWrites, retryWrites, writes } from "./lib/writes.js";
import { watchParked } from "./parked.js";
import { startPlayer } from "./tracks/player.js";

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Problem)) return;
  event.preventDefault();
  if (!event.reason.shown) notify(event.reason.message, { tone: "bad" });
});

addEventListener("beforeunload", (event) => {
  leaveField();
  if (writes.state.waiting.length) event.preventDefault();
});

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  // biome-ignore lint/suspicious/noDocumentCookie: The Cookie Store API is absent from pages served over plain HTTP.
  document.cookie = `slipmat_theme=${dataset.theme}; path=/; max-age=31536000; samesite=lax`;
}

/** @param {boolean} isOpen */
const showMenu = (isOpen) => $("#menu").setAttribute("aria-expanded", String(isOpen));

function markPlace() {
  const links = $$(".places:not(.crate-tree) a").filter(({ pathname }) => pathname === location.pathname);
  const query = new URLSearchParams(location.search);
  const current =
    links.findLast(({ search }) => new URLSearchParams(search).get("review") === query.get("review")) ?? links[0];
  for (const link of $$(".places:not(.crate-tree) a")) link.ariaCurrent = link === current ? "page" : null;
  showMenu(false);
}

function showConnection() {
  const { waiting, trouble } = writes.state;
  const unsaved = h(
    ".note.warn.row",
    { role: "alert" },
    h("span.grow", {}, `${count(waiting.length, "change is", "changes are")} not saved yet. ${trouble}`),
    button("Try now", retryWrites),
    button("Give up", discardWrites, "quiet"),
  );
  const offline = live.state.offline && h("p.note.warn", { role: "status" }, "Reconnecting to Slipmat…");
  draw($("#connection"), trouble ? unsaved : offline);
  $("#saving").hidden = !waiting.length;
}

async function countDoubtful() {
  const { total } = await api.get("/api/tracks", { review: "needs_review", limit: 1 });
  draw($("#review-count"), total > 0 && number(total));
}

commands({
  help: { keys: ["?"], label: "Show these shortcuts", run: showShortcuts },
  undoLast: { keys: ["Ctrl+Z"], label: "Undo", run: undoLast },
  redoLast: { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], shown: ["Ctrl+Shift+Z"], label: "Redo", run: redoLast },
  theme: { run: switchTheme },
  menu: { run: () => showMenu($("#menu").ariaExpanded !== "true") },
  newCrate: { run: () => nameCrate({ kind: "crate" }) },
  newFolder: { run: () => nameCrate({ kind: "folder" }) },
});

watchPointer();
offerUndo();
startPlayer();
showCrateTree();
watchParked();
arrivals.addEventListener("arrive", markPlace);
writes.watch(showConnection);
live.watch(showConnection);
live.watch(({ queue }) => draw($("#queue-count"), queue?.remaining ? number(queue.remaining) : null));
onChange(countDoubtful);
onChange(loadCrates, undefined, { seldom: true });
listenForChanges();
resumeWrites();
holdKeys(loadCrates, { keepsView: true });
start();
