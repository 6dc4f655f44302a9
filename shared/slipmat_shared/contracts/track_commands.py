"""What can be asked of a track, and about one."""

from datetime import datetime

from msgspec import UNSET, Struct, UnsetType

from slipmat_shared.contracts.messages import Command, Query
from slipmat_shared.contracts.tracks import Cue, CueColour, Cues, Details, Pad, Track
from slipmat_shared.music.grid import Bpm, Grid, Seconds
from slipmat_shared.music.keys import Key


class ReviewTrack(Command[Track], tag="catalog.review_track", frozen=True):
    """Approve the track as shown, with any corrections."""

    track_id: str
    expected_revision: int
    bpm: Bpm | None = None
    key: Key | None = None
    grid: Grid | None = None
    shift_cues_seconds: float = 0.0


class WithdrawApproval(Command[Track], tag="catalog.withdraw_approval", frozen=True):
    track_id: str


class EditTrack(Command[Track], tag="catalog.edit_track", frozen=True):
    track_id: str
    expected_revision: int | None
    details: Details
    revert: tuple[str, ...] = ()
    """Fields that go back to what the file says."""
    add_labels: tuple[str, ...] = ()
    remove_labels: tuple[str, ...] = ()


class EditTracks(Command[str], tag="catalog.edit_tracks", frozen=True):
    """Answers with an operation's id. Its result counts the tracks that `changed`."""

    track_ids: list[str]
    details: Details
    add_labels: tuple[str, ...] = ()
    remove_labels: tuple[str, ...] = ()
    revert: tuple[str, ...] = ()


class SetCues(Command[Track], tag="catalog.set_cues", frozen=True):
    track_id: str
    expected_revision: int
    cues: Cues


class AddCue(Command[Track], tag="catalog.add_cue", frozen=True):
    track_id: str
    cue: Cue
    take_pad: bool = False
    """Replace the cue that is on its pad."""


class CueChanges(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Fields left out stay as they are. `seconds` alone moves a loop whole."""

    seconds: Seconds | UnsetType = UNSET
    end_seconds: Seconds | UnsetType | None = UNSET
    pad: Pad | UnsetType | None = UNSET
    name: str | UnsetType = UNSET
    colour: CueColour | UnsetType | None = UNSET


class ChangeCue(Command[Track], tag="catalog.change_cue", frozen=True):
    track_id: str
    cue_id: str
    changes: CueChanges


class RemoveCue(Command[Track], tag="catalog.remove_cue", frozen=True):
    track_id: str
    cue_id: str


class SetMixPoints(Command[None], tag="catalog.set_mix_points", frozen=True):
    """Keeps a seam's two points as cues, in one action."""

    track_id: str
    mix_out_seconds: Seconds
    next_id: str
    mix_in_seconds: Seconds


class MarkPair(Command[Track], tag="catalog.mark_pair", frozen=True):
    track_id: str
    next_id: str
    marked: bool


class RestoreWork(Command[Track], tag="catalog.restore_work", frozen=True):
    track_id: str
    expected_revision: int
    shelved_revision: int


class Moment(Struct, frozen=True, kw_only=True):
    """One line of a track's history."""

    event: str
    summary: str
    action: str | None
    at: datetime
    user: str | None
    revision: int
    path: str
    bpm: float | None
    key: Key | None


class TrackHistory(Query[list[Moment]], tag="catalog.track_history", frozen=True):
    """The latest 200 changes, newest first."""

    track_id: str


class ReadTracks(Query[list[Track]], tag="catalog.read_tracks", frozen=True):
    """In the order asked for, without those that have been removed."""

    track_ids: list[str]


class ListTracks(Query[list[Track]], tag="catalog.list_tracks", frozen=True):
    """A page of all the workspace's tracks, in order of id."""

    after: str
    limit: int
