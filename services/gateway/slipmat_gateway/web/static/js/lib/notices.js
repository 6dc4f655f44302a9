// Short messages in the corner.

import { $, h, iconButton } from "./dom.js";

const SHOWN_MS = { good: 5000, warn: 9000, bad: 15000 };
const MOST_SHOWN = 3;

/** `link` is `[text, href]`. */
export function notify(text, { tone = "good", link } = {}) {
  const notice = h(
    `.notice.${tone}`,
    { role: tone === "bad" && "alert" },
    h("span.grow", {}, text, " ", link && h("a", { href: link[1] }, link[0])),
    iconButton("close", "Dismiss", () => notice.remove()),
  );
  const notices = $("#notices");
  notices.append(notice);
  if (notices.children.length > MOST_SHOWN) notices.firstChild.remove();
  setTimeout(() => notice.remove(), SHOWN_MS[tone]);
}
