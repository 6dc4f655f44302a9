"""Which copy is best, by what was measured in its audio. What a file claims to be only breaks ties."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from slipmat_shared.contracts.tracks import Damage, Track

TRANSCODE_CUTOFFS = ((256, 19_000), (192, 17_000))
"""From this many kbps, or in a lossless file, an honest encoding reaches at least this many hertz."""

_HIGHEST_USEFUL_HZ = 21_000
_SAME_CUTOFF_HZ = 400
_MONO_CORRELATION = 0.999
_CLIPPED_MORE = 0.005
"""Decoding a lossy file of a loud master overshoots a little, so only a clear difference counts."""


class Rated(NamedTuple):
    track: Track
    faults: list[str]
    """What speaks against it, beside the others."""


def clipped_share(track: Track) -> float:
    if not (native := track.native):
        return 0
    return native.clipped_samples / max(native.duration_seconds * native.sample_rate * native.channels, 1)


def suspect_cutoff_hz(track: Track) -> float | None:
    """Where its treble ends, if that is lower than its format would leave it."""
    kbps = float("inf") if _is_lossless(track) else track.file.bitrate_kbps or 0
    expected_hz = next((hz for least_kbps, hz in TRANSCODE_CUTOFFS if kbps >= least_kbps), 0)
    native = track.native
    if native and native.cutoff_hz and native.cutoff_hz < min(expected_hz, 0.45 * native.sample_rate):
        return native.cutoff_hz
    return None


def best_first(tracks: Sequence[Track], same_samples: Collection[frozenset[str]] = ()) -> list[Rated]:
    """`same_samples` holds the pairs of ids of which one was decoded from the other."""
    checks = list(_checks(tracks, same_samples))
    highest_hz = max(map(_cutoff_hz, tracks))

    def rank(track: Track) -> tuple[object, ...]:
        faults = [bool(check(track)) for check in checks]
        lost_hz = (highest_hz - _cutoff_hz(track)) // _SAME_CUTOFF_HZ
        kbps = 0 if _is_lossless(track) else track.file.bitrate_kbps or 0
        # Of equals, the one that has been worked on, and then the oldest, is the one that other programs know.
        ties = (not _is_lossless(track), -kbps, not (track.cues or track.approval), track.added_at, track.id)
        return *faults[:3], lost_hz, *faults[3:], *ties

    return [Rated(track, [f for check in checks if (f := check(track))]) for track in sorted(tracks, key=rank)]


def _checks(
    tracks: Sequence[Track], same_samples: Collection[frozenset[str]]
) -> Iterator[Callable[[Track], str | None]]:
    """From the gravest fault to the slightest."""
    highest_hz, least_clipped = max(map(_cutoff_hz, tracks)), min(map(clipped_share, tracks))
    any_stereo, lossy = not all(map(_is_mono, tracks)), [track for track in tracks if not _is_lossless(track)]

    def made_from_lossy(track: Track) -> str | None:
        if not _is_lossless(track):
            return None
        decoded = any(frozenset((track.id, other.id)) in same_samples for other in lossy)
        return "Made from a lossy file" if decoded or suspect_cutoff_hz(track) else None

    damage = {Damage.CUT_SHORT: "Cut short", Damage.DAMAGED: "Damaged"}
    yield lambda track: None if track.available else "Its file is missing"
    yield lambda track: track.damage and damage[track.damage]
    yield lambda track: "Mono" if any_stereo and _is_mono(track) else None
    yield (
        lambda track: (
            f"Nothing above {_cutoff_hz(track) / 1000:.1f} kHz"
            if 0 < _cutoff_hz(track) <= highest_hz - _SAME_CUTOFF_HZ
            else None
        )
    )
    yield made_from_lossy
    yield lambda track: "Made from a poorer file" if not _is_lossless(track) and suspect_cutoff_hz(track) else None
    yield (
        lambda track: (
            f"{clipped_share(track):.1%} clipped" if clipped_share(track) > least_clipped + _CLIPPED_MORE else None
        )
    )


def _cutoff_hz(track: Track) -> float:
    return min((track.native and track.native.cutoff_hz) or 0, _HIGHEST_USEFUL_HZ)


def _is_lossless(track: Track) -> bool:
    return bool(track.file.bit_depth)


def _is_mono(track: Track) -> bool:
    native = track.native
    return track.file.channels == 1 or bool(native and (native.stereo_correlation or 0) > _MONO_CORRELATION)
