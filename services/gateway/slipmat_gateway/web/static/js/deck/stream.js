// Reads a track's samples from its compressed stream, in blocks. It stands in for Wav at a seventh of the bytes.
// The figures are the layout of the server's playback/mp3_stream.py.

import { request } from "../lib/api.js";
import { recentBlocks } from "./blocks.js";

export const RATE = 48_000;
const FRAME_SAMPLES = 1152;
const FRAME_BYTES = 576;
const ENCODER_DELAY = 576;
const LEAD_SAMPLES = ENCODER_DELAY + 529;
const FRAME_COUNT_AT = 44;
const PADDING_AT = 178;

const BLOCK_FRAMES = 125;
const BLOCK_SAMPLES = BLOCK_FRAMES * FRAME_SAMPLES;
const PRIMING_FRAMES = 3; // a frame decodes rightly only after those before it

/** Whether the server is across a network, where uncompressed audio would be slow to start. */
export const serverIsRemote = !["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

/** @param {string} trackId */
export const streamUrl = (trackId) => `/api/tracks/${trackId}/stream`;

export class Stream {
  rate = RATE;
  channels = 2;
  /** The track's length in samples. */
  frames = 0;
  #url = "";
  #mp3Frames = 0;
  #decoder = new OfflineAudioContext(2, 1, RATE);
  #block = recentBlocks((index) => this.#decodeBlock(index));

  /** @param {string} trackId */
  static async open(trackId) {
    const stream = new Stream();
    stream.#url = streamUrl(trackId);
    const header = new DataView(await stream.#fetchFrames(-1, 0));
    const padding = header.getUint16(PADDING_AT) & 0xfff;
    stream.#mp3Frames = header.getUint32(FRAME_COUNT_AT);
    stream.frames = stream.#mp3Frames * FRAME_SAMPLES - ENCODER_DELAY - padding;
    return stream;
  }

  /**
   * A Float32Array for each channel. They stop short of `most` samples at the end of a block.
   * @param {number} first
   * @param {number} most
   */
  async read(first, most) {
    const index = Math.floor((first + LEAD_SAMPLES) / BLOCK_SAMPLES);
    const channels = await this.#block(index);
    // Only now, so that the next block does not share a slow network with the one that is awaited.
    if ((index + 1) * BLOCK_FRAMES < this.#mp3Frames) this.#block(index + 1);
    const start = first + LEAD_SAMPLES - index * BLOCK_SAMPLES;
    return channels.map((samples) => samples.slice(start, start + most));
  }

  /** @param {number} index */
  async #decodeBlock(index) {
    const first = index * BLOCK_FRAMES;
    const end = Math.min(first + BLOCK_FRAMES, this.#mp3Frames);
    const audio = await this.#decoder.decodeAudioData(
      await this.#fetchFrames(Math.max(first - PRIMING_FRAMES, 0), end),
    );
    const length = (end - first) * FRAME_SAMPLES;
    return [0, 1].map((channel) => {
      // Counted from the end, since a browser may drop some of what it decodes first.
      const decoded = audio.getChannelData(channel).subarray(-length);
      const samples = new Float32Array(length);
      samples.set(decoded, length - decoded.length);
      return samples;
    });
  }

  /**
   * Frame -1 is the header.
   * @param {number} first
   * @param {number} end
   */
  async #fetchFrames(first, end) {
    const headers = { Range: `bytes=${(first + 1) * FRAME_BYTES}-${(end + 1) * FRAME_BYTES - 1}` };
    return (await request(this.#url, { cache: "no-store", headers })).arrayBuffer();
  }
}
