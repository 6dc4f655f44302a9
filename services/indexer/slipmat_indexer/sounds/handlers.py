"""Following the catalog's tracks, and answering which of them sound the same."""

import asyncio
import threading
from collections import defaultdict

import msgspec
from msgspec.structs import replace

from slipmat_indexer.application import Indexer
from slipmat_indexer.sounds.tables import State, among, note_track
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.sounds import (
    PRINT_FPS,
    CompareSounds,
    Comparisons,
    CountComparisons,
    FindLinks,
    Likeness,
    Link,
    Links,
    Recording,
)
from slipmat_shared.contracts.track_facts import OutlinedFact, TrackAdded, TrackSnapshot
from slipmat_shared.messaging.loops import repeat
from slipmat_shared.messaging.routes import Table
from slipmat_shared.report_store import ReportStore
from slipmat_shared.sound.comparing import compare
from slipmat_shared.sound.prints import Sound, exact_shift_seconds

LINK_EVERY_SECONDS = 10
MOST_LINKED_WHEN_ASKED, LONGEST_WAIT_SECONDS = 200, 2

_LINKS = "SELECT pcm_id, other_pcm_id, likeness FROM sound_links WHERE workspace = ?"
_TRACKS = "sound_tracks JOIN recordings USING (workspace, pcm_id) WHERE workspace = ? AND removed = 0"
_NOT_COMPARED = f"state IN ('{State.NEW}', '{State.READ}', '{State.NO_PRINT}')"
"""These are few and their index is narrow, where the table's rows are wide with landmarks."""
_decode_likeness = msgspec.json.Decoder(Likeness).decode

_Pairs = dict[tuple[str, str], bytes]


def follow_track(indexer: Indexer, record: Record[TrackSnapshot | OutlinedFact]) -> None:
    if track := record.event.outline:
        note_track(indexer.database, record.workspace, record.aggregate_id, track)


def find_links(indexer: Indexer, caller: Caller, query: FindLinks) -> Links:
    database, workspace = indexer.database, caller.workspace
    asked = f"SELECT pcm_id, state FROM {_TRACKS} AND track_id IN ({{}})"
    states = {row[0]: row[1] for row in among(database, asked, workspace, query.track_ids)}
    if query.up_to_date or {State.NEW, State.READ} & set(states.values()):
        indexer.linker.catch_up(workspace, MOST_LINKED_WHEN_ASKED, LONGEST_WAIT_SECONDS)
    pcm_ids = set(states)
    if query.every_link:
        shared = "SELECT pcm_id FROM sound_tracks WHERE workspace = ? GROUP BY pcm_id HAVING count(*) > 1"
        pcm_ids.update(pcm_id for (pcm_id,) in database.execute(shared, workspace))
        pairs = {(one, other): likeness for one, other, likeness in database.execute(_LINKS, workspace)}
    else:
        pairs = _pairs_reached(indexer, workspace, pcm_ids)
    pcm_ids.update(*pairs)

    tracks = defaultdict[str, list[str]](list)
    members = "SELECT pcm_id, track_id FROM sound_tracks WHERE workspace = ? AND removed = 0 AND pcm_id IN ({})"
    for pcm_id, track_id in among(database, members, workspace, sorted(pcm_ids)):
        tracks[pcm_id].append(track_id)
    others = f"SELECT pcm_id FROM recordings WHERE workspace = ? AND {_NOT_COMPARED} AND pcm_id IN ({{}})"
    not_compared = {pcm_id for (pcm_id,) in among(database, others, workspace, tracks)}
    places = {pcm_id: place for place, pcm_id in enumerate(tracks)}
    return Links(
        [Recording(track_ids, pcm_id not in not_compared) for pcm_id, track_ids in tracks.items()],
        [
            Link(places[one], places[other], _decode_likeness(likeness))
            for (one, other), likeness in sorted(pairs.items())
            if one in places and other in places
        ],
    )


def _pairs_reached(indexer: Indexer, workspace: str, pcm_ids: set[str]) -> _Pairs:
    pairs: _Pairs = {}
    seen, new = set(pcm_ids), pcm_ids
    while new:
        for column in ("pcm_id", "other_pcm_id"):
            rows = among(indexer.database, f"{_LINKS} AND {column} IN ({{}})", workspace, new)
            pairs |= {(one, other): likeness for one, other, likeness in rows}
        new = set[str]().union(*pairs) - seen
        seen |= new
    return pairs


def count_comparisons(indexer: Indexer, caller: Caller, _query: CountComparisons) -> Comparisons:
    indexer.linker.catch_up(caller.workspace, MOST_LINKED_WHEN_ASKED, LONGEST_WAIT_SECONDS)
    # One statement, so that the counts are of one moment.
    every = "SELECT '', count(*) FROM sound_tracks WHERE workspace = ? AND removed = 0"
    others = f"SELECT state, count(*) FROM {_TRACKS} AND {_NOT_COMPARED} GROUP BY state"
    rows = indexer.database.execute(f"{every} UNION ALL {others}", caller.workspace, caller.workspace)
    counts = defaultdict(int, map(tuple, rows))
    waiting = counts[State.NEW] + counts[State.READ]
    return Comparisons(counts[""] - waiting - counts[State.NO_PRINT], waiting)


def compare_sounds(indexer: Indexer, caller: Caller, query: CompareSounds) -> Likeness | None:
    reports = ReportStore(indexer.settings.workspace_dir(caller.workspace))
    if not ((first := reports.read_print(query.pcm_id)) and (second := reports.read_print(query.other_pcm_id))):
        return None
    one, other = Sound(first), Sound(second)
    if not (likeness := compare(one, other)):
        return None
    return replace(likeness, shift_seconds=exact_shift_seconds(one, other, likeness.shift_seconds * PRINT_FPS))


async def keep_linking(indexer: Indexer) -> None:
    """A batch reads every recording's landmarks, so it waits for several to arrive. Workspaces take turns."""
    stop = threading.Event()

    async def link_all() -> None:
        workspaces = await asyncio.to_thread(indexer.linker.waiting_workspaces)
        while workspaces:
            workspaces = [name for name in workspaces if await asyncio.to_thread(indexer.linker.link_some, name, stop)]

    try:
        await repeat("compare sounds", link_all, LINK_EVERY_SECONDS)
    finally:
        stop.set()


ROUTES: Table = {
    TrackSnapshot: follow_track,
    OutlinedFact: follow_track,
    TrackAdded: None,
    FindLinks: find_links,
    CountComparisons: count_comparisons,
    CompareSounds: compare_sounds,
}
