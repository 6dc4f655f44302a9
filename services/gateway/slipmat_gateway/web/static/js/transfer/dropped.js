// The files in a drop, with those in its folders.

async function* filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve) => entry.file(resolve, () => resolve(null)));
    yield { path: entry.fullPath.slice(1), file };
    return;
  }
  const reader = entry.createReader();
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch; (batch = await nextBatch()).length;) {
    for (const child of batch) yield* filesIn(child);
  }
}

/** Each as `{ path, file }`. The file is null if the browser may not read it. */
export async function droppedFiles({ items }) {
  // The items are only readable until the drop's handler first waits.
  const tops = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  for (const [entry, file] of tops) {
    if (entry?.isDirectory) for await (const inside of filesIn(entry)) found.push(inside);
    else found.push({ path: file.name, file });
  }
  return found;
}
