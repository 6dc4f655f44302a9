// Rows that are dragged: to a crate in the sidebar, in this window or another, or to another place in their crate.

const TYPE = "application/x-slipmat-tracks";

/** @param {DragEvent} event @param {import("./list.js").Chosen} chosen */
export function startDrag({ dataTransfer }, chosen) {
  dataTransfer?.setData(TYPE, JSON.stringify(chosen));
}

/** Lets a drag of tracks be dropped here, and gives whether it is one. @param {DragEvent} event */
export function acceptDrag(event) {
  const isTracks = Boolean(event.dataTransfer?.types.includes(TYPE));
  if (isTracks) event.preventDefault();
  return isTracks;
}

/** @param {DragEvent} event @returns {import("./list.js").Chosen | null} */
export const dropped = (event) => (acceptDrag(event) ? JSON.parse(event.dataTransfer?.getData(TYPE) ?? "null") : null);
