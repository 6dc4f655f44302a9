"""Tracks. Values from each source are kept apart, and one rule here says which is shown.

These types are stored, so they hold no limits of size: the catalog checks those where work comes in.
"""

import hashlib
import os
import re
from collections import Counter
from datetime import date
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from slipmat_shared.contracts.jobs import Stage
from slipmat_shared.contracts.reports import MusicalSummary, NativeSummary, SecondOpinion
from slipmat_shared.music.audio_start import AudioStart
from slipmat_shared.music.grid import Bpm, Grid, Seconds
from slipmat_shared.music.keys import Key

SAMPLE_SECONDS = 30
MAX_TEXT = 2000
MAX_CUES = 200
MAX_PAIRS = 200
MAX_LABELS = 100
MAX_LABEL_LETTERS = 100

_DISC_FOLDER = re.compile(rb"(^|/)(cd|dis[ck]) ?\d+$", re.IGNORECASE)
_OTHER_ARTISTS = re.compile(r"([,;]| \(?(feat|ft|featuring|vs|with|and|x|&|/)\.? ).*")

Number = Annotated[int, Meta(ge=0, le=9999)]
Colour = Literal["", "pink", "red", "orange", "yellow", "green", "aqua", "blue", "purple"]
Pad = Annotated[int, Meta(ge=0, le=15)]
CueColour = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]


class Kind(StrEnum):
    TRACK = "track"
    SAMPLE = "sample"


class ReviewStatus(StrEnum):
    UNREVIEWED = "unreviewed"
    NEEDS_REVIEW = "needs_review"
    REVIEWED = "reviewed"


class Damage(StrEnum):
    CUT_SHORT = "cut_short"
    DAMAGED = "damaged"


class Opinions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Values from one source, where None means that it has no opinion on that field."""

    @property
    def is_blank(self) -> bool:
        return self == type(self)()

    def given(self) -> dict[str, Any]:
        """The fields on which it has an opinion."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def over(self, fallback: Self) -> Self:
        """These opinions, and the fallback's for the other fields."""
        if self.is_blank:
            return fallback
        return self if fallback.is_blank else replace(fallback, **self.given())

    def compare(self, after: Self) -> tuple[Self, Self]:
        """The fields that differ, as they are here and as they are in `after`."""
        if self.is_blank:
            return self, after
        new = asdict(after)
        old = {name: value for name, value in asdict(self).items() if value != new[name]}
        return type(self)(**old), type(self)(**{name: new[name] for name in old})

    def changed(self, before: Self, after: Self) -> Self:
        """With a difference that `compare` found."""
        return after if self == before else replace(self, **dict.fromkeys(before.given()) | after.given())


class Details(Opinions, frozen=True, kw_only=True):
    """What one source says about a track. None is no opinion; "" and 0 are blank on purpose."""

    title: str | None = None
    artist: str | None = None
    album: str | None = None
    album_artist: str | None = None
    genre: str | None = None
    composer: str | None = None
    remixer: str | None = None
    mix_name: str | None = None
    record_label: str | None = None
    grouping: str | None = None
    comment: str | None = None
    year: Number | None = None
    track_number: Number | None = None
    disc_number: Number | None = None
    rating: Annotated[int, Meta(ge=0, le=5)] | None = None
    energy: Annotated[int, Meta(ge=0, le=10)] | None = None
    colour: Colour | None = None
    labels: tuple[str, ...] | None = None
    kind: Kind | None = None


class Cue(Struct, frozen=True, kw_only=True, gc=False):
    """A hot cue if it has a pad, else a memory cue; a loop if it has an end."""

    seconds: Seconds
    end_seconds: Seconds | None = None
    pad: Pad | None = None
    name: str = ""
    colour: CueColour | None = None
    id: str = ""
    """Unique within its track. The catalog gives one to a cue that comes without."""

    def __post_init__(self) -> None:
        if self.end_seconds is not None and self.end_seconds <= self.seconds:
            raise ValueError("A loop must end after it starts")


Cues = tuple[Cue, ...]


class Preparation(Opinions, frozen=True, kw_only=True):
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
    key_text: str | None = None
    """As written, even where it could not be parsed."""
    energy: int | None = None


class AudioFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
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
    damage: Damage | None = None
    start: AudioStart | None = None
    """So that an import need not open the file. Earlier releases did not note it."""


class Approval(Struct, frozen=True, kw_only=True):
    user: str | None
    revision: int
    at: float


class ShelvedWork(Struct, frozen=True, kw_only=True):
    """Human work on audio that has since been replaced."""

    revision: int
    pcm_id: str | None
    work: Preparation


class SourceWork(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What another program says about a track, on Slipmat's timeline."""

    details: Details = Details()
    work: Preparation = Preparation()


class Plays(Struct, frozen=True, omit_defaults=True):
    """How often a track was played: at one gig, or in all by one program's own count."""

    program: str
    count: int
    last_on: date | None = None
    carried: bool = False
    """The count is that of a duplicate which was merged into the track."""


class Track(Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    id: str
    revision: int
    """Raised by every change that an editor could be looking at."""
    basis_revision: int
    """The revision of the last review or change of audio. A job that began before it is stale."""
    audio_revision: int = 0
    """The revision at which its audio was last replaced. Earlier work on the music does not fit this audio."""
    added_at: float
    file: AudioFile
    uploaded: bool = False
    available: bool = True
    deleted: bool = False
    purged: bool = False
    """It was removed for good, and its reports went with it."""
    art_id: str | None = None
    """The cover that is shown."""
    chosen_art_id: str | None = None
    """A cover that a person has set."""
    hidden_art_id: str | None = None
    """The cover of its file or its folder, while a chosen one is shown in its place."""
    album_split: bool = False
    """Another artist's album has the same title and folder, so its own artist tells them apart."""

    tags: Tags
    imported_details: Details = Details()
    """What imports have said, where it differs from the file's tags and the file has not changed it since."""
    edited_details: Details = Details()

    pcm_id: str | None = None
    native: NativeSummary | None = None
    native_pipeline: str | None = None
    musical: MusicalSummary | None = None
    musical_pipeline: str | None = None
    offered: MusicalSummary | None = None
    """The latest prediction, while `musical` keeps an earlier tempo and grid because cues or an export rest on them."""
    second_opinion: SecondOpinion | None = None
    last_result: tuple[str, Stage] | None = None
    """The job and stage whose result was applied last, so that a replay changes nothing."""

    imports: dict[str, SourceWork] = {}
    """What each source said last. Its next import is compared with this, to find what was changed there."""
    imported: Preparation = Preparation()
    reviewed: Preparation = Preparation()
    cues: Cues = ()
    """In order of time. People's and imported cues are one list, so `imported` and `reviewed` hold none."""
    mixes_into: tuple[str, ...] = ()
    """The tracks that the DJ has marked as good ones to play after this one."""
    dismissed_as_duplicate: bool = False
    """It is wanted beside its copies, as an MP3 may be for an old player, so no merge of all takes it."""
    approval: Approval | None = None
    shelved: tuple[ShelvedWork, ...] = ()
    audio_replaced: bool = False
    """Work was shelved, and nobody has reviewed the new audio yet."""

    gigs: dict[str, Plays] = {}
    """By the id of each gig at which it was played."""
    play_counts: dict[str, Plays] = {}
    """What each source's own counter said last."""

    @cached_property
    def details(self) -> Details:
        return self.edited_details.over(self.unedited_details)

    @property
    def found_art_id(self) -> str | None:
        return self.hidden_art_id if self.chosen_art_id else self.art_id

    @property
    def unedited_details(self) -> Details:
        return self.imported_details.over(self.tags.details)

    @property
    def sources(self) -> dict[str, Preparation]:
        """In the order in which they win."""
        musical = self.musical
        predicted = Preparation(bpm=musical.bpm, key=musical.key, grid=musical.grid) if musical else Preparation()
        tagged = Preparation(bpm=self.tags.bpm, key=self.tags.key)
        return {"reviewed": self.reviewed, "imported": self.imported, "predicted": predicted, "tagged": tagged}

    @cached_property
    def shown(self) -> Preparation:
        """The tempo, key, grid and cues that are displayed, searched and exported."""
        bpm = key = None
        gridded = Preparation()
        for source in self.sources.values():
            bpm, key, gridded = bpm or source.bpm, key or source.key, gridded if gridded.grid else source
        grid = gridded.grid if bpm else None
        if grid and bpm and bpm != gridded.bpm:
            grid = grid.at_tempo(bpm)
        return Preparation(bpm=bpm, key=key, grid=grid, cues=self.cues)

    @property
    def offer(self) -> MusicalSummary | None:
        """A prediction that awaits an answer. None does while a reviewed or an imported grid is shown."""
        return None if self.reviewed.grid or self.imported.grid else self.offered

    @property
    def album_id(self) -> str | None:
        """Tracks share an album if they share its title and its artist or, where none is named, its folder."""
        details = self.details
        if not details.album:
            return None
        if details.album_artist:
            return _album_id(self.file.library_id, details.album, details.album_artist.casefold().encode())
        artist = b"\0" + self.main_artist.encode() if self.album_split else b""
        return _album_id(self.file.library_id, details.album, _album_folder(self.file.path) + artist)

    @property
    def folder_album_id(self) -> str | None:
        """The album that its title and folder alone would make. None if it names an album artist."""
        details = self.details
        if details.album_artist or not details.album:
            return None
        return _album_id(self.file.library_id, details.album, _album_folder(self.file.path))

    @property
    def main_artist(self) -> str:
        return _OTHER_ARTISTS.sub("", (self.details.artist or "").casefold())

    @property
    def duration_seconds(self) -> float:
        return self.native.duration_seconds if self.native else self.file.duration_seconds

    @property
    def energy(self) -> int | None:
        """A person's outranks the one in the file's tags, and that outranks the measured one."""
        return self.details.energy or self.tags.energy or (self.musical.energy if self.musical else None)

    @property
    def play_count(self) -> int:
        """A program's own count includes the plays in its history, so each program gives the larger of the two."""
        if not (self.gigs or self.play_counts):
            return 0
        heard, counted, carried = Counter[str](), Counter[str](), Counter[str]()
        for plays in self.gigs.values():
            heard[plays.program] += plays.count
        for plays in self.play_counts.values():
            if plays.carried:
                carried[plays.program] += plays.count
            else:
                counted[plays.program] = max(counted[plays.program], plays.count)
        return (heard | (counted + carried)).total()

    @property
    def last_played_on(self) -> date | None:
        days = (plays.last_on for plays in (*self.gigs.values(), *self.play_counts.values()) if plays.last_on)
        return max(days, default=None)

    @property
    def damage(self) -> Damage | None:
        if self.native and self.native.truncated:
            return Damage.CUT_SHORT
        if self.native and self.native.decode_errors:
            return Damage.DAMAGED
        return self.file.damage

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


@lru_cache(maxsize=1024)
def _album_folder(path: bytes) -> bytes:
    return b"/" + _DISC_FOLDER.sub(b"", os.path.dirname(path))


@lru_cache(maxsize=1024)  # Neighbouring tracks share their album.
def _album_id(library_id: str, title: str, maker: bytes) -> str:
    identity = (library_id.encode(), title.casefold().encode(), maker)
    return hashlib.blake2b(b"\0".join(identity), digest_size=16).hexdigest()
