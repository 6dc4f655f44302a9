// The crates in the sidebar. Tracks can be dropped on one.

import { $, h, icon, iconButton } from "../lib/dom.js";
import { present } from "../lib/states.js";
import { addToCrate, crateHref, loadCrates } from "./crates.js";

export const DRAGGED_TRACKS = "application/x-slipmat-selection";
const CLOSED = "slipmat.closed-folders";
const closed = new Set(JSON.parse(localStorage.getItem(CLOSED)));

export function showCrateTree() {
  const load = async () => {
    const top = (await loadCrates()).filter((crate) => !crate.parent_id);
    return top.length ? branches(top) : h("p", {}, "No crates yet. Make one for your next set.");
  };
  return present($("#crate-tree"), load, { quietly: true });
}

const branches = (crates) =>
  h(
    "ul",
    {},
    crates.map((crate) => h("li", {}, crate.children.length ? folder(crate) : link(crate))),
  );

function folder(crate) {
  const below = branches(crate.children);
  const toggle = iconButton("down", `Show what is in ${crate.name}`, () => {
    if (!closed.delete(crate.id)) closed.add(crate.id);
    localStorage.setItem(CLOSED, JSON.stringify([...closed]));
    show();
  });
  function show() {
    below.hidden = closed.has(crate.id);
    toggle.ariaExpanded = String(!below.hidden);
  }
  show();
  return [h(".folder", {}, link(crate), toggle), below];
}

function link(crate) {
  const href = crateHref(crate);
  const attributes = { href, title: crate.name, "aria-current": href === location.pathname && "page" };
  const drops = crate.kind === "crate" && dropHandlers(crate);
  return h("a", { ...attributes, ...drops }, icon(crate.kind), h("span.clip", {}, crate.name));
}

const dropHandlers = (crate) => ({
  ondragover(event) {
    if (!event.dataTransfer.types.includes(DRAGGED_TRACKS)) return;
    event.preventDefault();
    this.classList.add("drop-here");
  },
  ondragleave() {
    this.classList.remove("drop-here");
  },
  ondrop(event) {
    event.preventDefault();
    this.classList.remove("drop-here");
    addToCrate(crate.id, JSON.parse(event.dataTransfer.getData(DRAGGED_TRACKS)));
  },
});
