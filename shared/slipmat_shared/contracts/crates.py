"""Crates: ordered lists of tracks, saved searches, and the folders that hold them."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from slipmat_shared.contracts.messages import Command, Query

MAX_CRATE_TRACKS = 100_000
MAX_CRATE_DEPTH = 32

Name = Annotated[str, Meta(min_length=1, max_length=500)]
TrackIds = Annotated[tuple[str, ...], Meta(max_length=MAX_CRATE_TRACKS)]
SavedSearch = Annotated[str, Meta(max_length=2000)]


class CrateKind(StrEnum):
    CRATE = "crate"
    SEARCH = "search"
    FOLDER = "folder"


class CrateEntry(Struct, frozen=True):
    """One place in a crate. A track can have several."""

    id: str
    """Unique within its crate."""
    track_id: str


class Crate(Struct, frozen=True, kw_only=True):
    id: str
    revision: int
    name: str
    kind: CrateKind
    parent_id: str | None
    entries: tuple[CrateEntry, ...] = ()
    """In playing order. A removed track keeps its place, unseen, in case it is restored."""
    search: str | None = None
    """The query string of `GET /api/tracks`."""
    created_at: float
    deleted: bool = False

    @property
    def track_ids(self) -> tuple[str, ...]:
        return tuple(entry.track_id for entry in self.entries)


class CreateCrate(Command[Crate], tag="catalog.create_crate", frozen=True):
    name: Name
    kind: CrateKind = CrateKind.CRATE
    parent_id: str | None = None
    track_ids: TrackIds = ()
    search: SavedSearch | None = None


class ChangeCrate(Command[Crate], tag="catalog.change_crate", frozen=True):
    crate_id: str
    expected_revision: int | None = None
    name: Name | None = None
    parent_id: str | UnsetType | None = UNSET
    track_ids: TrackIds | None = None
    search: SavedSearch | None = None


class AddToCrate(Command[Crate], tag="catalog.add_to_crate", frozen=True):
    crate_id: str
    track_ids: TrackIds
    before: str | None = None
    """The entry that they go in front of. None is the end."""
    repeat: bool = False
    """Also add the tracks that the crate holds already."""


class MoveEntries(Command[Crate], tag="catalog.move_entries", frozen=True):
    """They land together, in the order that they had."""

    crate_id: str
    entry_ids: TrackIds
    before: str | None = None


class RemoveEntries(Command[Crate], tag="catalog.remove_entries", frozen=True):
    crate_id: str
    entry_ids: TrackIds


class DeleteCrate(Command[None], tag="catalog.delete_crate", frozen=True):
    """A folder takes its crates with it. Tracks are never touched."""

    crate_id: str


class RestoreCrate(Command[Crate], tag="catalog.restore_crate", frozen=True):
    """A folder brings back the crates that went with it."""

    crate_id: str


class Earlier(Struct, frozen=True):
    """A point in a crate's past. One of the two is given."""

    at: float | None = None
    revision: int | None = None


class ReadEarlierCrate(Query[Crate], tag="catalog.read_earlier_crate", frozen=True):
    crate_id: str
    when: Earlier


class PutCrateBack(Command[Crate], tag="catalog.put_crate_back", frozen=True):
    """Give it the name, tracks and search that it had then. It stays in its present folder."""

    crate_id: str
    when: Earlier


class CrateMoment(Struct, frozen=True, kw_only=True):
    """One line of a crate's history."""

    summary: str
    action: str | None
    at: datetime
    user: str | None
    revision: int


class CrateHistory(Query[list[CrateMoment]], tag="catalog.crate_history", frozen=True):
    """Newest first."""

    crate_id: str


class ListCrates(Query[list[Crate]], tag="catalog.list_crates", frozen=True): ...


class RemovedCrate(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    kind: CrateKind
    tracks: int
    removed_at: datetime


class ListRemovedCrates(Query[list[RemovedCrate]], tag="catalog.list_removed_crates", frozen=True):
    """Newest first."""
