"""Tracks. Values from each source are kept apart, and one rule here says which is shown."""

import hashlib
import os
import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import astuple

from slipmat_shared.contracts.jobs import Stage
from slipmat_shared.contracts.messages import Command, Event, Query
from slipmat_shared.contracts.reports import MusicalSummary, NativeSummary, SecondOpinion
from slipmat_shared.music.grid import Bpm, Grid, Seconds
from slipmat_shared.music.keys import Key

SAMPLE_SECONDS = 30
MAX_TEXT = 2000
MAX_CUES = 200
MAX_LABELS = 100

_DISC_FOLDER = re.compile(rb"(^|/)(cd|dis[ck]) ?\d+$", re.IGNORECASE)

Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Label = Annotated[str, Meta(min_length=1, max_length=100)]
Number = Annotated[int, Meta(ge=0, le=9999)]
Colour = Literal["", "pink", "red", "orange", "yellow", "green", "aqua", "blue", "purple"]


class Kind(StrEnum):
    TRACK = "track"
    SAMPLE = "sample"


class ReviewStatus(StrEnum):
    UNREVIEWED = "unreviewed"
    NEEDS_REVIEW = "needs_review"
    REVIEWED = "reviewed"


class Details(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one source says about a track. None is no opinion; "" and 0 are blank on purpose."""

    title: Text | None = None
    artist: Text | None = None
    album: Text | None = None
    album_artist: Text | None = None
    genre: Text | None = None
    composer: Text | None = None
    remixer: Text | None = None
    mix_name: Text | None = None
    record_label: Text | None = None
    grouping: Text | None = None
    comment: Text | None = None
    year: Number | None = None
    track_number: Number | None = None
    disc_number: Number | None = None
    rating: Annotated[int, Meta(ge=0, le=5)] | None = None
    colour: Colour | None = None
    labels: Annotated[tuple[Label, ...], Meta(max_length=MAX_LABELS)] | None = None
    kind: Kind | None = None

    def over(self, *fallbacks: "Details") -> Self:
        """Each field from the first source that has an opinion."""
        opinions = zip(self.__struct_fields__, astuple(self), *map(astuple, fallbacks), strict=True)
        return type(self)(**{name: next((v for v in values if v is not None), None) for name, *values in opinions})


class Cue(Struct, frozen=True, kw_only=True):
    """A hot cue if it has a pad, else a memory cue; a loop if it has an end."""

    seconds: Seconds
    end_seconds: Seconds | None = None
    pad: Annotated[int, Meta(ge=0, le=15)] | None = None
    name: Text = ""
    colour: Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")] | None = None

    def __post_init__(self) -> None:
        if self.end_seconds is not None and self.end_seconds <= self.seconds:
            raise ValueError("A loop must end after it starts")


Cues = Annotated[tuple[Cue, ...], Meta(max_length=MAX_CUES)]


class Preparation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one source says about the music. It belongs to the audio, not to the file's name. A grid has a `bpm`."""

    bpm: Bpm | None = None
    key: Key | None = None
    grid: Grid | None = None
    cues: Cues | None = None


class Tags(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the file says, or its name where it has no tags."""

    details: Details = Details()
    bpm: Bpm | None = None
    key: Key | None = None
    key_text: Text | None = None
    """As written, even where it could not be parsed."""


class AudioFile(Struct, frozen=True, kw_only=True):
    library_id: str
    path: bytes
    """Relative to the library's root, as the file system spells it: names need not be UTF-8."""
    size_bytes: int
    modified_ns: int
    fingerprint: str
    """Of the audio without its tags. Enough to follow a move, never enough to merge or delete."""
    container: str
    codec: str
    sample_rate: int
    channels: int
    bit_depth: int | None
    bitrate_kbps: int | None
    duration_seconds: float


class Approval(Struct, frozen=True, kw_only=True):
    user: str | None
    revision: int
    at: float


class ShelvedWork(Struct, frozen=True, kw_only=True):
    """Human work on audio that has since been replaced."""

    revision: int
    pcm_id: str | None
    work: Preparation


class Track(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    revision: int
    """Raised by every change that an editor could be looking at."""
    basis_revision: int
    """The revision of the last review or change of audio. A job that began before it is stale."""
    added_at: float
    file: AudioFile
    uploaded: bool = False
    available: bool = True
    deleted: bool = False
    art_id: str | None = None

    tags: Tags
    imported_details: Details = Details()
    edited_details: Details = Details()

    pcm_id: str | None = None
    native: NativeSummary | None = None
    native_pipeline: str | None = None
    musical: MusicalSummary | None = None
    musical_pipeline: str | None = None
    second_opinion: SecondOpinion | None = None
    last_result: tuple[str, Stage] | None = None
    """The job and stage whose result was applied last, so that a replay changes nothing."""

    imported: Preparation = Preparation()
    reviewed: Preparation = Preparation()
    approval: Approval | None = None
    shelved: tuple[ShelvedWork, ...] = ()
    audio_replaced: bool = False
    """Work was shelved, and nobody has reviewed the new audio yet."""

    @property
    def details(self) -> Details:
        return self.edited_details.over(self.imported_details, self.tags.details)

    @property
    def sources(self) -> dict[str, Preparation]:
        """In the order in which they win."""
        musical = self.musical
        predicted = Preparation(bpm=musical.bpm, key=musical.key, grid=musical.grid) if musical else Preparation()
        tagged = Preparation(bpm=self.tags.bpm, key=self.tags.key)
        return {"reviewed": self.reviewed, "imported": self.imported, "predicted": predicted, "tagged": tagged}

    @property
    def shown(self) -> Preparation:
        """The tempo, key, grid and cues that are displayed, searched and exported."""
        sources = self.sources.values()
        bpm = next((source.bpm for source in sources if source.bpm), None)
        grids = (s.grid if s.bpm == bpm else s.grid.at_tempo(bpm) for s in sources if s.grid and bpm)
        return Preparation(
            bpm=bpm,
            key=next((source.key for source in sources if source.key), None),
            grid=next(grids, None),
            cues=next((source.cues for source in sources if source.cues is not None), ()),
        )

    @property
    def album_id(self) -> str | None:
        """Tracks share an album if they share its title and its artist or, where none is named, its folder."""
        details = self.details
        if not details.album:
            return None
        folder = _DISC_FOLDER.sub(b"", os.path.dirname(self.file.path))
        maker = details.album_artist.casefold().encode() if details.album_artist else b"/" + folder
        identity = (self.file.library_id.encode(), details.album.casefold().encode(), maker)
        return hashlib.blake2b(b"\0".join(identity), digest_size=16).hexdigest()

    @property
    def duration_seconds(self) -> float:
        return self.native.duration_seconds if self.native else self.file.duration_seconds

    @property
    def kind(self) -> Kind:
        return self.edited_details.kind or (Kind.SAMPLE if self.duration_seconds < SAMPLE_SECONDS else Kind.TRACK)

    @property
    def review(self) -> ReviewStatus:
        if self.approval:
            return ReviewStatus.REVIEWED
        overruled = self.imported.grid and self.imported.key
        doubtful = self.musical and self.musical.needs_review and not overruled
        return ReviewStatus.NEEDS_REVIEW if doubtful or self.audio_replaced else ReviewStatus.UNREVIEWED


class HumanWork(Struct, frozen=True, kw_only=True):
    """All that people did to a track, as it travels from one Slipmat to another."""

    fingerprint: str
    added_at: Annotated[float, Meta(ge=0, le=1e11)]
    imported_details: Details
    edited_details: Details
    imported: Preparation
    reviewed: Preparation
    approved: bool
    shelved: Annotated[tuple[ShelvedWork, ...], Meta(max_length=1000)]

    @classmethod
    def of(cls, track: Track) -> Self:
        kept = ("added_at", "imported_details", "edited_details", "imported", "reviewed", "shelved")
        fields = {name: getattr(track, name) for name in kept}
        return cls(**fields, fingerprint=track.file.fingerprint, approved=bool(track.approval))


class TrackEvent(Event, frozen=True):
    """Each one carries the track as it then stands."""

    track: Track


class TrackAdded(TrackEvent, tag="catalog.track_added.v1", frozen=True): ...


class TrackObserved(TrackEvent, tag="catalog.track_observed.v1", frozen=True):
    """Its file was moved, retagged or given cover art, went missing or came back. The audio is the same."""


class AudioReplaced(TrackEvent, tag="catalog.audio_replaced.v1", frozen=True): ...


class TrackMeasured(TrackEvent, tag="catalog.track_measured.v1", frozen=True):
    """The result named by `track.last_result` was applied."""


class TrackReviewed(TrackEvent, tag="catalog.track_reviewed.v1", frozen=True): ...


class TrackEdited(TrackEvent, tag="catalog.track_edited.v1", frozen=True): ...


class CuesSet(TrackEvent, tag="catalog.cues_set.v1", frozen=True): ...


class WorkImported(TrackEvent, tag="catalog.work_imported.v1", frozen=True):
    """From other DJ software, or from another Slipmat."""


class WorkRestored(TrackEvent, tag="catalog.work_restored.v1", frozen=True): ...


class TrackDeleted(TrackEvent, tag="catalog.track_deleted.v1", frozen=True): ...


class TrackRestored(TrackEvent, tag="catalog.track_restored.v1", frozen=True): ...


class ResultRefused(Event, tag="catalog.result_refused.v1", frozen=True):
    track_id: str
    job_id: str
    detail: str


class ReviewTrack(Command[Track], tag="catalog.review_track", frozen=True):
    """Approve the track as shown, with any corrections."""

    track_id: str
    expected_revision: int
    bpm: Bpm | None = None
    key: Key | None = None
    grid: Grid | None = None


class EditTrack(Command[Track], tag="catalog.edit_track", frozen=True):
    track_id: str
    expected_revision: int | None
    details: Details
    revert: tuple[str, ...] = ()
    """Fields that go back to what the file says."""


class EditTracks(Command[int], tag="catalog.edit_tracks", frozen=True):
    """Answers with the number of tracks that changed."""

    track_ids: list[str]
    details: Details
    add_labels: tuple[Label, ...] = ()
    remove_labels: tuple[Label, ...] = ()


class SetCues(Command[Track], tag="catalog.set_cues", frozen=True):
    track_id: str
    expected_revision: int
    cues: Cues


class RestoreWork(Command[Track], tag="catalog.restore_work", frozen=True):
    track_id: str
    expected_revision: int
    shelved_revision: int


class AdoptWork(Command[int], tag="catalog.adopt_work", frozen=True):
    """Answers with the number of tracks that changed."""

    work: dict[str, HumanWork]
    """By track id."""


class Moment(Struct, frozen=True, kw_only=True):
    """One line of a track's history."""

    event: str
    at: datetime
    user: str | None
    revision: int
    path: str
    bpm: float | None
    key: Key | None


class TrackHistory(Query[list[Moment]], tag="catalog.track_history", frozen=True):
    """The latest 200 events, newest first."""

    track_id: str
