"""Rebuilds `pulse.onnx` and `bars.onnx`. See training/README.md."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import torch
from numpy.random import Generator

from slipmat_analysis.features import MEL_BANDS
from slipmat_analysis.neural.network import WEIGHTS
from training.corpus import Clip, map_clips
from training.rhythm.bars import train_bars
from training.rhythm.fitting import draw_back, export
from training.rhythm.mixture import LABELLED_SETS, OPEN_SOURCES, Diet, folds
from training.rhythm.networks import BarNetwork, PulseNetwork
from training.rhythm.preparing import prepare
from training.rhythm.pulse import train_pulse
from training.rhythm.self_labelling import label, vet

_ROUNDS = ((1000, 0.004, 500), (1500, 0.003, 1000), (13_000, 0.003, 4000))
"""The pulse network's steps and rate, then the bar network's steps. Recordings are labelled anew between rounds."""
_FINISHING_PULSE, _FINISHING_BARS = (250, 0.0015), (120, 0.001)
_FINISHING_SHARE = 0.75
"""The labelled sets are mostly blues and jazz, and going all the way to them costs accuracy on dance music."""


@click.command()
@click.argument("clips", type=click.Path(path_type=Path))
@click.argument("packages", type=click.Path(exists=True, path_type=Path))
@click.argument("sets", type=click.Path(exists=True, path_type=Path))
def main(clips: Path, packages: Path, sets: Path) -> None:
    """Fills the folder CLIPS from the unpacked Debian PACKAGES and from SETS/{gtzan,spcup,vocals}, then trains."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    prepare(clips, packages, sets)
    train(clips)


def train(clips: Path) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high")
    torch.backends.mkldnn.enabled = False  # slower than plain BLAS on matrices this small
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    finish(*pretrain(clips, rng), clips, rng)


def pretrain(clips: Path, rng: Generator) -> tuple[PulseNetwork, BarNetwork]:
    pulse = PulseNetwork()
    for number, (pulse_steps, rate, bar_steps) in enumerate(_ROUNDS):
        for name in ("midi", "modules"):
            _relabel(clips / f"raw-{name}", vet if number else lambda clip: clip, clips / name)
        for recorded, name in (("games", "self-labelled"), ("vocals", "self-labelled-songs")):
            _relabel(clips / recorded, label if number else lambda _: None, clips / name)
        pulse = train_pulse(pulse, Diet(clips), pulse_steps, rate, rng)
        bars = train_bars(None, Diet(clips), bar_steps, 0.004, rng)
    return pulse, bars


def finish(pulse: PulseNetwork, bars: BarNetwork, clips: Path, rng: Generator) -> None:
    """Once without each fold of the labelled sets, for `training.calibration`; then with them all, to ship."""
    for number, fold in enumerate([*folds(clips), []]):
        diet = Diet(clips, OPEN_SOURCES + LABELLED_SETS, frozenset(path.stem for path in fold))
        _export_blend(pulse, train_pulse(pulse, diet, *_FINISHING_PULSE, rng), MEL_BANDS, "pulse")
        _export_blend(bars, train_bars(bars, diet, *_FINISHING_BARS, rng), bars.stem.in_features, "bars")
        if fold:
            ignored = shutil.ignore_patterns("bar_starts.npz")  # each fold has its own, from `training.bar_starts`
            shutil.copytree(WEIGHTS, clips / f"fold-{number}", ignore=ignored, dirs_exist_ok=True)


def _export_blend(start: torch.nn.Module, finished: torch.nn.Module, channels: int, name: str) -> None:
    draw_back(finished, start, _FINISHING_SHARE)
    export(finished, channels, WEIGHTS / f"{name}.onnx")


def _relabel(source: Path, labeller: Callable[[Clip], Clip | None], target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    kept = map_clips(lambda clip: (labelled := labeller(clip)) and not labelled.save(target), source)
    logging.info("%s: %d of %d clips", target.name, sum(map(bool, kept)), len(kept))


if __name__ == "__main__":
    main()
