"""Work that comes in from another program. The catalog merges it with what that source said last, and with ours."""

from enum import StrEnum
from typing import ClassVar

from msgspec import Struct

from slipmat_shared.contracts.activity import Fact, Remark
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.exported import ExportedList, ExportedWork
from slipmat_shared.contracts.messages import Command, Event
from slipmat_shared.contracts.tracks import Plays, SourceWork


class CopyKind(StrEnum):
    """Where a copy that Slipmat exported is known from."""

    IN_THEIR_LIBRARY = "in_their_library"
    """The program took in some export of it, but perhaps not the latest."""
    ON_OUR_DRIVE = "on_our_drive"
    """The program works on the export itself."""
    ON_AN_OLDER_DRIVE = "on_an_older_drive"
    """It is a stick that lacks the latest export: one that was pulled while it was written, or a copy of a stick."""


class ImportedTrack(Struct, frozen=True):
    track_id: str
    said: SourceWork
    added_at: float | None = None
    exports: tuple[ExportedWork, ...] = ()
    """What Slipmat has written about this file, the oldest first."""
    copy: CopyKind | None = None
    played: Plays | None = None


class WorkOutcome(Struct, frozen=True, kw_only=True):
    changed: list[Remark]
    """One for each track that changed."""
    left: list[Remark]
    """What the source changed and was not taken, since it was changed here too."""
    reviews_kept: int
    """How many of the tracks have a review or cues that were made here."""


class ImportWork(Command[WorkOutcome], tag="catalog.import_work", frozen=True):
    """One transaction, so send a large collection a few hundred tracks at a time, all as one action."""

    source: str
    summary: str
    """How Activity names the import."""
    tracks: list[ImportedTrack]
    preview: bool = False


class TakeImported(Struct, frozen=True):
    track_id: str
    source: str
    key: str
    """As the conflict's remark gave it."""


class TakeTheirs(Command[None], tag="catalog.take_theirs", frozen=True):
    """Answer conflicts with what their sources said last."""

    items: list[TakeImported]


class ImportedList(Struct, frozen=True, kw_only=True):
    place: str
    """The playlist's identity: the same in every import of it, and unlike that of any other workspace or source."""
    name: str
    kind: CrateKind
    parent_place: str | None = None
    track_ids: tuple[str, ...] = ()
    complete: bool = True
    """False if some of its entries matched no track. A track may then only seem to have left it."""
    crate_id: str | None = None
    """With `exports`: the crate that was exported as this playlist."""
    exports: tuple[ExportedList, ...] = ()


class PlaylistOutcome(Struct, frozen=True, kw_only=True):
    created: list[Remark]
    changed: list[Remark]
    removed: list[Remark]
    left: list[Remark]
    """What the source changed and was not taken, since it was changed here too."""
    crate_ids: dict[str, str]
    """Each playlist's crate, by its place."""


class ImportPlaylists(Command[PlaylistOutcome], tag="catalog.import_playlists", frozen=True):
    """A folder comes before the playlists in it."""

    source: str
    summary: str
    playlists: list[ImportedList]
    preview: bool = False
    removed: tuple[str, ...] = ()
    """The places of playlists that the source no longer has, what a folder held before the folder."""
    bring_back: bool = False
    """Make a crate again that was removed here, even if its playlist has not changed."""


class LinkedPlaylist(Struct, frozen=True):
    """What a playlist last held in its own program, and the crate that it became."""

    crate_id: str
    track_ids: tuple[str, ...]
    name: str | None = None
    parent_place: str | None = None
    """Empty at the top of the tree, and None where that was not noted."""


class PlaylistRead(Fact, tag="catalog.playlist_read.v1", frozen=True):
    public: ClassVar[bool] = False

    before: LinkedPlaylist | None
    after: LinkedPlaylist | None


class PlaylistImported(Event, tag="catalog.playlist_imported.v1", frozen=True):
    """Format 1's note of what a playlist held."""

    public: ClassVar[bool] = False

    crate_id: str
    track_ids: tuple[str, ...]
