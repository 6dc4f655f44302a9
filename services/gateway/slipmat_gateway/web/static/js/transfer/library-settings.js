// Renaming, moving, sharing and removing a library.

import { allItems } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { field, h } from "../lib/dom.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { splitLabels } from "../tracks/parts.js";

/** @param {Api["LibraryItem"]} library */
export const editLibrary = ({ id, name, path }) =>
  ask({
    title: `Settings of ${name}`,
    action: "Save",
    body: [
      field("Name", h("input", { name: "name", value: name, required: true, maxlength: 200 })),
      path &&
        field(
          "Folder, if you have moved it",
          h("input", { name: "path", value: path, required: true, spellcheck: "false" }),
        ),
    ],
    load: async () => (await allItems(`/api/libraries/${id}/members`)).map(({ user }) => user),
    view: ({ shown }) => ({
      body: field(
        "Users who may browse and play it, with commas between",
        h("input", { name: "members", value: shown.join(", ") }),
      ),
    }),
    async submit(values, { shown: before }) {
      const changes = {
        name: values.name === name ? null : values.name,
        path: !path || values.path === path ? null : values.path.trim(),
      };
      await write.patch(`/api/libraries/${id}`, changes);
      const members = "members" in values ? splitLabels(values.members) : before;
      for (const user of members)
        if (!before.includes(user)) await write.post(`/api/libraries/${id}/members`, { user });
      for (const user of before)
        if (!members.includes(user)) await write.delete(`/api/libraries/${id}/members/${encodeURIComponent(user)}`);
    },
  });

/** @param {Api["LibraryItem"]} library */
export const removeLibrary = ({ id, name }) =>
  ask({
    title: `Remove the library “${name}”?`,
    body: h(
      "p",
      {},
      "Its files stay where they are. Its tracks leave Slipmat, and return with your work if you add it again.",
    ),
    action: "Remove",
    danger: true,
    async submit(_, { progress }) {
      progress({ text: "Removing…" });
      await complete(await write.delete(`/api/libraries/${id}`), () => ({ text: `Removed the library “${name}”.` }));
    },
  });
