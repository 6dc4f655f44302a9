"""What a new prediction may replace. A grid that cues or an export rest on stays, and the new one is offered."""

from msgspec.structs import replace

from slipmat_shared.contracts.reports import MusicalSummary, is_doubtful
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.music.grid import Grid

_SAME_BEAT_SECONDS = 0.005


def keep_or_replace(
    track: Track, found: MusicalSummary, *, is_relied_on: bool
) -> tuple[MusicalSummary, MusicalSummary | None]:
    """The prediction that the track should have, and the one to offer, if any."""
    earlier, shown, would_show = track.musical, track.shown, replace(track, musical=found).shown
    if not (is_relied_on and earlier and shown.grid) or would_show.grid == shown.grid:
        return found, None
    kept = replace(found, bpm=earlier.bpm, grid=earlier.grid)
    if would_show.grid and _sound_the_same(shown.grid, would_show.grid, track.duration_seconds):
        return kept, None
    kept = replace(
        kept,
        bpm_alternatives=earlier.bpm_alternatives,
        tempo_confidence=earlier.tempo_confidence,
        grid_confidence=earlier.grid_confidence,
        octave_confidence=earlier.octave_confidence,
        phrase_seconds=earlier.phrase_seconds,
        needs_review=earlier.needs_review or is_doubtful(None, found.key_confidence),
    )
    return kept, found if found.grid else None


def _sound_the_same(one: Grid, other: Grid, duration_seconds: float) -> bool:
    # A beat that lies at the very start or end may be in one grid alone.
    ours, theirs = ([beat for beat in grid.beats(duration_seconds - 1) if beat[0] > 1] for grid in (one, other))
    return len(ours) == len(theirs) and all(
        abs(seconds - their_seconds) <= _SAME_BEAT_SECONDS and place == their_place
        for (seconds, place), (their_seconds, their_place) in zip(ours, theirs, strict=True)
    )
