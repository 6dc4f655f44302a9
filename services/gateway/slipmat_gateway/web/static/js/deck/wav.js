// Reads a track's 16-bit WAV copy in blocks, so that memory stays small however long the track is.

import { request } from "../lib/api.js";
import { recentBlocks } from "./blocks.js";

const BLOCK_FRAMES = 1 << 17;
const HEADER_BYTES = 1024;

/** @param {string} url @param {number} start @param {number} length */
async function readRange(url, start, length) {
  const response = await request(url, {
    cache: "no-store",
    headers: { Range: `bytes=${start}-${start + length - 1}` },
  });
  return response.arrayBuffer();
}

export class Wav {
  url = "";
  rate = 0;
  channels = 0;
  frames = 0;
  /** Where the samples start in the file. */
  offset = 0;
  #block = recentBlocks((index) => this.#readBlock(index));

  /** @param {string} trackId */
  static async open(trackId) {
    const wav = Object.assign(new Wav(), { url: `/api/tracks/${trackId}/listen` });
    const header = new DataView(await readRange(wav.url, 0, HEADER_BYTES));
    for (let at = 12; ; ) {
      const name = new TextDecoder().decode(header.buffer.slice(at, at + 4));
      const size = header.getUint32(at + 4, true);
      at += 8;
      if (name === "fmt ")
        Object.assign(wav, { channels: header.getUint16(at + 2, true), rate: header.getUint32(at + 4, true) });
      if (name === "data") return Object.assign(wav, { offset: at, frames: size / 2 / wav.channels });
      at += size + (size % 2);
    }
  }

  /**
   * A Float32Array for each channel. They stop short of `most` frames at the end of a block.
   * @param {number} frame
   * @param {number} most
   */
  async read(frame, most) {
    const index = Math.floor(frame / BLOCK_FRAMES);
    if ((index + 1) * BLOCK_FRAMES < this.frames) this.#block(index + 1);
    const samples = await this.#block(index);
    const start = frame - index * BLOCK_FRAMES;
    const length = Math.min(most, samples.length / this.channels - start);
    return Array.from({ length: this.channels }, (_, channel) =>
      new Float32Array(length).map((_, at) => samples[(start + at) * this.channels + channel] / 32768),
    );
  }

  /** @param {number} index */
  async #readBlock(index) {
    const [first, frameBytes] = [index * BLOCK_FRAMES, 2 * this.channels];
    const length = Math.min(BLOCK_FRAMES, this.frames - first);
    return new Int16Array(await readRange(this.url, this.offset + first * frameBytes, length * frameBytes));
  }
}
