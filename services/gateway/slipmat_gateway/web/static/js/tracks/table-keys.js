// Working a track table from the keyboard.

import { commands } from "../lib/commands.js";
import { trackHref } from "./parts.js";
import { play, skip } from "./player.js";

export function tableKeys(table) {
  const screenful = () => Math.floor(table.element.clientHeight / table.rowHeight) - 1;
  const step = (key) => (/Up$/.test(key) ? -1 : 1);
  const withCurrent = (act) => () => {
    table.moveTo(table.cursor);
    if (table.current) act(table.current);
  };
  commands({
    move: {
      keys: ["ArrowUp", "ArrowDown"],
      label: "Move through the tracks",
      repeats: true,
      run: (key) => table.moveTo(table.cursor + step(key)),
    },
    page: {
      keys: ["PageUp", "PageDown"],
      repeats: true,
      run: (key) => table.moveTo(table.cursor + step(key) * screenful()),
    },
    ends: { keys: ["Home", "End"], run: (key) => table.moveTo(key === "Home" ? 0 : Infinity) },
    open: { keys: ["Enter"], label: "Open the track", run: withCurrent(({ id }) => location.assign(trackHref(id))) },
    play: { keys: ["Space"], label: "Play or pause", run: withCurrent((track) => play(track)) },
    skip: {
      keys: ["ArrowLeft", "ArrowRight"],
      label: "Skip 15 seconds",
      repeats: true,
      run: (key) => skip(key === "ArrowLeft" ? -1 : 1),
    },
    select: { keys: ["X"], label: "Select the track", run: () => table.moveTo(table.cursor, "toggle") },
    extend: {
      keys: ["Shift+ArrowUp", "Shift+ArrowDown"],
      label: "Select several",
      repeats: true,
      run: (key) => table.moveTo(table.cursor + step(key), "range"),
    },
    selectAll: { keys: ["Ctrl+A"], label: "Select all that match", run: () => table.selectAll(true) },
    selectNone: { keys: ["Escape"], label: "Select none", run: () => table.selectAll(false) },
  });
}
