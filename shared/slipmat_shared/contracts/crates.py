"""Crates: ordered lists of tracks, saved searches, and the folders that hold them."""

from enum import StrEnum
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from slipmat_shared.contracts.messages import Command, Event

MAX_CRATE_TRACKS = 100_000
MAX_CRATE_DEPTH = 32

Name = Annotated[str, Meta(min_length=1, max_length=500)]
TrackIds = Annotated[tuple[str, ...], Meta(max_length=MAX_CRATE_TRACKS)]
SavedSearch = Annotated[str, Meta(max_length=2000)]


class CrateKind(StrEnum):
    CRATE = "crate"
    SEARCH = "search"
    FOLDER = "folder"


class Crate(Struct, frozen=True, kw_only=True):
    id: str
    revision: int
    name: str
    kind: CrateKind
    parent_id: str | None
    track_ids: tuple[str, ...] = ()
    """In playing order. A deleted track keeps its place, unseen, in case it is restored."""
    search: str | None = None
    """The query string of `GET /api/tracks`."""
    created_at: float
    deleted: bool = False


class CrateEvent(Event, frozen=True):
    crate: Crate


class CrateCreated(CrateEvent, tag="catalog.crate_created.v1", frozen=True): ...


class CrateChanged(CrateEvent, tag="catalog.crate_changed.v1", frozen=True): ...


class CrateDeleted(CrateEvent, tag="catalog.crate_deleted.v1", frozen=True): ...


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
    """Append the tracks that the crate does not hold yet."""

    crate_id: str
    track_ids: TrackIds


class DeleteCrate(Command[None], tag="catalog.delete_crate", frozen=True):
    """A folder takes its crates with it. Tracks are never touched."""

    crate_id: str
