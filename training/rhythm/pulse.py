"""Trains the pulse network on random, augmented excerpts."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import binary_cross_entropy_with_logits

from slipmat_analysis.features import MEL_BANDS, MEL_FPS
from slipmat_analysis.neural.network import WEIGHTS
from slipmat_analysis.neural.rhythm.pulse import TEMPO_BINS_PER_OCTAVE, TEMPO_BPMS, TEMPO_STRIDE, levelled
from training.corpus import Clip
from training.rhythm.fitting import DEVICE, batches, export, fit
from training.rhythm.mixture import Diet, Mixture, Source
from training.rhythm.networks import PulseNetwork
from training.sources.harmony import pick

_FRAMES, _BATCH = 600, 128
_BANDS = np.arange(MEL_BANDS)


@dataclass(frozen=True, eq=False)
class _Example:
    mel: np.ndarray
    beats: np.ndarray
    places: np.ndarray


def train_pulse(start: PulseNetwork, diet: Diet, steps: int, rate: float, rng: Generator) -> PulseNetwork:
    """Leaves `start` as it is, and puts the result where the analysis reads its weights."""
    mixture, network = Mixture(diet, lambda source: source.pulse_odds, _example), deepcopy(start).to(DEVICE)
    backdrops = mixture.examples["beatless"]
    stream = batches(lambda rng: _excerpt(rng, *mixture.draw(rng), pick(rng, *backdrops)), _BATCH, rng)

    def batch_loss() -> torch.Tensor:
        mel, events, known, tempo = (part.float() for part in next(stream))
        event_logits, tempo_log_odds = network(mel)
        event_loss = binary_cross_entropy_with_logits(event_logits, events, known)
        return 4 * event_loss - 0.08 * (tempo * tempo_log_odds).sum(2).mean()

    fit(network, batch_loss, steps, rate, diet.clips / "pulse.pt")
    stream.close()
    export(network, MEL_BANDS, WEIGHTS / "pulse.onnx")
    return network


def _example(clip: Clip) -> _Example:
    return _Example(levelled(clip.features.mel), clip.beats, clip.places)


def _excerpt(rng: Generator, source: Source, example: _Example, backdrop: _Example) -> tuple[np.ndarray, ...]:
    """The input, the beat and downbeat targets, which of those are known, and the tempo target."""
    speed = np.exp(rng.uniform(-source.stretch, source.stretch))
    start = rng.uniform(-100, max(len(example.mel) - speed * _FRAMES, 0) + 50)
    positions = start + speed * np.arange(_FRAMES)
    mel = _coloured(rng, _resampled(example.mel, positions), backdrop.mel)
    outside = (positions < 0) | (positions > len(example.mel) - 1)
    mel[outside] = 0
    events, known = np.zeros((_FRAMES, 2)), np.ones((_FRAMES, 2))
    tempo = np.zeros((_FRAMES // TEMPO_STRIDE, len(TEMPO_BPMS)))
    if len(example.beats):
        beats, frames = (example.beats * MEL_FPS - start) / speed, np.arange(_FRAMES)
        nearest = np.searchsorted((beats[1:] + beats[:-1]) / 2, frames)
        events[:, 0] = np.exp(-0.5 * ((frames - beats[nearest]) / source.spread_frames) ** 2) * ~outside
        events[:, 1] = events[:, 0] * (example.places[nearest] == 1)
        labelled = (frames > beats[0] - 5) & (frames < beats[-1] + 5)
        known[:, 0] = labelled | outside
        known[:, 1] = known[:, 0] * (example.places[nearest] > 0)
        bpm = 60 * MEL_FPS / np.gradient(beats)[nearest[::TEMPO_STRIDE], None]
        tempo = np.exp(-0.5 * (np.log2(bpm / TEMPO_BPMS) * TEMPO_BINS_PER_OCTAVE / 0.7) ** 2)
        tempo *= (labelled & ~outside)[::TEMPO_STRIDE, None] / (tempo.sum(axis=1, keepdims=True) + 1e-6)
    return tuple(part.astype(np.float32, order="C") for part in (mel, events, known, tempo * (tempo > 1e-4)))


def _resampled(rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    positions = np.clip(positions, 0, len(rows) - 1.001)
    below = positions.astype(int)
    share = (positions - below).astype(np.float32)[:, None]
    return rows[below] * (1 - share) + rows[below + 1] * share


def _coloured(rng: Generator, mel: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    """As if transposed, equalised, played over other sound or in a hall, partly masked, or short of treble or bass."""
    mel = _resampled(mel.T, (_BANDS + 1) * np.exp(rng.normal(0, 0.09)) - 1).T
    if rng.random() < 0.3:
        start = rng.integers(len(backdrop) - _FRAMES)
        mel = np.maximum(mel, backdrop[start : start + _FRAMES] - np.float32(rng.uniform(8, 60)))
    if rng.random() < 0.25:
        decay = np.float32(rng.uniform(0.6, 3)) * np.arange(_FRAMES, dtype=np.float32)[:, None]
        tail = np.maximum.accumulate(mel + decay) - decay
        mel = np.maximum(mel, tail + 14 * rng.random(mel.shape, np.float32) - np.float32(rng.uniform(10, 30)))
    if rng.random() < 0.3:
        low = rng.integers(MEL_BANDS - 4)
        hidden = mel[:, low : low + rng.integers(3, 24)]
        hidden[:] = hidden.mean(axis=0)
    curve = np.interp(_BANDS, [0, 3, 8, 20, 40, 60, 80], rng.normal(0, 8, 7)) + rng.normal(0, 7)
    if rng.random() < 0.25:
        curve -= np.maximum(_BANDS - rng.uniform(45, 78), 0) * rng.uniform(1, 15)
    if rng.random() < 0.12:
        curve -= np.maximum(rng.uniform(2, 10) - _BANDS, 0) * rng.uniform(2, 8)
    return (mel - 130) * np.float32(rng.uniform(0.85, 1.15)) + (curve + 130).astype(np.float32)
