// A crate as it was on an earlier day, and putting it back.

import { withQuery } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { button, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { navigate } from "../lib/navigation.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { write } from "../lib/writes.js";
import { crateHref } from "./crates.js";

/** Lists every change, each as a link to the crate as that change left it. @param {Api["CrateItem"]} crate */
export function showHistory(crate) {
  const container = h(".bounded", { tabindex: 0, role: "group", "aria-label": "Changes" });
  const changes = new PagedList(container, `/api/crates/${crate.id}/history`, {
    key: ({ revision }) => revision,
    row: ({ at, revision, summary }) =>
      h(
        "li",
        {},
        h("a.grow.wraps", { href: withQuery(crateHref(crate), { revision, at }) }, summary),
        h("span.muted", {}, moment(at)),
      ),
    whenEmpty: () => empty("Nothing has changed yet"),
  });
  changes.show();
  const hint = h("p.muted", {}, "Choose a change to see the crate as it was just after it.");
  return ask({ title: `History of “${crate.name}”`, wide: true, body: [hint, container] });
}

/** The note above an earlier version. @param {{ id: string }} crate @param {number} revision @param {string} [at] */
export function earlierNote(crate, revision, at) {
  const when = at && Date.parse(at) ? `on ${moment(at)}` : "earlier";
  async function putBack() {
    await write.post(
      `/api/crates/${crate.id}/put-back`,
      { revision },
      { notice: ({ name }) => `Put “${name}” back as it was ${when}.` },
    );
    await navigate(crateHref(crate));
  }
  return h(
    ".note.info.row",
    {},
    h("span.grow", {}, `This is the crate as it was ${when}.`),
    h("a.button", { href: crateHref(crate) }, "Show it as it is now"),
    button("Put it back like this", putBack, "primary"),
  );
}
