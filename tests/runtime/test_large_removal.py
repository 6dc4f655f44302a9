"""Removing a large library is one event, and must not hold the catalog's lock for all of its tracks."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import msgspec
from msgspec.structs import replace

from slipmat_shared.contracts.libraries import LibraryRemoved
from slipmat_shared.contracts.messages import Batch, LogEntry, Source
from slipmat_shared.contracts.track_commands import EditTrack
from slipmat_shared.contracts.tracks import Details
from tests.stored_events.examples import example_record
from tests.support.tracks import new_track

TRACKS = 300


def removal_of(library_id, workspace):
    record = example_record(LibraryRemoved)
    event = replace(record.event, library=replace(record.event.library, id=library_id))
    encoded = msgspec.json.encode(replace(record, workspace=workspace, event=event))
    return Batch(Source.LIBRARY, 0, 1, [LogEntry(1, event.topic(), msgspec.Raw(encoded))])


def test_another_workspace_edits_while_a_library_is_being_removed(world):
    theirs, host, left_at_each_edit = world.add_track("theirs"), world.hosts[Source.CATALOG], []
    with world.catalog.transaction():
        world.catalog.save(*(new_track("mine") for _ in range(TRACKS)))

    def edit():
        world.ask(EditTrack(theirs, None, Details(year=2000 + len(left_at_each_edit))), "theirs")
        left_at_each_edit.append(len(world.catalog.track_ids("mine")))

    with ThreadPoolExecutor() as other_thread:
        host._events.pacer = SimpleNamespace(seconds=lambda: 0, wait=lambda *_: other_thread.submit(edit).result(60))
        host.consume(removal_of("music", "mine"))
    assert 0 < left_at_each_edit[0] < TRACKS
    assert world.catalog.track_ids("mine") == []
