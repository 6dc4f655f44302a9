"""What analysis finds. A report is an immutable file; its summary also travels in events."""

from enum import StrEnum

from msgspec import Struct

from slipmat_shared.music.grid import Grid
from slipmat_shared.music.keys import Key

EMBEDDING_SIZE = 64
_SURE_GRID, _SURE_KEY = 0.55, 0.25

Span = tuple[float, float]
"""A start and an end, in seconds."""


class NativeSummary(Struct, frozen=True, kw_only=True):
    """Figures measured from the samples. What cannot be measured is None."""

    duration_seconds: float
    sample_rate: int
    channels: int
    loudness_lufs: float | None
    loudness_range_lu: float | None
    true_peak_dbtp: float | None
    clipped_samples: int
    leading_silence_seconds: float
    trailing_silence_seconds: float
    stereo_correlation: float | None
    cutoff_hz: float | None
    truncated: bool
    decode_errors: int


class Waveform(Struct, frozen=True, kw_only=True):
    """Three bands of amplitude, one byte a point. Point `i` covers the time from `i / points_per_second`."""

    points_per_second: float
    low: bytes
    mid: bytes
    high: bytes


class Spectrum(Struct, frozen=True, kw_only=True):
    centroid_hz: float
    rolloff_hz: float
    flatness: float


class NativeReport(Struct, frozen=True, kw_only=True):
    pcm_id: str
    pipeline: str
    versions: dict[str, str]
    summary: NativeSummary
    short_term_lufs: tuple[float, ...]
    """One value a second."""
    spectrum: Spectrum | None
    overview: Waveform
    """The whole track in at most 400 points."""
    detail: Waveform


class PlayerColumns(Struct, frozen=True, kw_only=True):
    """What a club player's waveforms are drawn from: one byte for each 150th of a second, on rekordbox's timeline.

    It is stored beside the native report, and is no part of it: where it is missing, an export measures it.
    """

    sample_rate: int
    frames: int
    lead_in_samples: int
    """How much earlier than Slipmat's that timeline starts in this file."""
    peak: float
    outline: bytes
    """Three bits of whiteness and five of height."""
    low: bytes
    """Each band's peaks, where 255 is `peak`."""
    mid: bytes
    high: bytes


class SectionKind(StrEnum):
    INTRO = "intro"
    BUILD = "build"
    DROP = "drop"
    GROOVE = "groove"
    """A full part that is not a drop, such as a verse."""
    BREAKDOWN = "breakdown"
    OUTRO = "outro"


class Section(Struct, frozen=True, kw_only=True):
    kind: SectionKind
    start_seconds: float
    end_seconds: float


class SuggestedCue(Struct, frozen=True, kw_only=True):
    name: str
    seconds: float


class MusicalSummary(Struct, frozen=True, kw_only=True):
    """Predictions. Where there is no beat or no key, the value and its confidence are None. Confidences are 0 to 1."""

    bpm: float | None
    bpm_alternatives: tuple[float, ...]
    tempo_confidence: float | None
    grid: Grid | None
    grid_confidence: float | None
    key: Key | None
    key_runner_up: Key | None
    key_confidence: float | None
    tuning_cents: float | None
    energy: int | None
    """From 1 to 10."""
    vocal_score: float
    """The share of the track that is sung."""
    vocals_in_intro: bool
    vocals_in_outro: bool
    octave_confidence: float = 1.0
    """That the tempo is not half or twice the one that a DJ would count. Tempo and grid confidence include it."""
    phrase_seconds: float = 0.0
    """A bar line that starts a phrase, and so stays one if the tempo is halved."""
    needs_review: bool


def is_doubtful(grid_confidence: float | None, key_confidence: float | None) -> bool:
    """Whether a person should look at a prediction. A grid is no surer than its tempo, so that needs no limit."""
    pairs = (grid_confidence, _SURE_GRID), (key_confidence, _SURE_KEY)
    return any(confidence is not None and confidence < least for confidence, least in pairs)


class MusicalReport(Struct, frozen=True, kw_only=True):
    pcm_id: str
    pipeline: str
    versions: dict[str, str]
    summary: MusicalSummary
    vocals: tuple[Span, ...]
    sections: tuple[Section, ...]
    suggested_cues: tuple[SuggestedCue, ...]
    embedding: tuple[float, ...]
    """Of unit length, compared by cosine."""


class SecondOpinion(Struct, frozen=True, kw_only=True):
    """Another analyser's view. It is shown beside the predictions and never changes them."""

    pcm_id: str
    analyser: str
    bpm: float | None
    key: Key | None
    key_strength: float | None
