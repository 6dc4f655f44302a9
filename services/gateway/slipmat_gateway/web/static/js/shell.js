// What every page has: the sidebar, its live counts, and a notice for any failed request.

import { crateHref, nameCrate } from "./crates/crates.js";
import { showCrateTree } from "./crates/tree.js";
import { Problem, api } from "./lib/api.js";
import { commands, showShortcuts } from "./lib/commands.js";
import { $ } from "./lib/dom.js";
import { number } from "./lib/format.js";
import { onLive } from "./lib/live.js";
import { notify } from "./lib/notices.js";

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Problem)) return;
  event.preventDefault();
  if (!event.reason.shown) notify(event.reason.message, { tone: "bad" });
});

async function create(kind) {
  const crate = await nameCrate({ kind });
  if (crate) notify(`Made “${crate.name}”.`, { link: ["Open", crateHref(crate)] });
}

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  document.cookie = `slipmat_theme=${dataset.theme}; path=/; max-age=31536000; samesite=lax`;
}

commands({
  help: { keys: ["?"], label: "Show these shortcuts", run: showShortcuts },
  theme: { run: switchTheme },
  newCrate: { run: () => create("crate") },
  newFolder: { run: () => create("folder") },
});

$("#menu").addEventListener("click", ({ currentTarget: menu }) => {
  menu.ariaExpanded = String(menu.ariaExpanded !== "true");
});

async function countDoubtful() {
  const { total } = await api.get("/api/tracks", { review: "needs_review", limit: 1 });
  $("#review-count").textContent = total ? number(total) : "";
}

onLive(({ remaining }) => {
  $("#queue-count").textContent = remaining ? number(remaining) : "";
  return countDoubtful();
});
document.addEventListener("trackschange", countDoubtful);
document.addEventListener("crateschange", showCrateTree);
showCrateTree();
