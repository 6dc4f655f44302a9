// Where the deck reads a track's samples from.

import { Problem } from "../lib/api.js";
import { Stream, serverIsRemote } from "./stream.js";
import { Wav } from "./wav.js";

/** An exact copy on this machine, and the compressed stream across a network or when the disk is full. @param {string} trackId */
export async function openSamples(trackId) {
  if (serverIsRemote) return Stream.open(trackId);
  try {
    return await Wav.open(trackId);
  } catch (error) {
    if (error instanceof Problem && error.reason === "cannot_store") return Stream.open(trackId);
    throw error;
  }
}
