// Renaming, moving, sharing and removing a library.

import { allItems, api, finish } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { field, h } from "../lib/dom.js";
import { splitLabels } from "../tracks/actions.js";

export async function editLibrary({ id, name, path }) {
  const address = `/api/libraries/${id}`;
  const before = (await allItems(`${address}/members`)).map(({ user }) => user);
  return ask({
    title: `Settings of ${name}`,
    action: "Save",
    body: [
      field("Name", h("input", { name: "name", value: name, required: true, maxlength: 200 })),
      path &&
        field(
          "Folder, if you have moved it",
          h("input", { name: "path", value: path, required: true, spellcheck: "false" }),
        ),
      field(
        "Users who may browse and play it, with commas between",
        h("input", { name: "members", value: before.join(", ") }),
      ),
    ],
    async submit(values) {
      await api.patch(address, { name: values.name, path: values.path === path ? null : values.path });
      const members = splitLabels(values.members);
      for (const user of members.filter((user) => !before.includes(user)))
        await api.post(`${address}/members`, { user });
      for (const user of before.filter((user) => !members.includes(user)))
        await api.delete(`${address}/members/${encodeURIComponent(user)}`);
    },
  });
}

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
    submit: async () => finish(await api.delete(`/api/libraries/${id}`)),
  });
