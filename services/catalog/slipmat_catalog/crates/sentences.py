"""A crate's changes in plain words."""

from collections.abc import Callable, Sequence

from slipmat_catalog.wording import joined, quoted
from slipmat_shared.contracts import format_1
from slipmat_shared.contracts.crate_facts import (
    CrateCreated,
    CrateDeleted,
    CrateEvent,
    CrateMoved,
    CrateRenamed,
    CrateRestored,
    EntriesAdded,
    EntriesMoved,
    EntriesRemoved,
    Runs,
    SearchChanged,
)
from slipmat_shared.contracts.crates import Crate, CrateKind
from slipmat_shared.wording import counted

NameOf = Callable[[str], str]
"""Gives a track's name from its id."""

_KINDS = {CrateKind.CRATE: "Crate", CrateKind.SEARCH: "Saved search", CrateKind.FOLDER: "Folder"}


def crate_name(crate: Crate) -> str:
    return f"{_KINDS[crate.kind]} {quoted(crate.name)}"


def describe(events: Sequence[CrateEvent], name_of: NameOf) -> str:
    return joined([_sentence(event, name_of) for event in events])


def _sentence(event: CrateEvent, name_of: NameOf) -> str:
    match event:
        case CrateCreated(crate=crate) if crate.entries:
            return f"Created with {counted(len(crate.entries), 'track')}"
        case CrateCreated() | format_1.CrateCreatedV1():
            return "Created"
        case CrateRenamed():
            return f"Renamed from {quoted(event.before)} to {quoted(event.after)}"
        case CrateMoved():
            return "Moved to a folder" if event.after else "Moved out of its folder"
        case SearchChanged():
            return "Search changed"
        case EntriesAdded():
            return f"Added {_tracks(event.after, name_of)}"
        case EntriesMoved():
            return f"Moved {_tracks(event.after, name_of)}"
        case EntriesRemoved():
            return f"Removed {_tracks(event.before, name_of)}"
        case CrateDeleted() | format_1.CrateDeletedV1():
            return "Deleted"
        case CrateRestored():
            return "Restored"
        case format_1.CrateChangedV1(crate=old):
            return f"Changed, to hold {counted(len(old.track_ids), 'track')}"
    raise NotImplementedError(event.topic())


def _tracks(runs: Runs, name_of: NameOf) -> str:
    number = sum(len(run.entries) for run in runs)
    return quoted(name_of(runs[0].entries[0].track_id)) if number == 1 else counted(number, "track")
