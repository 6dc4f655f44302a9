// /library/crates/{id}

import { CRATE_NOUNS, crateHref, crates, nameCrate } from "../crates/crates.js";
import { earlierNote, showHistory } from "../crates/earlier.js";
import { findInCrate } from "../crates/find.js";
import { journey } from "../crates/journey.js";
import { editableOrder } from "../crates/order.js";
import { planSet } from "../crates/plan.js";
import { copyCrate, sortCrate } from "../crates/tools.js";
import { markPlayed } from "../gigs/editing.js";
import { ask } from "../lib/dialog.js";
import { h, icon } from "../lib/dom.js";
import { draw, memo } from "../lib/draw.js";
import { clock, count } from "../lib/format.js";
import { navigate } from "../lib/navigation.js";
import { empty } from "../lib/states.js";
import { write } from "../lib/writes.js";
import { seamsOf } from "../seams/in-a-list.js";
import { selectionBar } from "../tracks/actions.js";
import { POSITION } from "../tracks/columns.js";
import { TrackTable } from "../tracks/table.js";

const MOST_CHARTED = 200;

/** @param {Page} page */
export function mount(page) {
  const { id = "", kind } = page.$("#crate").dataset;
  const crate = () => crates.state.all?.find((other) => other.id === id);
  /** @param {(crate: import("../crates/crates.js").Crate) => unknown} act */
  const withCrate = (act) => () => {
    const found = crate();
    return found && act(found);
  };

  crates.watch(
    withCrate(({ name }) => {
      draw(page.$("h1"), name);
      page.setTitle(name);
    }),
    page.signal,
  );
  page.commands({
    rename: { run: withCrate(nameCrate) },
    deleteCrate: { run: withCrate(confirmDeletion) },
    copyCrate: { run: withCrate(copyCrate) },
    markPlayed: { run: withCrate(markPlayed) },
    history: { run: withCrate(showHistory) },
    newCrateInside: { run: () => nameCrate({ kind: "crate", parent_id: id }) },
    newFolderInside: { run: () => nameCrate({ kind: "folder", parent_id: id }) },
  });
  if (kind === "crate" && !page.query.revision) {
    page.commands({
      plan: { keys: ["P"], label: "Plan this set", run: () => planSet(id) },
      sortCrate: { keys: ["S"], label: "Sort this crate", run: () => sortCrate(id) },
    });
  }
  if (kind === "folder") crates.watch(() => draw(page.$("#contents"), folderContents(id)), page.signal);
  else showTracks(page, id, kind === "search");
}

/** @param {Page} page @param {string} id @param {boolean} isSearch */
function showTracks(page, id, isSearch) {
  const revision = Number(page.query.revision) || undefined;
  const seams = seamsOf(page, () => table.list);
  /** @type {TrackTable} */
  const table = new TrackTable(page, {
    name: () => page.$("h1").textContent,
    leading: [POSITION, seams.column],
    whenEmpty: () => whenEmpty(isSearch),
    alwaysLoaded: MOST_CHARTED,
  });
  const { list } = table;
  selectionBar(page, table);
  findInCrate(page, table, id);
  if (revision) draw(page.$("#earlier"), earlierNote({ id }, revision, page.query.at));
  else if (!isSearch) editableOrder(page, table, id);

  list.watch(({ order: { keys, total, crate } }) => {
    if (!crate) return;
    draw(page.$("#total"), `${count(total, "track")} · ${clock(crate.duration_seconds)}`);
    const tracks = keys.slice(0, MOST_CHARTED).flatMap((key) => list.track(key) ?? []);
    const figure = () =>
      h(
        "figure.panel.set-shape",
        {},
        journey(tracks, total, (index) => list.moveTo(index), seams.hearBefore, !isSearch && !revision),
      );
    draw(page.$("#journey"), total > 1 && memo("journey", [tracks, total], figure));
  }, page.signal);
  table.show({ crate_id: id, revision });
}

/** @param {string} id */
function folderContents(id) {
  const children = crates.state.all?.filter(({ parent_id }) => parent_id === id);
  const lines = children?.map((child) =>
    h("li", { key: child.id }, icon(child.kind), h("a.grow.clip", { href: crateHref(child), dir: "auto" }, child.name)),
  );
  return lines && (lines.length ? h("ul.lines", {}, lines) : empty("This folder is empty"));
}

/** @param {boolean} isSearch */
function whenEmpty(isSearch) {
  if (isSearch) return empty("No track matches this search", "Tracks that come to match it appear here by themselves.");
  const hint = "Select tracks in the library and add them, or drag them onto this crate in the sidebar.";
  return empty("This crate is empty", hint, h("a.button", { href: "/library" }, "Find tracks"));
}

/** @param {import("../crates/crates.js").Crate} crate */
async function confirmDeletion({ id, kind, name }) {
  const inside =
    crates.state.all?.filter((other) => other.id !== id && other.trail.some((above) => above.id === id)) ?? [];
  const isDeleted = await ask({
    title: `Delete the ${CRATE_NOUNS[kind]} “${name}”?`,
    body: h(
      "p",
      {},
      inside.length > 0 && `The ${count(inside.length, "crate or folder", "crates and folders")} in it will go too. `,
      "The tracks stay in your library, and Trash can bring it back.",
    ),
    action: "Delete",
    danger: true,
    submit: () => write.delete(`/api/crates/${id}`, undefined, { notice: `Deleted “${name}”.` }).then(() => true),
  });
  if (isDeleted) await navigate("/library", { replace: true, unguarded: true });
}
