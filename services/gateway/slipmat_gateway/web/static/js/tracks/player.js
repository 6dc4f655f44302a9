// The player at the foot of every page. It plays on from page to page, and from each track of a list to the next.

import { serverIsRemote, streamUrl } from "../deck/stream.js";
import { request } from "../lib/api.js";
import { commands } from "../lib/commands.js";
import { $, $$, button, h, icon, iconButton } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { clock, tempo } from "../lib/format.js";
import { onChange } from "../lib/live.js";
import { notify } from "../lib/notices.js";
import { Store } from "../lib/store.js";
import { keyChip } from "../music/keys.js";
import { art, damageMark, titleOf, trackHref } from "./parts.js";
import { comeFrom, Sequence } from "./sequence.js";
import { loadTracks } from "./source.js";
import { thumbnail } from "./thumbnail.js";

/** @typedef {{ origin: import("./sequence.js").Origin, place: number }} Row Where in which list a track stands. */

const SKIP_SECONDS = 15;
const RESTART_SECONDS = 3;
const NO_BROWSER_PLAYS = /\.(aif[fc]?|wma)$/i;

const audio = $("audio#audio");
export const player = new Store({
  track: /** @type {Track | null} */ (null),
  sequence: /** @type {Sequence | null} */ (null),
  playing: false,
  seconds: 0,
});
/** @type {Promise<unknown>} */
let lastStep = Promise.resolve();

/**
 * Starts or pauses a track.
 * @param {Track} track
 * @param {{ share?: number, row?: Row }} [options] With `share`, it plays from that far into the track.
 */
export function play(track, { share, row } = {}) {
  if (!track.available) return void notify("That track's file is missing. Is its disk connected?", { tone: "warn" });
  if (track.id !== player.state.track?.id) load(track, row ? new Sequence(row.origin, row.place) : null);
  else if (share === undefined && !audio.paused) return audio.pause();
  if (share !== undefined) audio.currentTime = share * track.duration_seconds;
  resume();
}

export const pause = () => audio.pause();

/** @param {Page} page @param {() => void} listener */
export const onPlay = (page, listener) => page.on(audio, "play", listener);

/** A refusal here is either a newer choice of track, or reaches the error listener too. */
const resume = () => audio.play().catch(() => {});
const toggle = () => (audio.paused ? resume() : pause());

/** @param {Track} track @param {Sequence | null} sequence */
function load(track, sequence) {
  audio.src =
    serverIsRemote || NO_BROWSER_PLAYS.test(track.path) ? streamUrl(track.id) : `/api/tracks/${track.id}/audio`;
  player.set({ track, sequence, seconds: 0 });
  if ("mediaSession" in navigator) {
    const artwork = track.art_id ? [{ src: `/api/tracks/${track.id}/art` }] : [];
    navigator.mediaSession.metadata = new MediaMetadata({ title: titleOf(track), artist: track.artist ?? "", artwork });
  }
}

function close() {
  audio.pause();
  audio.removeAttribute("src");
  audio.load();
  player.set({ track: null, sequence: null, playing: false });
}

/** Steps wait for each other, so that three quick presses go three tracks on. @param {number} direction */
function step(direction) {
  const outcome = lastStep.then(async () => {
    const { track, sequence } = player.state;
    if (!track) return;
    if (direction < 0 && (!sequence || audio.currentTime > RESTART_SECONDS)) audio.currentTime = 0;
    else if (sequence) {
      if ("crate_id" in sequence.origin.source) await sequence.catchUp(track.id);
      const next = await sequence.after(track.id, direction);
      if (!next || player.state.track?.id !== track.id) return;
      load(next, sequence);
      resume();
    }
  });
  lastStep = outcome.catch(() => {});
  return outcome.then();
}

/** The track may have been edited, or deleted. */
async function refresh() {
  const id = player.state.track?.id;
  if (!id) return;
  const [track] = await loadTracks([id]);
  if (player.state.track?.id !== id) return;
  if (track) player.set({ track });
  else close();
}

async function onError() {
  const { src, currentTime } = audio;
  if (src.endsWith("/audio")) {
    // Only trying tells ALAC from AAC, for one. The server's stream plays anywhere.
    Object.assign(audio, { src: src.replace(/audio$/, "stream"), currentTime });
    return resume();
  }
  close();
  await request(src, { headers: { Range: "bytes=0-0" } }); // This throws the server's reason, if it has one.
  notify("This browser could not play the track.", { tone: "bad" });
}

const playIcons = () => [icon("play"), icon("pause")];

/** @param {Track} track */
function controls(track) {
  const { seconds, sequence } = player.state;
  const seek = h("input", {
    type: "range",
    max: track.duration_seconds,
    "aria-label": "Position in the player",
    "aria-valuetext": clock(seconds),
    value: seconds,
    oninput: ({ currentTarget }) => {
      audio.currentTime = currentTarget.valueAsNumber;
      player.set({ seconds: currentTarget.valueAsNumber });
    },
  });
  const onclick = () => void (sequence && comeFrom(sequence.origin));
  return [
    h(
      ".transport",
      { "data-repeats": true },
      iconButton("previous", "Previous track", () => step(-1)),
      button(playIcons(), toggle, "primary.square.play-pause", { "aria-label": "Play or pause" }),
      iconButton("next", "Next track", () => step(1), { disabled: !sequence }),
    ),
    art(track),
    h(
      ".names",
      {},
      h("a.clip", { href: trackHref(track.id), dir: "auto", onclick }, damageMark(track), titleOf(track)),
      h("span.clip.muted", { dir: "auto" }, track.artist),
    ),
    h(".wave", {}, thumbnail(track), seek),
    h("span.time.muted", {}, `${clock(seconds)} / ${clock(track.duration_seconds)}`),
    h("span.figures.row", {}, tempo(track.bpm), keyChip(track)),
    sequence &&
      h("a.origin.clip.muted", { href: sequence.origin.href, title: "The list that is playing" }, sequence.origin.name),
    iconButton("close", "Close the player", close),
  ];
}

/** Shows the player's state on every element whose `data-track` names its track. Call it after drawing some. */
export function markPlaying() {
  const { track, playing, seconds } = player.state;
  for (const element of $$("[data-track]")) {
    const isCurrent = element.dataset.track === track?.id;
    element.classList.toggle("current", isCurrent);
    element.classList.toggle("playing", isCurrent && playing);
    if (track && isCurrent) element.style.setProperty("--played", String(seconds / track.duration_seconds));
  }
}

export function startPlayer() {
  const bar = $("#player");
  player.watch(({ track }) => {
    bar.hidden = !track;
    bar.dataset.track = track?.id ?? "";
    draw(bar, track && controls(track));
    markPlaying();
  });
  for (const type of ["play", "pause", "timeupdate"]) {
    audio.addEventListener(type, () => player.set({ playing: !audio.paused, seconds: audio.currentTime }));
  }
  audio.addEventListener("ended", () => step(1));
  audio.addEventListener("error", onError);
  navigator.mediaSession?.setActionHandler("nexttrack", () => step(1));
  navigator.mediaSession?.setActionHandler("previoustrack", () => step(-1));
  onChange(refresh);

  const when = () => player.state.track;
  commands({
    playerToggle: { keys: ["Space"], when, run: toggle },
    playerSkip: {
      keys: ["ArrowLeft", "ArrowRight"],
      label: "Skip 15 seconds in the player",
      repeats: true,
      when,
      run: (key) => {
        audio.currentTime += key === "ArrowLeft" ? -SKIP_SECONDS : SKIP_SECONDS;
      },
    },
    playerStep: {
      keys: ["[", "]"],
      label: "Play the previous or next track",
      when,
      run: (key) => step(key === "[" ? -1 : 1),
    },
  });
}

/** A track's art, as a button that plays it. @param {Track} track @param {Row} [row] */
export const playButton = (track, row) =>
  button([art(track), playIcons()], () => play(track, { row }), "cover.play-pause", {
    "aria-label": `Play or pause ${titleOf(track)}`,
    tabindex: row && -1,
  });

/** A track's small waveform, which plays from where it is clicked. @param {Track} track @param {Row} [row] */
export const playableWave = (track, row) =>
  h(
    ".wave",
    { onclick: ({ offsetX, currentTarget }) => play(track, { share: offsetX / currentTarget.clientWidth, row }) },
    thumbnail(track),
  );
