// The crates in the sidebar. Tracks can be dropped on one.

import { $, h, icon, iconButton } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { arrivals } from "../lib/navigation.js";
import { stored } from "../lib/stored.js";
import { acceptDrag, dropped } from "../tracks/dragging.js";
import { addToCrate, crateHref, crates } from "./crates.js";

/** @typedef {import("./crates.js").Crate} Crate */

const closedFolders = stored(localStorage, "closed-folders", /** @type {string[]} */ ([]));

export function showCrateTree() {
  crates.watch(drawTree);
  arrivals.addEventListener("arrive", drawTree);
}

function drawTree() {
  const { all } = crates.state;
  if (!all) return;
  const byParent = Map.groupBy(all, (crate) => crate.parent_id ?? null);
  const closed = closedFolders.get();

  /** @param {string | null} parentId @returns {HTMLElement} */
  const branches = (parentId) =>
    h(
      "ul",
      {},
      byParent
        .get(parentId)
        ?.map((crate) => h("li", { key: crate.id }, byParent.has(crate.id) ? folder(crate) : link(crate))),
    );

  /** @param {Crate} crate */
  function folder(crate) {
    const isOpen = !closed.includes(crate.id);
    const toggle = () => {
      closedFolders.set(isOpen ? [...closed, crate.id] : closed.filter((id) => id !== crate.id));
      drawTree();
    };
    const arrow = iconButton("down", `Show what is in ${crate.name}`, toggle, { "aria-expanded": String(isOpen) });
    return [h(".folder", {}, link(crate), arrow), isOpen && branches(crate.id)];
  }

  draw($("#crate-tree"), all.length ? branches(null) : h("p", {}, "No crates yet. Make one for your next set."));
}

/** @param {Crate} crate */
function link(crate) {
  const href = crateHref(crate);
  const attributes = { href, title: crate.name, "aria-current": href === location.pathname && "page" };
  const drops = crate.kind === "crate" ? dropHandlers(crate) : {};
  return h("a", { ...attributes, ...drops }, icon(crate.kind), h("span.clip", { dir: "auto" }, crate.name));
}

/** @param {Crate} crate @returns {Attributes} */
const dropHandlers = (crate) => ({
  ondragover: (event) => void event.currentTarget.classList.toggle("drop-here", acceptDrag(event)),
  ondragleave: ({ currentTarget }) => currentTarget.classList.remove("drop-here"),
  ondrop(event) {
    event.currentTarget.classList.remove("drop-here");
    const chosen = dropped(event);
    if (chosen) addToCrate(crate.id, chosen.track_ids);
  },
});
