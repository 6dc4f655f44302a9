// Working a track table from the keyboard.

import { holdKeys } from "../lib/commands.js";
import { navigate } from "../lib/navigation.js";
import { rate } from "./cell-editing.js";
import { chooseColumns } from "./column-layout.js";
import { trackHref } from "./parts.js";
import { play, player } from "./player.js";
import { comeFrom, startReview } from "./sequence.js";

/** @param {Page} page @param {import("./table.js").TrackTable} table */
export function tableKeys(page, table) {
  const { list } = table;
  const screenful = () => Math.floor(table.element.clientHeight / table.rowHeight) - 1;
  /** @param {string} key */
  const step = (key) => (key.endsWith("Up") ? -1 : 1);
  /** Without a cursor, the first row gets it. @param {(track: Track, key: string, place: number) => unknown} act */
  const withCurrent = (act) => () => {
    list.moveTo(list.state.cursorIndex);
    const { cursor, cursorIndex } = list.state;
    if (list.current && cursor) act(list.current, cursor, cursorIndex);
  };
  const playCurrent = withCurrent((track, _, place) => play(track, { row: { origin: table.origin, place } }));

  /** The cursor's row, while the player has gone on from it. Space then pauses what is heard. @type {string | null} */
  let leftBehind = null;
  let playedId = player.state.track?.id;
  player.watch(({ track }) => {
    if (playedId && track?.id !== playedId && list.current?.id === playedId) leftBehind = list.state.cursor;
    playedId = track?.id;
  }, page.signal);
  list.watch(({ cursor }) => {
    if (cursor !== leftBehind) leftBehind = null;
  }, page.signal);

  page.commands({
    move: {
      keys: ["ArrowUp", "ArrowDown"],
      label: "Move through the tracks",
      repeats: true,
      run: (key) => list.moveBy(step(key)),
    },
    page: { keys: ["PageUp", "PageDown"], repeats: true, run: (key) => list.moveBy(step(key) * screenful()) },
    ends: {
      keys: ["Home", "End"],
      label: "Go to the first or last",
      run: (key) => list.moveTo(key === "Home" ? 0 : Infinity),
    },
    open: {
      keys: ["Enter"],
      label: "Open the track",
      run: withCurrent(({ id }, _, place) => {
        comeFrom(table.origin, place);
        navigate(trackHref(id));
      }),
    },
    play: {
      keys: ["Space"],
      label: "Play or pause",
      run: () => (player.state.track && list.state.cursor === leftBehind ? play(player.state.track) : playCurrent()),
    },
    select: { keys: ["X"], label: "Select the track", run: () => list.moveTo(list.state.cursorIndex, "toggle") },
    extend: {
      keys: ["Shift+ArrowUp", "Shift+ArrowDown"],
      label: "Select several",
      repeats: true,
      run: (key) => list.moveBy(step(key), { selecting: true }),
    },
    selectAll: { keys: ["Ctrl+A"], label: "Select all that match", run: () => list.selectAll() },
    selectNone: { keys: ["Escape"], label: "Select none", run: () => list.selectNone() },
    rate: {
      keys: [..."012345"],
      shown: ["0 to 5"],
      label: "Give stars",
      run(digit) {
        const chosen = list.chosen();
        if (chosen) rate(list, chosen, Number(digit));
      },
    },
    edit: {
      keys: ["E", "F2"],
      label: "Edit the row; Tab goes on",
      run: withCurrent((_, key) => table.editors.open(key, "title")),
    },
    review: {
      keys: ["R"],
      label: "Review this list",
      once: true,
      run: () => holdKeys(() => startReview(table.origin)),
    },
    columns: { run: () => chooseColumns(table.columns) },
  });
}
