// The dialog that sets the cover of some tracks.

import { Problem, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { field, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";

/** @param {File | undefined} picture */
async function upload(picture) {
  if (!picture) throw new Problem({ detail: "Choose a picture first." });
  const response = await request("/api/art", { method: "POST", body: picture });
  return /** @type {Api["Art"]} */ (await response.json()).art_id;
}

/** @param {import("../lib/handover.js").Handed} selection @param {string} name */
export function setCoverArt(selection, name) {
  const picture = h("input", { type: "file", accept: "image/jpeg,image/png,image/webp,image/gif,image/bmp" });
  const revert = h("input", { type: "checkbox" });
  revert.addEventListener("change", () => picture.toggleAttribute("disabled", revert.checked));
  return ask({
    title: `Set the cover of ${name}`,
    action: "Set the cover",
    body: [
      field("Picture", picture),
      h("label.check", {}, revert, "Go back to the art in the files or their folders"),
      h("p.muted", {}, "The cover stays in Slipmat until you write tags to the files."),
    ],
    async submit(_, { progress }) {
      progress({ text: "Saving…" });
      const art_id = revert.checked ? null : await upload(picture.files?.[0]);
      return complete(
        await write.post("/api/tracks/art", { ...selection, art_id }),
        (/** @type {{ changed: number }} */ { changed }) => ({
          text: `Changed the cover of ${count(changed, "track")}.`,
          undoable: changed > 0,
        }),
      );
    },
  });
}
