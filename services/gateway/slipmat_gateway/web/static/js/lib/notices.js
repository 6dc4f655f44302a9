// Short messages in the corner.

import { $, button, h, iconButton } from "./dom.js";

const SHOWN_MS = 6000;
const LONGER_MS = 15_000;
const MOST_SHOWN = 3;

/**
 * @param {string} text
 * @param {object} [options]
 * @param {Tone} [options.tone]
 * @param {[text: string, href: string]} [options.link]
 * @param {[label: string, run: () => unknown]} [options.action] A button, which also dismisses the notice.
 * @param {boolean} [options.stays] It holds something that exists nowhere else, so only the user dismisses it.
 */
export function notify(text, { tone = "good", link, action, stays = false } = {}) {
  const act = () => {
    notice.remove();
    action?.[1]();
  };
  /** @type {HTMLElement} */
  const notice = h(
    `.notice.${tone}.${stays ? "stays" : ""}`,
    { role: tone === "bad" && "alert" },
    h("span.grow", {}, text, " ", link && h("a", { href: link[1] }, link[0])),
    action && button(action[0], act),
    iconButton("close", "Dismiss", () => notice.remove()),
  );
  const notices = $("#notices");
  notices.append(notice);
  for (const old of [...notices.querySelectorAll(".notice:not(.stays)")].slice(0, -MOST_SHOWN)) old.remove();

  const expire = () => (notice.matches(":hover, :focus-within") ? setTimeout(expire, 1000) : notice.remove());
  if (!stays) setTimeout(expire, tone === "good" ? SHOWN_MS : LONGER_MS);
  return notice;
}
