"""Trains the key network on the clips in a folder."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from slipmat_analysis.neural.key import NOTES, hear_notes
from slipmat_shared.music.keys import Key
from training.corpus import Clip, load_clips
from training.key.network import KeyNetwork, pooled
from training.rhythm.fitting import fit

_STEPS_PER_EXAMPLE = 48
_BATCH = 32


@dataclass(frozen=True, eq=False)
class Example:
    measures: np.ndarray
    keys: np.ndarray
    """The odds of each key; all zero where there is none."""

    @classmethod
    def of(cls, clip: Clip) -> "Example":
        names = clip.key.split("|") if clip.key else []
        keys = np.bincount([list(Key).index(Key.parse(name)) for name in names], minlength=24) / max(len(names), 1)
        return cls(hear_notes(clip.features.pitch).measures.astype(np.float16), keys.astype(np.float32))


Mixture = list[tuple[float, list[Example]]]
"""How much each source counts, and its examples."""


def open_mixture(clips: Path) -> Mixture:
    """Openly licensed and generated audio only."""

    def examples(*sources: str) -> list[Example]:
        return [Example.of(clip) for name in sources for clip in load_clips(clips / name) if "drone" not in clip.name]

    recorded = examples("keyed")
    return [
        (0.37, [example for example in recorded if example.keys.max() == 1]),
        (0.1, [example for example in recorded if example.keys.max() < 1]),
        (0.45, examples("songs")),
        (0.21, examples("combos")),
        (0.1, examples("bands")),
        (0.08, examples("generated")),
        (0.1, examples("beatless", "drums", "tones")),
    ]


def _varied(rng: Generator, example: Example) -> tuple[np.ndarray, np.ndarray]:
    """Another passage, tempo, register, tone and clarity."""
    steps = rng.integers(len(example.measures)) + np.arange(_STEPS_PER_EXAMPLE) * 2 ** rng.uniform(-0.2, 0.5)
    shift = int(rng.integers(-4, 5))
    notes = np.clip(np.arange(NOTES) - shift, 0, NOTES - 1)
    measures = example.measures[steps.astype(int) % len(example.measures)][:, notes].astype(np.float32)
    measures[:, notes != np.arange(NOTES) - shift, :2] = 0
    measures[..., :2] *= np.interp(np.arange(NOTES), np.linspace(0, NOTES, 4), 2 ** rng.normal(-0.1, 0.25, 4))[:, None]
    measures[..., 2] += np.interp(np.arange(NOTES), np.linspace(0, NOTES, 4), rng.normal(0, 0.06, 4))
    return measures.clip(0), np.roll(example.keys.reshape(2, 12), shift, axis=1).ravel()


def train(start: KeyNetwork, sources: Mixture, steps: int, rate: float, checkpoint: Path) -> KeyNetwork:
    """Leaves `start` as it is."""
    rng, network = np.random.default_rng(steps), deepcopy(start)
    shares = np.array([share for share, _ in sources])

    def batch_loss() -> Tensor:
        groups = [sources[number][1] for number in rng.choice(len(sources), _BATCH, p=shares / shares.sum())]
        batch = [_varied(rng, group[rng.integers(len(group))]) for group in groups]
        measures, keys = (torch.from_numpy(np.stack(column)) for column in zip(*batch, strict=True))
        logits = pooled(network(measures))
        has_key = functional.binary_cross_entropy_with_logits(logits[:, -1], keys.sum(dim=1))
        return functional.cross_entropy(logits[:, :-1], keys) + has_key

    fit(network, batch_loss, steps, rate, checkpoint)
    return network.eval()
