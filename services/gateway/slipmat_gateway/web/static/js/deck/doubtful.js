// The order in which tracks are reviewed.

import { allItems, api } from "../lib/api.js";
import { isAnalysing } from "../tracks/parts.js";

const MOST_LOOKED_AT = 1000;

/** The most doubtful of the user's own analysed tracks, apart from those in `passed`. */
export async function nextToReview(passed = new Set()) {
  const query = {
    sort: "confidence",
    kind: "track",
    available: true,
    limit: Math.min(passed.size + 50, MOST_LOOKED_AT),
  };
  const [{ items }, libraries] = await Promise.all([api.get("/api/tracks", query), allItems("/api/libraries")]);
  const isOwn = (track) => libraries.some(({ id, owned }) => owned && id === track.library_id);
  const isReady = (track) => track.pcm_id && !isAnalysing(track);
  return items.find((track) => track.review !== "reviewed" && isReady(track) && isOwn(track) && !passed.has(track.id));
}
