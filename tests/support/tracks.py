"""Tracks and results made without any audio, for tests of the rules that handle them."""

import itertools

from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_shared.contracts.jobs import StageResult
from slipmat_shared.contracts.messages import new_ordered_id
from slipmat_shared.contracts.reports import (
    EMBEDDING_SIZE,
    MusicalReport,
    MusicalSummary,
    NativeSummary,
    Section,
    SectionKind,
)
from slipmat_shared.contracts.tracks import AudioFile, Details, Tags
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key

CLUB_TRACK = {0: "intro", 24: "build", 32: "drop", 64: "breakdown", 80: "drop", 112: "outro"}
"""Each section's kind, by the bar at which it starts."""

_numbers = itertools.count()


def audio_file(**changes):
    number = next(_numbers)
    fields = {
        "library_id": "music",
        "path": b"%d.flac" % number,
        "size_bytes": 1000,
        "modified_ns": 1,
        "fingerprint": f"audio-{number}",
        "container": "flac",
        "codec": "flac",
        "sample_rate": 44100,
        "channels": 2,
        "bit_depth": 16,
        "bitrate_kbps": 900,
        "duration_seconds": 300.0,
    }
    return AudioFile(**fields | changes)


def new_track(workspace=EMBEDDED_WORKSPACE, *, bpm=None, key=None, uploaded=False, file=None, **details):
    tags = Tags(details=Details(**details), bpm=bpm, key=key and Key.parse(key))
    return TrackAggregate.add(new_ordered_id(), workspace, file or audio_file(), tags, 1e9, uploaded=uploaded)


def native_summary(**changes):
    fields = {
        "duration_seconds": 300.0,
        "sample_rate": 44100,
        "channels": 2,
        "loudness_lufs": -9.0,
        "loudness_range_lu": 5.0,
        "true_peak_dbtp": -0.5,
        "clipped_samples": 0,
        "leading_silence_seconds": 0.0,
        "trailing_silence_seconds": 0.0,
        "stereo_correlation": 0.8,
        "cutoff_hz": None,
        "truncated": False,
        "decode_errors": 0,
    }
    return NativeSummary(**fields | changes)


def musical_summary(bpm=128.0, key=Key.A_MINOR, **changes):
    fields = {
        "bpm": bpm,
        "bpm_alternatives": (),
        "tempo_confidence": 0.9,
        "grid": Grid((Segment(0.1, bpm),)),
        "grid_confidence": 0.9,
        "key": key,
        "key_runner_up": None,
        "key_confidence": 0.9,
        "tuning_cents": 0.0,
        "energy": 6,
        "vocal_score": 0.0,
        "vocals_in_intro": False,
        "vocals_in_outro": False,
        "needs_review": False,
    }
    return MusicalSummary(**fields | changes)


def stage_result(stage, pcm_id="pcm", *, native=None, **musical):
    return StageResult(
        pcm_id=pcm_id,
        pipeline=f"{stage}-1",
        stamp=None if stage == "index" else (1000, 1),
        native=None if stage == "index" else native or native_summary(),
        native_pipeline="native-1",
        musical=musical_summary(**musical) if stage == "neural" else None,
    )


def musical_report(result, sections=CLUB_TRACK):
    """The report that the neural stage would have left beside its result."""
    summary, duration = result.musical, result.native.duration_seconds
    lines = summary.grid.bar_lines(duration) if summary.grid else []
    starts = {lines[bar]: kind for bar, kind in sections.items() if bar < len(lines)}
    return MusicalReport(
        pcm_id=result.pcm_id,
        pipeline=result.pipeline,
        versions={},
        summary=summary,
        vocals=(),
        sections=tuple(
            Section(kind=SectionKind(starts[start]), start_seconds=start, end_seconds=end)
            for start, end in itertools.pairwise([*starts, duration])
        ),
        suggested_cues=(),
        embedding=(EMBEDDING_SIZE**-0.5,) * EMBEDDING_SIZE,
    )
