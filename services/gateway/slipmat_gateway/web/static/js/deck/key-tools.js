// Choosing the key.

import { Problem } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { $, field, fill, h } from "../lib/dom.js";
import { allKeys, findKey, keyChip } from "../music/keys.js";
import { session } from "./session.js";

/** @param {ReturnType<typeof findKey>} key */
const choose = (key) => key && session.track.editable && session.correct({ key });

/** Of the model's two best guesses, the one that is not shown. */
function otherGuess() {
  const { key, key_runner_up } = session.track.musical ?? {};
  const name = session.key.key === key ? key_runner_up : key;
  return name ? findKey(name) : undefined;
}

function pickKey() {
  const shortName = (/** @type {string} */ name) => name.replace(" major", "").replace(" minor", "m");
  const choices = allKeys().map((choice) => {
    const attributes = {
      name: "picked",
      value: choice.camelot,
      "aria-pressed": String(choice.key === session.key.key),
    };
    return h("button", attributes, keyChip(choice), shortName(choice.key));
  });
  const input = h("input", { name: "typed", placeholder: "8A, Am or 1m", autocomplete: "off", spellcheck: "false" });
  return ask({
    title: "Choose the key",
    // Enter presses a form's first button, which must not be a key's.
    body: [
      h(".key-entry", {}, field("Type it in any notation", input), h("button", {}, "Set")),
      h(".key-choices", {}, choices),
    ],
    submit({ typed, picked = typed }) {
      const key = findKey(picked);
      if (!key) throw new Problem({ detail: "That is not a key. Write it like A minor, F#m, 8A or 1m." });
      choose(key);
    },
  });
}

/** @param {Page} page */
export function mountKeyTools(page) {
  page.commands({
    key: { keys: ["K"], label: "Choose the key", run: pickKey },
    otherKey: {
      keys: ["Shift+K"],
      label: "Take the other likely key",
      run: () => choose(otherGuess()),
    },
  });

  session.on(page, "change", () => {
    const other = otherGuess();
    fill($("#key"), keyChip(session.key), session.key.key ?? "No key");
    fill($("[data-command=otherKey]"), other && `or ${other.camelot}`).hidden = !other;
  });
}
