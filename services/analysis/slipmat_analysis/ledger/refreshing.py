"""After an upgrade, tracks are analysed again, behind all other work.

Only a few are queued at a time. So the queue never shows thousands of jobs that nobody asked for, and a track is not
marked as being analysed for hours before its turn.
"""

import asyncio

from slipmat_analysis import identity
from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_shared.contracts.jobs import Mode, Priority, RequestJobs
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.contracts.track_commands import ReadTracks
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import repeat
from slipmat_shared.settings import RunMode

MOST_WAITING = 50
"""For each workspace. Those that wait for an absent disk are not counted."""
BUSY_SECONDS, IDLE_SECONDS = 0.5, 60
ROLLOUT_SECONDS = 15 * 60
"""A cluster waits this long, since workers of the older release would only give the old results again."""

_UNCHECKED = "(checked_for < ? OR checked_for > ?) AND removed = 0"  # unlike `<>`, this can use the index
_REACHABLE = "NOT IN (SELECT lane FROM offline_libraries)"


async def run(ledger: Ledger, bus: Bus) -> None:
    busy = True

    async def step() -> None:
        nonlocal busy
        busy = await refresh_some(ledger, bus)

    if ledger.settings.reanalyse:
        await asyncio.sleep(ROLLOUT_SECONDS if ledger.settings.mode is RunMode.CLUSTER else 0)
        await repeat("analyse outdated tracks", step, lambda: BUSY_SECONDS if busy else IDLE_SECONDS)


async def refresh_some(ledger: Ledger, bus: Bus) -> bool:
    """Whether any tracks were still to be looked at."""
    due = await asyncio.to_thread(_due, ledger)
    for workspace, ids in due.items():
        if ids:
            tracks = await bus.ask(Caller(workspace), ReadTracks(ids))
            await asyncio.to_thread(_queue_outdated, ledger, workspace, ids, tracks)
    return bool(due)


def _due(ledger: Ledger) -> dict[str, list[str]]:
    """For each workspace that has unchecked tracks, as many as its queue has room for."""
    query, current = ledger.database.execute, [identity.musical_pipeline()] * 2
    due: dict[str, list[str]] = {}
    for (workspace,) in query(f"SELECT DISTINCT workspace FROM tracks WHERE {_UNCHECKED}", *current):
        waiting = f"SELECT track_id FROM waiting WHERE workspace = ? AND lane {_REACHABLE} LIMIT ?"
        room = MOST_WAITING - len(query(waiting, workspace, MOST_WAITING))
        idle = f"workspace || '/' || library_id {_REACHABLE} AND id NOT IN (SELECT track_id FROM waiting)"
        some = f"SELECT id FROM tracks WHERE {_UNCHECKED} AND workspace = ? AND {idle} LIMIT ?"
        due[workspace] = [id for (id,) in query(some, *current, workspace, room)]
    return due


def _queue_outdated(ledger: Ledger, workspace: str, ids: list[str], tracks: list[Track]) -> None:
    """A track that has never been analysed is left alone: its job failed, or somebody cancelled it."""
    current, now = identity.musical_pipeline(), ledger.now()
    with ledger.transaction():
        known, pipelines = ledger.tracks(workspace, ids), ledger.find_many(Pipeline, ids)
        idle = [id for id in ids if not (id in pipelines and pipelines[id].active)]
        for track in tracks:
            if track.id in idle and track.id in known and track.musical and track.musical_pipeline != current:
                request = RequestJobs({track.id: track.revision}, Mode.FULL, False, new_id())
                pipeline = pipelines.setdefault(track.id, Pipeline(track.id, workspace))
                pipeline.queue(request.job(track.id, now, Priority.REFRESH))
                if not track.available:
                    pipeline.cancel_for_missing_file(now)
        ledger.save(*pipelines.values())
        ledger.database.execute_many("UPDATE tracks SET checked_for = ? WHERE id = ?", [(current, id) for id in idle])
