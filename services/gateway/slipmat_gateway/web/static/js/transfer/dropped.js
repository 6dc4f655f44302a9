// The files in a drop, with those in its folders.

/** @typedef {{ path: string, file: File | null }} Picked The file is null if the browser may not read it. */

/** @param {FileSystemEntry} entry @returns {AsyncGenerator<Picked>} */
async function* filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, () => resolve(null)),
    );
    yield { path: entry.fullPath.slice(1), file };
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @returns {Promise<FileSystemEntry[]>} */
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) {
    for (const child of batch) yield* filesIn(child);
  }
}

/** @param {DataTransfer} dataTransfer */
export async function droppedFiles({ items }) {
  // The items are only readable until the drop's handler first waits.
  const tops = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  /** @type {Picked[]} */
  const found = [];
  for (const { entry, file } of tops) {
    if (entry?.isDirectory) for await (const inside of filesIn(entry)) found.push(inside);
    else if (file) found.push({ path: file.name, file });
  }
  return found;
}
