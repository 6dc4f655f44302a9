"""Trains the bar network on runs of labelled beats, and on the same music counted wrongly."""

import zlib
from copy import deepcopy

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import cross_entropy

from slipmat_analysis.neural.network import WEIGHTS
from slipmat_analysis.neural.rhythm.bars import ASTRAY, PLACES, RIGHT, TOO_FAST, TOO_SLOW
from slipmat_analysis.neural.rhythm.beat_sounds import BANDS, PARTS, BeatSounds, describe_beats
from slipmat_analysis.neural.rhythm.pulse import levelled
from training.corpus import Clip
from training.rhythm.fitting import DEVICE, batches, export, fit
from training.rhythm.mixture import Diet, Mixture
from training.rhythm.networks import BarNetwork
from training.sources.harmony import pick

_BEATS, _BATCH = 128, 192
_UNKNOWN = -100
_VIEWS = 6
_BPMS = (48, 260)

_Example = dict[int, tuple[np.ndarray, np.ndarray]]
"""For each verdict, the description of beats that deserve it, and their classes."""


def train_bars(start: BarNetwork | None, diet: Diet, steps: int, rate: float, rng: Generator) -> BarNetwork:
    """Leaves `start` as it is, and puts the result where the analysis reads its weights."""
    mixture = Mixture(diet, lambda source: source.bar_odds, _example)
    inputs = _draw(mixture, rng)[0].shape[1]
    network = (deepcopy(start) if start else BarNetwork(inputs)).to(DEVICE)
    stream = batches(lambda rng: _draw(mixture, rng), _BATCH, rng)

    def batch_loss() -> torch.Tensor:
        beats, classes, verdicts = next(stream)
        logits = network(beats).flatten(0, 1)
        places = cross_entropy(logits[:, : len(PLACES)], classes.flatten(), label_smoothing=0.03)
        return places + 0.5 * cross_entropy(logits[:, len(PLACES) :], verdicts.flatten(), label_smoothing=0.02)

    fit(network, batch_loss, steps, rate, diet.clips / "bars.pt")
    stream.close()
    export(network, inputs, WEIGHTS / "bars.onnx")
    return network


def _example(clip: Clip) -> _Example:
    rng, mel = np.random.default_rng(zlib.crc32(clip.name.encode())), levelled(clip.features.mel)
    meter = int(np.median(clip.places[:-1][clip.places[1:] == 1])) if 1 in clip.places[1:] else 0
    classes = [PLACES.index((place, meter)) if (place, meter) in PLACES else _UNKNOWN for place in clip.places]
    on_strong_beats = int(clip.places[0] % 2 == 0)
    countings = {  # the first beat, and the step to the next, in labelled beats
        RIGHT: (0, 1),
        TOO_FAST: (0, 0.5),
        TOO_SLOW: (pick(rng, *[on_strong_beats] * 3, 1 - on_strong_beats), 3 if meter == 3 else 2),
        ASTRAY: pick(rng, *[(0.5, 1)] * 8, (0.75, 1), (0, 2 / 3), (0, 3 / 4), (0, 4 / 3), (0, 3 / 2)),
    }
    example = {}
    for verdict, (first, step) in countings.items():
        beats = np.interp(np.arange(first, len(clip.beats) - 0.9, step), np.arange(len(clip.beats)), clip.beats)
        if len(beats) > 8 and _BPMS[0] < 60 / np.median(np.diff(beats)) < _BPMS[1]:
            labels = np.array(classes) if verdict == RIGHT else np.full(len(beats), _UNKNOWN)
            example[verdict] = describe_beats(BeatSounds.of(mel, clip.features.pitch, beats)).astype(np.float16), labels
    return example


def _draw(mixture: Mixture[_Example], rng: Generator) -> tuple[np.ndarray, ...]:
    """Each wrong count is drawn as often as the others, so the odds between them follow the tempos of real music."""
    while True:
        source, example = mixture.draw(rng)
        if (verdict := pick(rng, RIGHT, RIGHT, RIGHT, TOO_FAST, TOO_SLOW, ASTRAY)) in example:
            break
    beats, classes = example[verdict]
    start = rng.integers(max(len(beats) - _BEATS, 0) + 6)
    beats, classes = _varied(rng, beats[start : start + _BEATS]), classes[start : start + _BEATS]
    beats[:, -1] += 2 * rng.uniform(-source.stretch, source.stretch) / np.log(2)
    missing = (0, _BEATS - len(beats))
    labels = (np.pad(row, missing, constant_values=_UNKNOWN) for row in (classes, np.full(len(beats), verdict)))
    return np.pad(beats, (missing, (0, 0))), *labels


def _varied(rng: Generator, beats: np.ndarray) -> np.ndarray:
    """Bands and views are rescaled or hidden at random, so that no one cue is relied on."""
    band_gains = np.interp(np.arange(BANDS), [0, 3, 7, 11, 15], rng.lognormal(0, 0.3, 5) * (rng.random(5) > 0.12))
    view_gains = rng.lognormal(0, 0.2, _VIEWS) * (rng.random(_VIEWS) > 0.15)
    view_width = (beats.shape[1] - BANDS * PARTS) // _VIEWS
    gains = np.r_[np.tile(band_gains, PARTS), np.repeat(view_gains, view_width), 1]
    offsets = np.r_[np.tile(rng.normal(0, 0.2, BANDS), PARTS), np.repeat(rng.normal(0, 0.25, _VIEWS), view_width), 0]
    noise = (rng.random(beats.shape, np.float32) - 0.5) * rng.uniform(0, 0.8)
    noise[:, -1] = rng.normal(0, 0.02, len(beats))
    return beats.astype(np.float32) * gains.astype(np.float32) + offsets.astype(np.float32) + noise
