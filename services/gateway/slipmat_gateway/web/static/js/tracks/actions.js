// What can be done to the selected tracks of a table.

import { chooseCrate } from "../crates/crates.js";
import { holdKeys } from "../lib/commands.js";
import { draw } from "../lib/draw.js";
import { number } from "../lib/format.js";
import { handOver } from "../lib/handover.js";
import { editTracks } from "./bulk-edit.js";
import { setCues } from "./cue-template.js";
import { deleteEntries } from "./deletion.js";
import { analyse } from "./jobs.js";

/** @typedef {import("./list.js").Chosen} Chosen */

/** Wires up templates/selection_bar.html. @param {Page} page @param {import("./table.js").TrackTable} table */
export function selectionBar(page, { list, grid }) {
  /**
   * Acts on the selection, or without one on the track under the cursor. What was done may take tracks out of the
   * list, so the next key waits until the list shows it.
   * @param {(chosen: Chosen) => Promise<unknown>} act
   */
  const onChosen = (act) => async () => {
    const chosen = list.chosen();
    if (!chosen) return;
    grid.focus({ preventScroll: true });
    if (await act(chosen)) await holdKeys(() => list.refresh());
  };
  page.commands({
    addToCrate: { keys: ["C"], label: "Add to a crate", run: onChosen(chooseCrate) },
    tag: { keys: ["T"], label: "Tag", run: onChosen(editTracks) },
    setCues: { keys: ["Q"], label: "Set cues from a template", run: onChosen(setCues) },
    analyse: { keys: ["A"], label: "Analyse", run: onChosen(analyse) },
    export: { run: onChosen(({ track_ids }) => handOver({ track_ids }, "/library/transfer", "#club")) },
    tidy: { run: onChosen(({ track_ids }) => handOver({ track_ids }, "/library/tidy")) },
    delete: {
      keys: ["Shift+Delete", "Shift+Backspace"],
      shown: ["Shift+Delete"],
      label: "Delete from the library",
      run: onChosen(({ track_ids, name }) => deleteEntries({ track_ids }, name)),
    },
  });
  list.watch(({ selected, order }) => {
    page.$("#selection-bar").hidden = !selected.size;
    draw(page.$("#selected"), `${number(selected.size)} selected`);
    draw(page.$("#selection-bar [data-command=selectAll]"), `Select all ${number(order.total)}`).hidden =
      selected.size >= order.total;
  }, page.signal);
}
