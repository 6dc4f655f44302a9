"""Lets the networks label recordings, and vet labels that came from a score.

A constant grid fitted to a whole passage is right far more often than any one frame's estimate, so it teaches
the networks about the intros, breakdowns and timbres where they were unsure.
"""

from dataclasses import replace

import numpy as np

from slipmat_analysis.features import ATTACK_FPS, MEL_FPS, PITCH_FPS, Features
from slipmat_analysis.neural.rhythm.bars import RIGHT, find_bars
from slipmat_analysis.neural.rhythm.beat_sounds import BeatSounds
from slipmat_analysis.neural.rhythm.confidence import clarity
from slipmat_analysis.neural.rhythm.judge import Judge
from slipmat_analysis.neural.rhythm.pulse import hear_pulse, levelled
from slipmat_analysis.neural.rhythm.steady import settle
from slipmat_analysis.neural.rhythm.stretches import Timing, divide
from slipmat_analysis.neural.rhythm.tracking import follow_beats
from training.corpus import Clip

_SHORTEST_SECONDS = 24
_CLEAR_BEAT, _SURE_TEMPO = 0.3, 0.68
_SURE_BAR_MARGIN, _SURE_VERDICT = 2.0, 0.6


def label(clip: Clip) -> Clip | None:
    """The clip's longest steady passage, if its beat is clear."""
    mel = levelled(clip.features.mel)
    pulse = hear_pulse(mel)
    followed = follow_beats(pulse)
    stretches = [s for s in divide(followed, pulse.beat_at(followed)) if s.timing is not Timing.MOVING]
    if not (stretches := [s for s in stretches if s.stop - s.start > _SHORTEST_SECONDS]):
        return None
    judge = Judge(mel, clip.features.pitch)
    stretch = settle(max(stretches, key=lambda s: s.stop - s.start), pulse, clip.features.attack, judge)
    start, stop, beats = int(stretch.start) + 1, int(stretch.stop), stretch.beats()
    beats = beats[(beats >= start) & (beats < stop)]
    if pulse.beat_at(beats).mean() < _CLEAR_BEAT or clarity(pulse, beats, np.gradient(beats)) < _SURE_TEMPO:
        return None
    bars = find_bars(BeatSounds.of(mel, clip.features.pitch, beats), beats, pulse)
    if bars.verdicts[:, RIGHT].mean() < _SURE_VERDICT:
        return None
    places = bars.places * (bars.margin > _SURE_BAR_MARGIN)
    return Clip(clip.name, _cropped(clip.features, start, stop), beats - start, places)


def vet(clip: Clip) -> Clip | None:
    """Composers do not always write on their editor's beats and bar lines. Drops labels that plainly disagree."""
    mel = levelled(clip.features.mel)
    pulse = hear_pulse(mel)
    period = np.median(np.diff(clip.beats))
    on, *off = (pulse.beat_at(clip.beats + period * share).mean() for share in (0, 1 / 4, 1 / 3, 1 / 2, 3 / 4))
    if max(off) > 0.85 * on:
        return None
    heard = find_bars(BeatSounds.of(mel, clip.features.pitch, clip.beats), clip.beats, pulse).places
    return clip if np.mean(heard == clip.places) > 0.5 else replace(clip, places=0 * clip.places)


def _cropped(features: Features, start: int, stop: int) -> Features:
    curves = ((features.mel, MEL_FPS), (features.pitch, PITCH_FPS), (features.attack, ATTACK_FPS))
    return Features(stop - start, *(curve[start * fps : stop * fps] for curve, fps in curves))
