"""Sound prints, by which copies and versions of a recording are known whatever their names."""

from enum import StrEnum

from msgspec import Struct

from slipmat_shared.contracts.messages import Query

PRINT_FPS = 25
PRINT_BANDS = 16
PRINT_STEP_DB = 0.5
PRINT_ATTACK_FPS = 350
PRINT_ATTACK_STEP_DB = 2
LANDMARKS = 64
ALIGNMENT_SECONDS = 300
"""The first alignment on a machine waits for librosa to compile itself."""


class SoundPrint(Struct, frozen=True, kw_only=True):
    """It is stored beside the native report. Frame `i` of a timeline is centred on `i / fps` seconds."""

    landmarks: bytes
    """Up to `LANDMARKS` 32-bit hashes of moments in the sound. Two prints are compared only if they share some."""
    notes: bytes
    """How loud each third of a semitone is over the whole track, in steps of `PRINT_STEP_DB`."""
    bands: bytes
    """`PRINT_BANDS` rows of such levels at `PRINT_FPS`, packed with zlib."""
    attack: bytes
    """Treble-weighted levels at `PRINT_ATTACK_FPS`, packed with zlib. They place a cue more finely than the bands."""


class Relation(StrEnum):
    SAME = "same"
    """They sound the same from start to end."""
    BEGINNING = "beginning"
    """They sound the same until one of them stops."""
    VERSION = "version"
    """Much of them is the same, and something is not."""


class Likeness(Struct, frozen=True, array_like=True):
    """What comparing one print with another found."""

    relation: Relation
    shift_seconds: float = 0.0
    """How much later the other has the same sound, where most of it lies."""
    same_samples: bool = False
    """They are closer than two encodings ever are, so one was decoded from the other."""
    differences: tuple[float, ...] = ()
    """The first few times, in the first one, at which two edits of the same length differ."""


class Recording(Struct, frozen=True, array_like=True):
    """The tracks that decode to the very same samples."""

    track_ids: list[str]
    compared: bool


class Link(Struct, frozen=True, array_like=True):
    one: int
    other: int
    """Both are places in `Links.recordings`."""
    likeness: Likeness


class Links(Struct, frozen=True):
    recordings: list[Recording]
    links: list[Link]


class FindLinks(Query[Links], tag="indexer.find_links", frozen=True):
    """These tracks, and all that their sound links them to, directly or not."""

    track_ids: list[str]
    every_link: bool = False
    """Also every other track that is linked to any."""
    up_to_date: bool = True
    """First compare what has just been analysed. Otherwise that is done only if one of these tracks is among it."""


class Comparisons(Struct, frozen=True):
    compared: int
    waiting: int


class CountComparisons(Query[Comparisons], tag="indexer.count_comparisons", frozen=True):
    """Both figures count tracks. Those that have no print are in neither."""


class CompareSounds(Query[Likeness | None], tag="indexer.compare_sounds", frozen=True):
    """With a shift that is exact enough to move cues by. None if they are unrelated, or one has no print."""

    pcm_id: str
    other_pcm_id: str


class Passage(Struct, frozen=True):
    """A part of one track that another has too."""

    start_seconds: float
    end_seconds: float
    shift_seconds: float
    """How much later it comes in the other."""


class AlignSounds(Query[list[Passage]], tag="analysis.align_sounds", frozen=True):
    pcm_id: str
    other_pcm_id: str
