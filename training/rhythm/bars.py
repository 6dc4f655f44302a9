"""Trains the bar network on runs of labelled beats."""

from copy import deepcopy

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import cross_entropy

from slipmat_analysis.neural.network import WEIGHTS
from slipmat_analysis.neural.rhythm.bars import BANDS, PARTS, PLACES, describe_beats
from slipmat_analysis.neural.rhythm.pulse import levelled
from training.corpus import Clip
from training.rhythm.fitting import export, fit
from training.rhythm.mixture import Diet, Mixture
from training.rhythm.networks import BarNetwork

_BEATS, _BATCH = 96, 24
_UNKNOWN = -100
_VIEWS = 6


def train_bars(start: BarNetwork | None, diet: Diet, steps: int, rate: float, rng: Generator) -> BarNetwork:
    """Leaves `start` as it is, and puts the result where the analysis reads its weights."""
    mixture = Mixture(diet, lambda source: source.bar_odds, _example)
    inputs = mixture.draw(rng)[1][0].shape[1]
    network = deepcopy(start) if start else BarNetwork(inputs)

    def batch_loss() -> torch.Tensor:
        rows = [_excerpt(rng, *mixture.draw(rng)[1]) for _ in range(_BATCH)]
        beats, classes = (torch.from_numpy(np.stack(part)) for part in zip(*rows, strict=True))
        return cross_entropy(network(beats).flatten(0, 1), classes.flatten(), label_smoothing=0.03)

    fit(network, batch_loss, steps, rate, diet.clips / "bars.pt")
    export(network, inputs, WEIGHTS / "bars.onnx")
    return network


def _example(clip: Clip) -> tuple[np.ndarray, np.ndarray]:
    meter = int(np.median(clip.places[:-1][clip.places[1:] == 1])) if 1 in clip.places[1:] else 0
    classes = [PLACES.index((place, meter)) if (place, meter) in PLACES else _UNKNOWN for place in clip.places]
    return describe_beats(levelled(clip.features.mel), clip.features.pitch, clip.beats), np.array(classes)


def _excerpt(rng: Generator, beats: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bands and views are rescaled or hidden at random, so that no one cue is relied on."""
    start = rng.integers(max(len(beats) - _BEATS, 0) + 6)
    beats, classes = beats[start : start + _BEATS], classes[start : start + _BEATS]
    band_gains = np.interp(np.arange(BANDS), [0, 3, 7, 11, 15], rng.lognormal(0, 0.3, 5) * (rng.random(5) > 0.12))
    view_gains = rng.lognormal(0, 0.2, _VIEWS) * (rng.random(_VIEWS) > 0.15)
    view_width = (beats.shape[1] - BANDS * PARTS) // _VIEWS
    gains = np.r_[np.tile(band_gains, PARTS), np.repeat(view_gains, view_width)]
    offsets = np.r_[np.tile(rng.normal(0, 0.2, BANDS), PARTS), np.repeat(rng.normal(0, 0.25, _VIEWS), view_width)]
    noise = (rng.random(beats.shape, np.float32) - 0.5) * rng.uniform(0, 0.8)
    missing = _BEATS - len(beats)
    beats = np.pad((beats * gains + offsets + noise).astype(np.float32), ((0, missing), (0, 0)))
    return beats, np.pad(classes, (0, missing), constant_values=_UNKNOWN)
