// The rules that new arrivals are cleaned up by.

import { h, iconButton } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { PagedList } from "../lib/paged-list.js";
import { empty } from "../lib/states.js";
import { write } from "../lib/writes.js";

const SPELLINGS_NAMED = 3;

/** @param {string} field */
const words = (field) => field.replaceAll("_", " ");

/** @param {import("./clean-up.js").Fix} fix */
function describe(fix) {
  switch (fix.kind) {
    case "replace":
      return fix.replacement ? `Replace “${fix.find}” with “${fix.replacement}”` : `Remove “${fix.find}”`;
    case "case":
      return `Use ${fix.style} case`;
    case "spaces":
      return "Tidy spaces and underscores";
    case "web_addresses":
      return "Remove web addresses";
    case "garbled":
      return `Read garbled text again as ${fix.code_page}`;
    case "split_artist":
      return "Split the artist from the title";
    case "mix_name":
      return `${fix.remove_from_title ? "Move" : "Copy"} the mix name from the title`;
    case "featuring":
      return `Write “${fix.spelling}”${fix.move_to ? `, in the ${fix.move_to}` : ""}`;
    case "spellings": {
      const pairs = Object.entries(fix.names ?? {}).map(([name, to]) => `“${name}” as “${to}”`);
      const rest = pairs.length > SPELLINGS_NAMED ? [`and ${count(pairs.length - SPELLINGS_NAMED, "other")}`] : [];
      return `Spell the ${words(fix.field ?? "genre")} ${[...pairs.slice(0, SPELLINGS_NAMED), ...rest].join(", ")}`;
    }
  }
}

/** @param {Api["Rule"]} rule */
function line({ id, fix }) {
  const place = "fields" in fix && fix.fields?.length ? `, in the ${fix.fields.map(words).join(" and ")}` : "";
  const text = describe(fix) + place;
  const remove = () => write.delete(`/api/tags/rules/${id}`, undefined, { notice: "Removed the rule." });
  return h(
    "li.rule",
    {},
    h("span.grow.wraps", { dir: "auto" }, text),
    iconButton("trash", `Remove the rule: ${text}`, remove),
  );
}

/** @param {Page} page */
export const mountRules = (page) =>
  new PagedList(page.$("#rules"), "/api/tags/rules", {
    page,
    row: line,
    whenEmpty: () => empty("No rules yet", "Tick “Do the same to new arrivals” when you apply a fix."),
  }).show();
