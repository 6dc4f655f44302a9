// Figures as people read them.

/** @param {number} value */
const twoDigits = (value) => String(value).padStart(2, "0");

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");
/** @param {number} value @param {string} noun */
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
/** @param {number} share */
export const percent = (share) => `${Math.round(share * 100)}%`;
/** @param {number | null | undefined} bpm */
export const tempo = (bpm) => bpm?.toFixed(1) ?? "";
/** @param {string} name */
export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
/** @param {string} iso */
export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** 3:07, or 1:03:07. @param {number} seconds */
export function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(whole % 60)}`;
}

/** 3:07.25 @param {number} seconds */
export const exactClock = (seconds) => `${clock(seconds)}.${twoDigits(Math.floor(seconds * 100) % 100)}`;

/** 40 s, 12 min, or 1 h 5 min. @param {number} seconds */
export function span(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${number(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  return `${(size / 1024 ** power).toFixed(power > 1 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {string} iso */
export const day = (iso) => new Date(iso).toLocaleDateString(undefined, { dateStyle: "medium" });

/** @param {string} iso */
export const timeOfDay = (iso) => new Date(iso).toLocaleTimeString(undefined, { timeStyle: "short" });
