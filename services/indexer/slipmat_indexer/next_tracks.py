"""What to play next."""

import numpy as np

from slipmat_indexer import mixing
from slipmat_indexer.application import Indexer
from slipmat_indexer.mixing import Sounds
from slipmat_indexer.profile import Traits
from slipmat_indexer.vectors import Within
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.similarity import FindNext, Match

CANDIDATES = 40

_VOCAL_CLASH = "Vocals in this outro may clash with vocals in its intro"
_VOCAL_CLASH_SHARE = 0.1


def find_next(indexer: Indexer, caller: Caller, query: FindNext) -> list[Match]:
    profile = indexer.profile(caller.workspace, query.track_id)
    if not (profile.vector and (playing := profile.traits)):
        return []
    then = indexer.profile(caller.workspace, query.then_id).traits if query.then_id else None
    candidates = _candidates(indexer, caller.workspace, query, profile.vector, playing, then)
    if not candidates:
        return []
    sounds = Sounds.of([traits for traits, _ in candidates.values()])
    likeness = np.array([similarity for _, similarity in candidates.values()])
    scores = mixing.scores(Sounds.of([playing]), sounds, key_lock=query.key_lock, likeness=likeness)
    if then:
        # A bridge is as good as its worse seam.
        scores = np.minimum(scores, mixing.scores(sounds, Sounds.of([then]), key_lock=query.key_lock))
    matches = [
        _match(query, playing, id, *candidates[id], score)
        for id, score in zip(candidates, scores.tolist(), strict=True)
    ]
    if then:
        matches = [match for match in matches if _bridges(playing, candidates[match.track_id][0], then, query.key_lock)]
    return sorted(matches, key=lambda match: (-match.score, match.track_id))[: query.limit]


def _candidates(
    indexer: Indexer, workspace: str, query: FindNext, vector: tuple[float, ...], playing: Traits, then: Traits | None
) -> dict[str, tuple[Traits, float]]:
    """The nearest by sound among those that mix. The net widens until there are enough."""
    anywhere = Within(workspace, query.library_id, among=query.among, excluded=[query.track_id, *query.excluded])
    favoured = anywhere._replace(among=[id for id in query.favoured if query.among is None or id in query.among])
    in_tempo = anywhere._replace(bpm_ranges=mixing.tempo_ranges(playing.bpm) if playing.bpm else ())
    in_key = in_tempo._replace(camelots=[key.camelot for key in playing.key.compatible] if playing.key else ())
    if then and then.key:
        # A bridge's key has to suit both of its neighbours.
        arriving = [key.camelot for key in then.key.compatible]
        in_key = in_key._replace(camelots=[key for key in in_key.camelots if key in arriving] or arriving)
    wanted, found = CANDIDATES + query.limit, {}
    # A bridge, or a track whose key moves with its pitch, need not be in a key that suits this one.
    is_enough_after = in_tempo if query.then_id or not query.key_lock else in_key
    for within in (favoured, in_key, in_tempo, anywhere):
        for id, similarity in indexer.vectors.nearest(vector, within, wanted) if within.among != [] else ():
            traits = None if id in found else indexer.profile(workspace, id).traits
            if traits and traits.available and traits.pcm_id != playing.pcm_id:
                found[id] = (traits, similarity)
        if len(found) >= wanted and within in (is_enough_after, in_tempo):
            break
    return found


def _bridges(playing: Traits, bridge: Traits, then: Traits, key_lock: bool) -> bool:
    seams = ((playing, bridge), (bridge, then))
    return bool(bridge.bpm) and not any(mixing.explain(*seam, key_lock=key_lock).clashes for seam in seams)


def _match(query: FindNext, playing: Traits, id: str, following: Traits, similarity: float, score: float) -> Match:
    reasons, warnings, _ = mixing.explain(playing, following, key_lock=query.key_lock)
    reasons += (f"Sounds {max(similarity, 0):.0%} alike",)
    if playing.vocals_in_outro and following.vocals_in_intro:
        warnings += (_VOCAL_CLASH,)
        score -= _VOCAL_CLASH_SHARE * max(score - mixing.MIXABLE, 0)
    if reason := query.favoured.get(id):
        reasons = (reason, *reasons)
        score = score if query.then_id else mixing.favour(score)  # The pair is only half of a bridge.
    return Match(track_id=id, score=round(score, 4), reasons=reasons, warnings=warnings)
