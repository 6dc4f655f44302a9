// Keeps the blocks of a track's audio that were used last, and loads any other when it is asked for.

const BLOCKS_KEPT = 64;

/** @template Block @param {(index: number) => Promise<Block>} load */
export function recentBlocks(load) {
  /** @type {Map<number, Promise<Block>>} */
  const blocks = new Map();
  return (/** @type {number} */ index) => {
    let block = blocks.get(index);
    if (!block) {
      block = load(index);
      block.catch(() => blocks.delete(index));
    }
    blocks.delete(index); // so that it counts as the most recently used
    blocks.set(index, block);
    const [oldest] = blocks.keys();
    if (blocks.size > BLOCKS_KEPT) blocks.delete(oldest);
    return block;
  };
}
