// @ts-nocheck
// The deck's screen and transport: playing, seeking and zooming, by keys, mouse or touch.

import { $ } from "../lib/dom.js";
import { clock, exactClock } from "../lib/format.js";
import { beatAt } from "../music/grid.js";
import { onPlay, pause as pausePreview, play } from "../tracks/player.js";
import { drawDetail, drawOverview } from "./drawing.js";
import { session } from "./session.js";
import { drawn } from "./timeline.js";
import { transport } from "./transport.js";

const [CLOSEST_SECONDS, FARTHEST_SECONDS] = [0.5, 128];
const PHRASE_BEATS = 32;
const DRAG_PIXELS = 4;

let deck, detail, position;
let viewSeconds = innerWidth < 760 ? 4 : 12;
let frameAskedFor = false;

function redraw() {
  if (frameAskedFor || !session.track) return;
  frameAskedFor = true;
  requestAnimationFrame(() => {
    frameAskedFor = false;
    if (!deck.isConnected || !session.track) return;
    const { seconds: playhead, playing, waiting, loop } = transport;
    const { grid, beats, track, duration } = session;
    drawDetail(detail, { ...drawn, grid, beats, cues: track.cues, loop, playhead, seconds: viewSeconds });
    const beat = beats[beatAt(beats, playhead)];
    $("#clock").textContent = exactClock(playhead);
    $("#bar").textContent = beat ? `${beat.bar}.${beat.place}` : "–";
    position.parentElement.style.setProperty("--played", playhead / duration);
    Object.assign(position, { max: duration, value: playhead, ariaValueText: clock(playhead) });
    deck.classList.toggle("playing", playing);
    deck.classList.toggle("waiting", waiting);
    deck.dispatchEvent(new Event("frame"));
    if (playing) redraw();
  });
}

function redrawAll() {
  if (!session.track) return;
  drawOverview($("#overview"), { ...drawn, cues: session.track.cues, duration: session.duration });
  $("#screen-notice").textContent = drawn.notice;
  redraw();
}

function zoom(factor) {
  viewSeconds = Math.min(Math.max(viewSeconds * factor, CLOSEST_SECONDS), FARTHEST_SECONDS);
  redraw();
}

/** While playing it keeps its place between beats, so the rhythm goes on. At rest it lands on one. */
function jump(count) {
  const [{ beats }, { seconds }] = [session, transport];
  const index = beatAt(beats, seconds);
  if (!beats.length) return transport.seek(seconds + count / 2);
  const past = index < 0 ? 0 : seconds - beats[index].seconds;
  const backToOwnBeat = !transport.playing && count < 0 && past > 0.001;
  const target = beats[Math.min(index + count + backToOwnBeat, beats.length - 1)];
  transport.seek(target ? target.seconds + (transport.playing ? past : 0) : 0);
}

function jumpToSection(key) {
  const starts = [0, ...drawn.timeline.sections.map(({ start_seconds }) => start_seconds)];
  const { seconds } = transport;
  transport.seek(
    (key === "J" ? starts.find((start) => start > seconds + 0.01) : starts.findLast((start) => start < seconds - 1)) ??
      0,
  );
}

function toggleClicks() {
  transport.clicks = !transport.clicks;
  $("[data-command=clicks]").ariaPressed = String(transport.clicks);
}

/** @param {Page} page */
export function mountScreen(page) {
  [deck, detail, position] = [page.$("#deck"), page.$("#detail"), page.$("#position")];
  detail.addEventListener("pointerdown", (down) => {
    const [start, secondsPerPixel] = [transport.seconds, viewSeconds / detail.clientWidth];
    const release = new AbortController();
    const listen = (type, listener) => detail.addEventListener(type, listener, { signal: release.signal });
    const wasPlaying = transport.playing;
    let dragged = false;
    detail.setPointerCapture(down.pointerId);
    listen("pointermove", ({ clientX }) => {
      dragged ||= Math.abs(clientX - down.clientX) > DRAG_PIXELS;
      if (!dragged) return;
      transport.pause();
      transport.seek(start + (down.clientX - clientX) * secondsPerPixel);
    });
    listen(
      "pointerup",
      ({ offsetX }) => dragged || transport.seek(start + (offsetX - detail.clientWidth / 2) * secondsPerPixel),
    );
    listen("lostpointercapture", () => {
      release.abort();
      if (wasPlaying) transport.play();
    });
  });

  detail.addEventListener("wheel", (event) => {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!event.ctrlKey && !isSideways) return; // a pinch arrives as Ctrl and the wheel
    event.preventDefault();
    if (event.ctrlKey) zoom(Math.exp(event.deltaY / 200));
    else transport.seek(transport.seconds + (event.deltaX * viewSeconds) / detail.clientWidth);
  });

  position.addEventListener("input", () => transport.seek(position.valueAsNumber));
  position.addEventListener("pointerup", () => position.blur());

  // A clicked button must not keep the focus, or Space would press it again instead of playing.
  deck.addEventListener("mousedown", (event) => {
    if (!event.target.closest("button")) return;
    event.preventDefault();
    document.activeElement.blur();
  });

  const direction = (key) => (key.endsWith("Left") ? -1 : 1);
  page.commands({
    play: {
      keys: ["Space"],
      label: "Play or pause",
      run: () => (transport.playing ? transport.pause() : transport.play()),
    },
    clicks: { keys: ["C"], label: "Click track", run: toggleClicks },
    beat: {
      keys: ["ArrowLeft", "ArrowRight"],
      label: "Jump a beat",
      repeats: true,
      run: (key) => jump(direction(key)),
    },
    phrase: {
      keys: ["Shift+ArrowLeft", "Shift+ArrowRight"],
      label: "Jump 32 beats",
      repeats: true,
      run: (key) => jump(direction(key) * PHRASE_BEATS),
    },
    section: { keys: ["J", "Shift+J"], label: "Next or previous section", run: jumpToSection },
    zoom: {
      keys: ["+", "=", "-"],
      shown: ["+", "-"],
      label: "Zoom",
      repeats: true,
      run: (key) => zoom(key === "-" ? 2 : 0.5),
    },
  });

  session.on(page, "open", () => transport.eject());
  session.on(page, "track", redrawAll);
  session.on(page, "change", redraw);
  page.on(drawn, "change", redrawAll);
  page.onResize(detail, redrawAll);
  page.on(transport, "change", () => {
    if (transport.playing) pausePreview();
    redraw();
  });
  onPlay(page, () => transport.pause());
  page.onLeave(() => {
    // The music goes on in the player.
    if (transport.playing) play(session.track, { share: transport.seconds / session.duration });
    transport.eject();
    transport.clicks = false;
  });
}
