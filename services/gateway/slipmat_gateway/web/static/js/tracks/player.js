// Plays tracks in place, with a bar at the foot of the page.

import { request } from "../lib/api.js";
import { $, $$, fill, h, icon, iconButton } from "../lib/dom.js";
import { clock, tempo } from "../lib/format.js";
import { notify } from "../lib/notices.js";
import { keyChip } from "../music/keys.js";
import { art, titleOf, trackHref } from "./parts.js";
import { thumbnail } from "./thumbnail.js";

const SKIP_SECONDS = 15;
const NO_BROWSER_PLAYS = /\.(aif[fc]?|wma)$/i;

const audio = h("audio");
const bar = h("section.player", { "aria-label": "Player", hidden: true });
let current = null;

/** Starts or pauses a track. With `share`, plays from that far into it. */
export function play(track, share) {
  if (!track.available) return notify("That track's file is missing. Is its disk connected?", { tone: "warn" });
  if (track.id !== current?.id) load(track);
  else if (share === undefined && !audio.paused) return audio.pause();
  if (share !== undefined) audio.currentTime = share * track.duration_seconds;
  resume();
}

export const pause = () => audio.pause();
export const onPlay = (listener) => audio.addEventListener("play", listener);
export const skip = (direction) => current && (audio.currentTime += direction * SKIP_SECONDS);

// A refusal here is either a newer choice of track, or reaches the error listener too.
const resume = () => audio.play().catch(() => {});

function load(track) {
  current = track;
  audio.src = `/api/tracks/${track.id}/${NO_BROWSER_PLAYS.test(track.path) ? "listen" : "audio"}`;
  const oninput = ({ target }) => (audio.currentTime = target.value);
  const seek = h("input", { type: "range", max: track.duration_seconds, "aria-label": "Position", oninput });
  const title = h("a.clip", { href: trackHref(track.id), dir: "auto" }, titleOf(track));
  fill(
    bar,
    h("button.primary.square.play-pause", { onclick: () => play(track), "aria-label": "Play or pause" }, playIcons()),
    art(track),
    h(".names", {}, title, h("span.clip.muted", { dir: "auto" }, track.artist)),
    h(".wave", {}, thumbnail(track), seek),
    h("span.time.muted"),
    h("span.figures.row", {}, tempo(track.bpm), keyChip(track)),
    iconButton("close", "Close the player", close),
  );
  Object.assign(bar, { hidden: false }).dataset.track = track.id;
  $("main").append(bar, audio);
}

function close() {
  audio.pause();
  [current, bar.hidden] = [null, true];
  markPlaying();
}

export const playIcons = () => [icon("play"), icon("pause")];

/** Shows the state on every element whose `data-track` names the current track. */
export function markPlaying() {
  for (const element of $$("[data-track]")) {
    const isCurrent = element.dataset.track === current?.id;
    element.classList.toggle("current", isCurrent);
    element.classList.toggle("playing", isCurrent && !audio.paused);
    if (isCurrent) element.style.setProperty("--played", audio.currentTime / current.duration_seconds);
  }
  if (!current) return;
  $("input", bar).value = audio.currentTime;
  $("input", bar).ariaValueText = clock(audio.currentTime);
  $(".time", bar).textContent = `${clock(audio.currentTime)} / ${clock(current.duration_seconds)}`;
}

for (const event of ["play", "pause", "timeupdate"]) audio.addEventListener(event, markPlaying);

audio.addEventListener("error", async () => {
  if (audio.src.endsWith("/audio")) {
    const { currentTime } = audio; // ALAC, say, which only trying tells from AAC
    Object.assign(audio, { src: audio.src.replace(/audio$/, "listen"), currentTime });
    return resume();
  }
  close();
  await request(audio.src, { headers: { Range: "bytes=0-0" } }); // throws the server's reason, if it has one
  notify("This browser could not play the track.", { tone: "bad" });
});

/** A track's art, as a button that plays it. */
export const playButton = (track, attributes) =>
  h(
    "button.cover.play-pause",
    { type: "button", "aria-label": `Play or pause ${titleOf(track)}`, onclick: () => play(track), ...attributes },
    art(track),
    playIcons(),
  );

/** A track's small waveform, which plays from where it is clicked. */
export const playableWave = (track) =>
  h(
    ".wave",
    { onclick: ({ offsetX, currentTarget }) => play(track, offsetX / currentTarget.clientWidth) },
    thumbnail(track),
  );
