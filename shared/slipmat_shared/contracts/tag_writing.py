"""Writing what Slipmat shows into the files' own tags. It happens only when a person asks, and can be undone."""

from typing import Literal

from msgspec import Struct

from slipmat_shared.contracts.files import AudioReading
from slipmat_shared.contracts.jobs import FileStamp
from slipmat_shared.contracts.messages import Command, Event, Query
from slipmat_shared.contracts.tidying import TEXT_FIELDS, TextField
from slipmat_shared.contracts.tracks import Track

WrittenField = Literal[TextField, "year", "track_number", "disc_number", "rating", "art", "bpm", "key", "serato"]

DETAIL_FIELDS: tuple[WrittenField, ...] = (*TEXT_FIELDS, "year", "track_number", "disc_number", "rating")


class WriteOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    fields: tuple[WrittenField, ...] = (*DETAIL_FIELDS, "art")
    """`art` is a cover that was set in Slipmat, and `serato` is Serato's cues, loops, grid and colour."""
    key_notation: Literal["musical", "camelot", "open_key"] = "musical"


class TagChange(Struct, frozen=True):
    field: WrittenField
    before: str
    after: str


class FilePlan(Struct, frozen=True, kw_only=True):
    """What a write would do to one file."""

    track_id: str
    path: str
    changes: tuple[TagChange, ...] = ()
    digest: str | None = None
    """Stands for this file with these changes. It is null if nothing is to be written."""
    notes: tuple[str, ...] = ()
    """What the file's format has no room for."""
    reason: str | None = None
    """Why the file cannot be written to."""
    detail: str | None = None


class PreviewTagWrite(Query[list[FilePlan]], tag="library.preview_tag_write", frozen=True):
    tracks: list[Track]
    options: WriteOptions


class WriteTags(Command[str], tag="library.write_tags", frozen=True):
    """Answers with an operation's id. A file that would not get just what its preview showed is `left`."""

    digests: dict[str, str]
    """From the preview, by track id."""
    options: WriteOptions


class StopTagWrite(Command[None], tag="library.stop_tag_write", frozen=True):
    """Files that have been written to keep their new tags, and the action can be undone."""

    operation_id: str


class RestoreTags(Command[str], tag="library.restore_tags", frozen=True):
    """Give the files that an action wrote to their earlier tags again. Answers with an operation's id."""

    action_id: str


class OldTagsExpired(Event, tag="library.old_tags_expired.v1", frozen=True):
    """The tags that an action replaced are being thrown away, so it can no longer be undone."""

    action: str


class TagsWritten(Event, tag="library.tags_written.v1", frozen=True):
    """A file was replaced by one with other tags and, as has been proved, the same audio."""

    action: str
    track_id: str
    earlier_stamp: FileStamp
    reading: AudioReading | None
    """None if the new file could not be read just then. The next scan reads it."""
    serato: bool
    """Serato's cues were among the tags, so they are no news from Serato."""
