// /library/crates/{id}

import { CRATE_NOUNS, crateHref, loadCrates, nameCrate } from "../crates/crates.js";
import { journey } from "../crates/journey.js";
import { editableOrder } from "../crates/order.js";
import { api } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { ask } from "../lib/dialog.js";
import { $, fill, h, icon } from "../lib/dom.js";
import { clock, count } from "../lib/format.js";
import { onLive } from "../lib/live.js";
import { empty, present } from "../lib/states.js";
import { selectionBar } from "../tracks/actions.js";
import { COLUMNS, POSITION } from "../tracks/columns.js";
import { TrackTable } from "../tracks/table.js";
import { tableKeys } from "../tracks/table-keys.js";

const MOST_CHARTED = 200;
const { id, kind } = $("#crate").dataset;
const path = `/api/crates/${id}`;
let crate, table;

async function reload() {
  crate = await api.get(path);
  $("h1").textContent = crate.name;
  document.title = `${crate.name} · Slipmat`;
  if (!table) return;
  $("#total").textContent = `${count(crate.track_ids.length, "track")} · ${clock(crate.duration_seconds)}`;
  const { items, total } = await api.get(`${path}/tracks`, { limit: MOST_CHARTED });
  const figure = fill(
    $("#journey"),
    journey(items, (index) => table.moveTo(index)),
  );
  if (total > items.length) $("figcaption", figure).append(` in the first ${MOST_CHARTED} tracks`);
  figure.hidden = total < 2;
}

async function folderContents() {
  const children = (await loadCrates()).filter(({ parent_id }) => parent_id === id);
  const line = (child) => h("li", {}, icon(child.kind), h("a.grow.clip", { href: crateHref(child) }, child.name));
  return children.length ? h("ul.lines", {}, children.map(line)) : empty("This folder is empty");
}

function whenEmpty() {
  if (kind === "search")
    return empty("No track matches this search", "Tracks that come to match it appear here by themselves.");
  const hint = "Select tracks in the library and add them, or drag them onto this crate in the sidebar.";
  return empty("This crate is empty", hint, h("a.button", { href: "/library" }, "Find tracks"));
}

const confirmDeletion = () =>
  ask({
    title: `Delete the ${CRATE_NOUNS[kind]} “${crate.name}”?`,
    body: h("p", {}, kind === "folder" && "Every crate in it goes too. ", "The tracks stay in your library."),
    action: "Delete",
    danger: true,
    submit: () => api.delete(path).then(() => location.assign("/library")),
  });

if (kind === "folder") {
  const show = () => present($("#contents"), folderContents);
  document.addEventListener("crateschange", show);
  show();
} else {
  table = new TrackTable($("#tracks"), { columns: [POSITION, ...COLUMNS], whenEmpty });
  table.show(`${path}/tracks`, {}, { crate_id: id });
  tableKeys(table);
  selectionBar(table);
  onLive(() => Promise.all([reload(), table.refresh()]));
}

for (const event of ["trackschange", "crateschange"]) document.addEventListener(event, reload);
reload().then(() => {
  if (kind === "crate") editableOrder(table, () => crate, reload);
  commands({
    rename: { run: () => nameCrate(crate) },
    deleteCrate: { run: confirmDeletion },
    newInside: { run: (kind) => nameCrate({ kind, parent_id: id }) },
  });
});
