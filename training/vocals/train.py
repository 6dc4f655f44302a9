"""Trains the vocals network on labelled songs, and on voices mixed at random into instrumentals."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from slipmat_analysis.features import DB_PER_LEVEL, MEL_BANDS, MEL_FPS
from slipmat_analysis.neural.rhythm.pulse import levelled
from slipmat_analysis.neural.vocals import FRAMES_PER_STEP
from training.corpus import load_clips
from training.rhythm.fitting import fit
from training.sources.harmony import pick
from training.vocals.network import VocalsNetwork

HELD_OUT_GAMES = ("pushover", "starfighter")
_LEFT_OUT_GAMES = (*HELD_OUT_GAMES, "marsshooter")  # whose music is by a band with a singer

_FRAMES = 40 * FRAMES_PER_STEP
_BATCH = 32
_SUNG_LOG_ODDS = 0.7  # most of a song is sung, and the labels run through short pauses; this evens the odds again
_LEVELS_PER_NEPER = 10 / np.log(10) / DB_PER_LEVEL
_BANDS = np.arange(MEL_BANDS)
_VOICE_BANDS = slice(6, 60)


@dataclass(frozen=True, eq=False)
class Song:
    name: str
    mel: np.ndarray
    sung: np.ndarray
    """For each frame."""


@dataclass(frozen=True, eq=False)
class Material:
    songs: list[Song]
    voices: list[np.ndarray]
    recorded_instrumentals: list[np.ndarray]
    rendered_instrumentals: list[np.ndarray]

    @classmethod
    def load(cls, clips: Path, labelled_songs: Path) -> "Material":
        """The rows of `labelled_songs/manifest.jsonl` name a file of `vocals`, with a start and an end on each line."""
        rows = {row["id"]: row for row in map(json.loads, (labelled_songs / "manifest.jsonl").read_text().splitlines())}
        songs = []
        for clip in load_clips(clips / "vocals"):
            spans = np.loadtxt(labelled_songs / rows[clip.name]["vocals"], ndmin=2)
            mel = levelled(clip.features.mel)[: int(spans.max() * MEL_FPS)]  # what follows the last word is unlabelled
            songs.append(Song(clip.name, mel, np.searchsorted(spans.ravel(), np.arange(len(mel)) / MEL_FPS) % 2 == 1))

        def mels(*sources: str) -> list[np.ndarray]:
            found = (clip for source in sources for clip in load_clips(clips / source))
            return [levelled(clip.features.mel) for clip in found if not clip.name.startswith(_LEFT_OUT_GAMES)]

        return cls(songs, mels("voices"), mels("keyed", "games"), mels("bands", "modules", "drums", "tones"))


def _passage(rng: Generator, frames: int, stretch: float = 0.2) -> np.ndarray:
    """Frame numbers for a random passage at a random speed."""
    steps = (np.arange(_FRAMES) * pick(rng, 1, 2 ** rng.uniform(-stretch, stretch))).astype(int)
    return (rng.integers(max(frames - steps[-1], 1)) + steps) % frames


def _curve(rng: Generator, spread_levels: float) -> np.ndarray:
    return np.interp(_BANDS, np.linspace(0, MEL_BANDS, 7), rng.normal(0, spread_levels, 7)).astype(np.float32)


def _mixed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.maximum(first, second) + _LEVELS_PER_NEPER * np.log1p(np.exp(-np.abs(first - second) / _LEVELS_PER_NEPER))


def _voice_level(mel: np.ndarray) -> float:
    return float(np.log(np.exp(mel[::4, _VOICE_BANDS] / _LEVELS_PER_NEPER).mean()) * _LEVELS_PER_NEPER)


def _excerpt(rng: Generator, mels: list[np.ndarray]) -> np.ndarray:
    mel = mels[rng.integers(len(mels))]
    return mel[_passage(rng, len(mel))].astype(np.float32)


def _example(rng: Generator, material: Material) -> tuple[np.ndarray, np.ndarray]:
    backing = _excerpt(rng, pick(rng, *[material.recorded_instrumentals] * 3, material.rendered_instrumentals))
    mel, sung = backing, np.zeros(_FRAMES, bool)
    kind = rng.random()
    if kind < 0.5:
        song = material.songs[rng.integers(len(material.songs))]
        frames = _passage(rng, len(song.mel))
        if rng.random() < 0.4:  # passages without words are scarce, and the most telling
            frames = min((_passage(rng, len(song.mel)) for _ in range(4)), key=lambda each: song.sung[each].sum())
        mel, sung = song.mel[frames].astype(np.float32), song.sung[frames]
        if rng.random() < 0.5:
            mel = _mixed(mel, backing + (_voice_level(mel) - _voice_level(backing) - rng.uniform(2, 24)))
    if kind > 0.75 or (kind < 0.5 and sung.mean() < 0.2 and rng.random() < 0.2):
        voice = _excerpt(rng, material.voices) + _curve(rng, 6)
        voice += _voice_level(mel) - _voice_level(voice) + pick(rng, rng.uniform(-8, 10), rng.uniform(-4, 24))
        voiced = np.searchsorted(np.cumsum(rng.uniform(40, 300, 9)) - rng.uniform(0, 300), np.arange(_FRAMES)) % 2 == 0
        mel, sung = (
            _mixed(mel, voice * voiced[:, None]) - max(_voice_level(voice) - _voice_level(mel), 0),
            sung | voiced,
        )
    bands = np.clip(_BANDS + np.minimum(_BANDS / 27, 1) * rng.uniform(-6, 7), 0, MEL_BANDS - 1.001)  # a change of pitch
    below, share = bands.astype(int), (bands % 1).astype(np.float32)
    mel = mel[:, below] * (1 - share) + mel[:, below + 1] * share + _curve(rng, 6) + rng.normal(0, 6)
    return mel.astype(np.float32), sung.reshape(-1, FRAMES_PER_STEP).mean(axis=1, dtype=np.float32)


def train(material: Material, steps: int, checkpoint: Path) -> VocalsNetwork:
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), VocalsNetwork()

    def batch_loss() -> Tensor:
        batch = [_example(rng, material) for _ in range(_BATCH)]
        mel, sung = (torch.from_numpy(np.stack(column)) for column in zip(*batch, strict=True))
        return functional.binary_cross_entropy_with_logits(network(mel)[..., 0], 0.02 + 0.96 * sung)

    fit(network, batch_loss, steps, 0.004, checkpoint)
    with torch.no_grad():
        network.head.bias -= _SUNG_LOG_ODDS
    return network.eval()
