"""Turns the native stage's features into everything musical. It never reads the audio again."""

import numpy as np

from slipmat_analysis import identity
from slipmat_analysis.features import Features
from slipmat_analysis.neural.embedding import embed
from slipmat_analysis.neural.energy import rate_energy
from slipmat_analysis.neural.key import estimate_key, hear_notes
from slipmat_analysis.neural.rhythm import track_rhythm
from slipmat_analysis.neural.rhythm.pulse import levelled
from slipmat_analysis.neural.structure import find_structure
from slipmat_analysis.neural.texture import Texture
from slipmat_analysis.neural.vocals import find_vocals
from slipmat_shared.contracts.reports import (
    MusicalReport,
    MusicalSummary,
    NativeReport,
    Section,
    SectionKind,
    Span,
    is_doubtful,
)

_MIXING_SECONDS = 30.0
"""How much of either end counts as the intro or outro of a track that has no such section."""
_CLASHING_VOCAL_SECONDS = 2.0


def interpret(features: Features, native: NativeReport) -> MusicalReport:
    """It levels `features.mel` in place, since a copy of a long mix's would be large."""
    measured = native.summary
    start, end = measured.leading_silence_seconds, measured.duration_seconds - measured.trailing_silence_seconds
    mel = levelled(features.mel, out=features.mel)
    rhythm, lufs = track_rhythm(features, mel), measured.loudness_lufs
    vocals = () if lufs is None else find_vocals(mel, measured.duration_seconds)
    texture = Texture.of(mel)
    notes = hear_notes(features.pitch)
    key = None if lufs is None else estimate_key(notes)

    beats = rhythm.grid.beats(end) if rhythm.grid else ()
    bar_lines = np.array([seconds for seconds, place in beats if place == 1 and seconds > start - 0.1])
    structure = find_structure(texture, notes, bar_lines, end, vocals)
    sections = structure.sections
    intro = _span_of(SectionKind.INTRO, sections) or (start, start + _MIXING_SECONDS)
    outro = _span_of(SectionKind.OUTRO, sections) or (end - _MIXING_SECONDS, end)

    return MusicalReport(
        pcm_id=native.pcm_id,
        pipeline=identity.musical_pipeline(),
        versions=identity.musical_versions() | identity.runtime_versions(),
        summary=MusicalSummary(
            bpm=rhythm.bpm,
            bpm_alternatives=rhythm.bpm_alternatives,
            tempo_confidence=rhythm.tempo_confidence,
            grid=rhythm.grid,
            grid_confidence=rhythm.grid_confidence,
            key=key.key if key else None,
            key_runner_up=key.runner_up if key else None,
            key_confidence=key.confidence if key else None,
            tuning_cents=notes.tuning_cents if key else None,
            energy=None if lufs is None else rate_energy(texture, rhythm.bpm, lufs),
            vocal_score=round(_sung_seconds(vocals, (0, measured.duration_seconds)) / measured.duration_seconds, 3),
            vocals_in_intro=_sung_seconds(vocals, intro) >= _CLASHING_VOCAL_SECONDS,
            vocals_in_outro=_sung_seconds(vocals, outro) >= _CLASHING_VOCAL_SECONDS,
            octave_confidence=rhythm.octave_confidence,
            phrase_seconds=_phrase_start(sections, bar_lines),
            needs_review=is_doubtful(rhythm.grid_confidence, key.confidence if key else None),
        ),
        vocals=vocals,
        sections=sections,
        suggested_cues=structure.cues,
        embedding=embed(texture, notes),
    )


def _phrase_start(sections: tuple[Section, ...], bar_lines: np.ndarray) -> float:
    """The first or the second bar line: whichever is an even number of bars before most sections."""
    bars = [np.abs(bar_lines - section.start_seconds).argmin() for section in sections[1:]]
    odd = 2 * sum(bar % 2 for bar in bars) > len(bars)
    return round(float(bar_lines[int(odd)]), 4) if len(bar_lines) else 0.0


def _span_of(kind: SectionKind, sections: tuple[Section, ...]) -> Span | None:
    return next(((section.start_seconds, section.end_seconds) for section in sections if section.kind is kind), None)


def _sung_seconds(vocals: tuple[Span, ...], within: Span) -> float:
    return sum((max(min(end, within[1]) - max(start, within[0]), 0) for start, end in vocals), 0.0)
