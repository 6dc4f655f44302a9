"""A track's history, as one line for each change."""

from datetime import UTC, datetime
from functools import reduce
from itertools import groupby
from typing import Any

from slipmat_catalog.application import HISTORY_LINES, Catalog
from slipmat_catalog.tracks.sentences import describe
from slipmat_shared import paths
from slipmat_shared.contracts.evolve_track import evolve
from slipmat_shared.contracts.messages import Caller, Event, Record
from slipmat_shared.contracts.track_commands import Moment, TrackHistory
from slipmat_shared.contracts.track_facts import (
    ArtChanged,
    CueFact,
    DetailsEdited,
    FileLost,
    FileObserved,
    ShelfChanged,
    TrackRemoved,
)
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.messaging.routes import Table

_EVENT_NAMES = {
    DetailsEdited: "track_edited",
    CueFact: "cues_set",
    ShelfChanged: "work_restored",
    FileObserved: "track_observed",
    FileLost: "track_observed",
    ArtChanged: "track_observed",
    TrackRemoved: "track_deleted",
}
"""The REST API's names for these changes. Any other is named after its topic."""


def history(catalog: Catalog, caller: Caller, query: TrackHistory) -> list[Moment]:
    track: Track | None = None
    moments = []
    for _, group in groupby(catalog.records(catalog.track(caller.workspace, query.track_id)), key=_change):
        records = list(group)
        events, first, before = [record.event for record in records], records[0], track
        track = reduce(evolve, events, before)
        assert track
        moment = Moment(
            event=_event_name(first.event),
            summary=describe(before, events),
            action=getattr(first.event, "action", None),
            at=datetime.fromtimestamp(first.at, UTC),
            user=first.user,
            revision=track.revision,
            path=paths.display(track.file.path),
            bpm=track.shown.bpm,
            key=track.shown.key,
        )
        moments.append(moment)
    return moments[::-1][:HISTORY_LINES]


def _change(record: Record[Any]) -> object:
    """The facts that one action recorded together make one line. Any other event has a line of its own."""
    action = getattr(record.event, "action", None)
    return (action, record.event.revision) if action else record.originator_version


def _event_name(event: Event) -> str:
    return next((name for kind, name in _EVENT_NAMES.items() if isinstance(event, kind)), event.topic().split(".")[1])


ROUTES: Table = {TrackHistory: history}
