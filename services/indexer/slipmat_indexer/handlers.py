"""Following the catalog, and answering for similar and next tracks."""

from collections.abc import Iterator

from slipmat_indexer.application import Indexer
from slipmat_indexer.next_tracks import find_next
from slipmat_indexer.planning import judge, plan
from slipmat_indexer.profile import Traits
from slipmat_indexer.vectors import Within
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.similarity import FindNext, FindSimilar, JudgeOrder, Match, PlanSet
from slipmat_shared.contracts.track_facts import OutlinedFact, TrackAdded, TrackSnapshot
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.messaging.routes import Table


def follow_track(indexer: Indexer, record: Record[TrackSnapshot | OutlinedFact]) -> None:
    if not (track := record.event.outline):
        return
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


ROUTES: Table = {
    TrackSnapshot: follow_track,
    OutlinedFact: follow_track,
    TrackAdded: None,  # it has not been analysed yet
    WorkspaceDeleted: close_workspace,
    FindSimilar: find_similar,
    FindNext: find_next,
    JudgeOrder: lambda _indexer, _caller, query: judge(query),
    PlanSet: lambda _indexer, _caller, query: plan(query),
}
