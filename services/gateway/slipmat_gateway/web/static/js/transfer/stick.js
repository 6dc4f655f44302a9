// The export form's list of the drives that are plugged into the server's machine.

import { api, Problem } from "../lib/api.js";
import { $, badge, h } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { bytes } from "../lib/format.js";

const LOOK_MS = 3000;
const LIBRARIES = { slipmat: "Written by Slipmat", other: "Holds another program's library" };

/** @param {Api["Drive"]} drive @param {boolean} chosen @param {(path: string) => void} choose */
function driveLine({ path, name, file_system, free_bytes, size_bytes, writable, written_by }, chosen, choose) {
  const radio = h("input", { type: "radio", name: "drive", checked: chosen, onchange: () => choose(path) });
  const facts = [file_system, `${bytes(free_bytes)} free of ${bytes(size_bytes)}`].filter(Boolean).join(", ");
  return h(
    "li",
    { key: path },
    h("label.check.grow.wraps", { title: path }, radio, name),
    h("span.muted", {}, facts),
    written_by && badge(LIBRARIES[written_by], written_by === "other" ? "warn" : "good"),
    !writable && badge("Read only", "bad"),
  );
}

/** @param {Page} page @param {HTMLFormElement} form */
export function mountDrives(page, form) {
  const part = $("fieldset#stick-drives", form);
  const folder = $("input[name=folder]", form);
  const replace = $("input[name=replace]", form);
  const store = page.store({ drives: /** @type {Api["Drive"][] | null} */ (null), path: "" }, ({ drives, path }) => {
    const none = drives && h("li.muted", {}, "No drive is plugged in. Plug one in, or type the path of a folder.");
    draw($("ul", part), drives?.length ? drives.map((drive) => driveLine(drive, drive.path === path, choose)) : none);
  });

  /** @param {string} path */
  function choose(path) {
    folder.value = path;
    folder.dispatchEvent(new Event("input", { bubbles: true }));
  }

  async function look() {
    if (part.hidden || document.hidden) return;
    try {
      store.set({ drives: (await api.list("/api/drives")).items, path: folder.value });
    } catch (error) {
      if (!(error instanceof Problem)) throw error; // it is tried again in a moment
    }
  }

  // Leave to replace a library is given for one stick, and once.
  folder.addEventListener("input", () => {
    replace.checked = false;
    store.set({ path: folder.value });
  });
  form.addEventListener("submit", () => {
    replace.checked = false;
  });
  form.addEventListener("change", ({ target }) => target instanceof HTMLSelectElement && look());
  const timer = setInterval(look, LOOK_MS);
  page.onLeave(() => clearInterval(timer));
  return look();
}
