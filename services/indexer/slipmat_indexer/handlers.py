"""Following the catalog, and answering for similar and next tracks."""

from collections.abc import Iterator

from slipmat_indexer import mixing
from slipmat_indexer.application import Indexer
from slipmat_indexer.profile import Traits
from slipmat_indexer.vectors import Within
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.similarity import FindNext, FindSimilar, Match
from slipmat_shared.contracts.track_facts import OutlinedFact, TrackAdded, TrackSnapshot
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.messaging.routes import Table

CANDIDATES = 40


def follow_track(indexer: Indexer, record: Record[TrackSnapshot | OutlinedFact]) -> None:
    if isinstance(record.event, TrackAdded) or not (track := record.event.outline):
        return  # it has not been heard yet
    profile = indexer.profile(record.workspace, record.aggregate_id)
    profile.describe(Traits.of(track) if track.analysed and not track.purged else None)
    if profile.unsaved:
        indexer.database.execute(
            "INSERT INTO profiles VALUES (?, ?) ON CONFLICT DO NOTHING", record.workspace, profile.id
        )
    indexer.save(profile)


def close_workspace(indexer: Indexer, record: Record[WorkspaceDeleted]) -> Iterator[None]:
    for (track_id,) in indexer.database.execute("SELECT track_id FROM profiles WHERE workspace = ?", record.workspace):
        profile = indexer.profile(record.workspace, track_id)
        profile.describe(None)
        indexer.save(profile)
        forget = "DELETE FROM profiles WHERE workspace = ? AND track_id = ?"
        indexer.database.execute(forget, record.workspace, track_id)
        yield


def find_similar(indexer: Indexer, caller: Caller, query: FindSimilar) -> list[Match]:
    if not (vector := indexer.profile(caller.workspace, query.track_id).vector):
        return []
    nearest = indexer.vectors.nearest(vector, Within(caller.workspace, query.library_id), query.limit + 1)
    return [Match(track_id=id, score=round(score, 4)) for id, score in nearest if id != query.track_id][: query.limit]


def find_next(indexer: Indexer, caller: Caller, query: FindNext) -> list[Match]:
    """Candidates are the nearest by sound among those that mix; the net widens until there are enough."""
    profile = indexer.profile(caller.workspace, query.track_id)
    if not (profile.vector and (playing := profile.traits)):
        return []
    anywhere = Within(caller.workspace, query.library_id)
    in_tempo = anywhere._replace(bpm_ranges=mixing.tempo_ranges(playing.bpm) if playing.bpm else ())
    in_key = in_tempo._replace(camelots=[key.camelot for key in playing.key.compatible] if playing.key else ())
    wanted, matches = CANDIDATES + query.limit, {}
    for within in (in_key, in_tempo, anywhere):
        for id, similarity in indexer.vectors.nearest(profile.vector, within, wanted):
            traits = None if id in matches else indexer.profile(caller.workspace, id).traits
            if traits and traits.available and traits.pcm_id != playing.pcm_id:
                matches[id] = mixing.judge(playing, id, traits, similarity)
        if len(matches) >= wanted - 1:
            break
    return sorted(matches.values(), key=lambda match: (-match.score, match.track_id))[: query.limit]


ROUTES: Table = {
    TrackSnapshot: follow_track,
    OutlinedFact: follow_track,
    WorkspaceDeleted: close_workspace,
    FindSimilar: find_similar,
    FindNext: find_next,
}
