// The deck's screen and transport: playing, seeking and zooming, by keys, mouse or touch.

import { $, closest } from "../lib/dom.js";
import { clock, exactClock } from "../lib/format.js";
import { leaveField } from "../lib/typing.js";
import { beatAt } from "../music/grid.js";
import { onPlay, pause as pausePreview, play } from "../tracks/player.js";
import { allowDragging } from "./dragging.js";
import { drawDetail, drawOverview } from "./drawing.js";
import { session } from "./session.js";
import { drawn } from "./timeline.js";
import { transport } from "./transport.js";

const [CLOSEST_SECONDS, FARTHEST_SECONDS] = [0.5, 128];
const PHRASE_BEATS = 32;

/** @type {HTMLElement} */
let deck;
/** @type {HTMLCanvasElement} */
let detail;
/** @type {HTMLInputElement} */
let position;
let viewSeconds = innerWidth < 760 ? 4 : 12;
let frameAskedFor = false;

function redraw() {
  if (frameAskedFor || !session.isOpen) return;
  frameAskedFor = true;
  requestAnimationFrame(() => {
    frameAskedFor = false;
    if (!deck.isConnected || !session.isOpen) return;
    const { seconds: playhead, playing, waiting, loop } = transport;
    const { grid, beats, cues, duration } = session;
    drawDetail(detail, { ...drawn, grid, beats, cues, loop, playhead, seconds: viewSeconds });
    const beat = beats[beatAt(beats, playhead)];
    $("#clock").textContent = exactClock(playhead);
    $("#bar").textContent = beat ? `${beat.bar}.${beat.place}` : "–";
    $(".overview").style.setProperty("--played", String(playhead / duration));
    Object.assign(position, { max: duration, value: playhead, ariaValueText: clock(playhead) });
    deck.classList.toggle("playing", playing);
    deck.classList.toggle("waiting", waiting);
    deck.dispatchEvent(new Event("frame"));
    if (playing) redraw();
  });
}

function redrawAll() {
  if (!session.isOpen) return;
  drawOverview($("canvas#overview"), { ...drawn, cues: session.cues, duration: session.duration });
  $("#screen-notice").textContent = drawn.notice;
  redraw();
}

/** @param {number} factor */
function zoom(factor) {
  viewSeconds = Math.min(Math.max(viewSeconds * factor, CLOSEST_SECONDS), FARTHEST_SECONDS);
  redraw();
}

/**
 * While playing it keeps its place between beats, so the rhythm goes on. At rest it lands on one.
 * @param {number} count
 */
function jump(count) {
  const [{ beats }, { seconds }] = [session, transport];
  const index = beatAt(beats, seconds);
  if (!beats.length) return transport.seek(seconds + count / 2);
  const past = index < 0 ? 0 : seconds - beats[index].seconds;
  const backToOwnBeat = !transport.playing && count < 0 && past > 0.001;
  const target = beats[Math.min(index + count + Number(backToOwnBeat), beats.length - 1)];
  transport.seek(target ? target.seconds + (transport.playing ? past : 0) : 0);
}

/** @param {string} key */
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
  [deck, detail, position] = [page.$("#deck"), page.$("canvas#detail"), page.$("input#position")];
  allowDragging(detail, () => viewSeconds);
  detail.addEventListener("wheel", (event) => {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!event.ctrlKey && !isSideways) return; // a pinch arrives as Ctrl and the wheel
    event.preventDefault();
    if (event.ctrlKey) zoom(Math.exp(event.deltaY / 200));
    else transport.seek(transport.seconds + (event.deltaX * viewSeconds) / detail.clientWidth);
  });

  position.addEventListener("input", () => transport.seek(position.valueAsNumber));

  // A clicked button must not take the focus, but it does end any typing.
  page.$("#prepare").addEventListener("mousedown", (event) => {
    if (!closest(event, ".deck button")) return;
    event.preventDefault();
    leaveField();
  });

  const direction = (/** @type {string} */ key) => (key.endsWith("Left") ? -1 : 1);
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
  session.on(page, "change", redrawAll);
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
