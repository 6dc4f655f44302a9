// Changes to the deck's cues. Each is saved by itself, so it leaves alone what another tab does to the other cues.

import { newId, write } from "../lib/writes.js";
import { beatNumberAt, nearestBeat, secondsOfBeat } from "../music/grid.js";
import { padName } from "./cue-colours.js";
import { movedCue, session } from "./session.js";

/** @typedef {import("./session.js").Cue} Cue */
/** @typedef {Partial<Omit<Cue, "id">>} Changes */

const BPM_WITHOUT_GRID = 120;
const NUDGE_SECONDS = 0.005;
const SHORTEST_LOOP_SECONDS = 0.01;

export const snapping = { isOn: true };

/** @param {number} seconds */
export const snapped = (seconds) => (snapping.isOn && nearestBeat(session.beats, seconds)?.seconds) || seconds;

/** @param {Api["Cue"]} cue */
export const kindOf = ({ end_seconds, pad }) => (end_seconds ? "loop" : pad == null ? "memory cue" : "hot cue");

/** The time that lies some beats after another. @param {number} seconds @param {number} count */
export function afterBeats(seconds, count) {
  const { beats, bpm } = session;
  if (beats.length < 2) return seconds + (count * 60) / (bpm ?? BPM_WITHOUT_GRID);
  return secondsOfBeat(beats, beatNumberAt(beats, seconds) + count);
}

/** A loop's length in beats. @param {{ seconds: number, end_seconds?: number | null }} loop */
export function beatsIn({ seconds, end_seconds }) {
  const { beats, bpm } = session;
  const end = end_seconds ?? seconds;
  if (beats.length < 2) return ((end - seconds) * (bpm ?? BPM_WITHOUT_GRID)) / 60;
  return beatNumberAt(beats, end) - beatNumberAt(beats, seconds);
}

/** @param {Api["Cue"]} cue */
export async function addCue(cue) {
  if (!session.track.editable) return;
  const added = { ...movedCue(cue, -session.cueShift), id: newId() };
  await session.save(
    ({ cues }) => ({ cues: [...cues.filter(({ id }) => id !== added.id), added] }),
    write.post(`/api/tracks/${session.track.id}/cues`, added),
  );
}

/** @param {Cue} cue */
export async function removeCue(cue) {
  if (!session.track.editable) return;
  const notice = cue.pad == null ? `Deleted a ${kindOf(cue)}.` : `Deleted cue ${padName(cue.pad)}.`;
  await session.save(
    ({ cues }) => ({ cues: cues.filter(({ id }) => id !== cue.id) }),
    write.delete(`/api/tracks/${session.track.id}/cues/${cue.id}`, undefined, { notice }),
  );
}

/** Times are as they are shown. @param {Cue} cue @param {Changes} changes */
export async function changeCue(cue, changes) {
  if (!session.track.editable) return;
  const stored = asStored(changes);
  await session.save(changing(cue, stored), write.patch(`/api/tracks/${session.track.id}/cues/${cue.id}`, stored));
}

/** Shows a change while it is dragged, until the function that this returns is called. */
export const previewCue = (/** @type {Cue} */ cue, /** @type {Changes} */ changes) =>
  session.preview(changing(cue, asStored(changes)));

/** @param {Cue} cue @param {number} seconds @returns {Changes} */
export function movedTo(cue, seconds) {
  const length = (cue.end_seconds ?? cue.seconds) - cue.seconds;
  const start = Math.max(Math.min(seconds, session.duration - length), 0);
  return { seconds: start, ...(cue.end_seconds && { end_seconds: start + length }) };
}

/** @param {Cue} cue @param {number} seconds @returns {Changes} */
export const endingAt = (cue, seconds) => ({
  end_seconds: Math.min(Math.max(seconds, cue.seconds + SHORTEST_LOOP_SECONDS), session.duration),
});

/** By a beat, or by a hair when snapping is off. @param {Cue} cue @param {number} direction */
export function nudgeCue(cue, direction) {
  const byBeat = snapping.isOn && session.beats.length > 1;
  const seconds = byBeat ? snapped(afterBeats(cue.seconds, direction)) : cue.seconds + direction * NUDGE_SECONDS;
  return changeCue(cue, movedTo(cue, seconds));
}

/** @param {Cue} cue @param {number} beats */
export const resizeLoop = (cue, beats) => changeCue(cue, endingAt(cue, afterBeats(cue.seconds, beats)));

/** @param {Cue} cue @param {Changes} changes @returns {import("./session.js").Edit} */
function changing(cue, changes) {
  return ({ cues }) => ({ cues: cues.map((other) => (other.id === cue.id ? { ...other, ...changes } : other)) });
}

/** A cue is stored where it lies without the grid's shift, which approving adds. @param {Changes} changes */
function asStored(changes) {
  const stored = { ...changes };
  if (stored.seconds != null) stored.seconds = Math.max(stored.seconds - session.cueShift, 0);
  if (stored.end_seconds) stored.end_seconds -= session.cueShift;
  return stored;
}
