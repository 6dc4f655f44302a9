"""Rebuilds `pulse.onnx` and `bars.onnx`, and writes cross-validated estimates. See training/README.md."""

import json
import logging
import shutil
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np
import torch
from numpy.random import Generator

from slipmat_analysis.features import MEL_BANDS
from slipmat_analysis.neural.network import WEIGHTS
from slipmat_analysis.neural.rhythm import track_rhythm
from slipmat_analysis.neural.rhythm.pulse import levelled
from training.corpus import Clip, load_clips
from training.rhythm.bars import train_bars
from training.rhythm.fitting import export
from training.rhythm.mixture import LABELLED_SETS, OPEN_SOURCES, Diet
from training.rhythm.networks import BarNetwork, PulseNetwork
from training.rhythm.pulse import train_pulse
from training.rhythm.self_labelling import label, vet
from training.sources import beatless, generator, midi, recordings, trackers

_ROUNDS = ((1500, 0.004, 500), (4000, 0.003, 1000), (6000, 0.0025, 2500), (15_000, 0.0022, 5000))
"""The pulse network's steps and rate, then the bar network's steps. Recordings are labelled anew between rounds."""
_FINISHING_PULSE, _FINISHING_BARS = (900, 0.0012), (250, 0.001)
_FINISHING_SHARE = 0.75
"""The labelled sets are mostly blues and jazz, and going all the way to them costs accuracy on dance music."""
_FOLDS = 4


@click.command()
@click.argument("clips", type=click.Path(path_type=Path))
@click.argument("packages", type=click.Path(exists=True, path_type=Path))
@click.argument("sets", type=click.Path(exists=True, path_type=Path))
def main(clips: Path, packages: Path, sets: Path) -> None:
    """Fills the folder CLIPS from the unpacked Debian PACKAGES and from SETS/{gtzan,spcup,vocals}, then trains."""
    logging.basicConfig(level=logging.INFO)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.backends.mkldnn.enabled = False  # slower than plain BLAS on matrices this small
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    prepare(clips, packages, sets)
    finish(*pretrain(clips, rng), clips, rng)


def prepare(clips: Path, packages: Path, sets: Path) -> None:
    for name, source in {
        "generated": generator.tracks(packages, np.random.default_rng(1), 2100),
        "bands": midi.accompaniments(packages, np.random.default_rng(2), 1100),
        "raw-midi": midi.game_songs(packages, np.random.default_rng(3)),
        "raw-modules": trackers.modules(packages),
        "beatless": beatless.sounds(packages, np.random.default_rng(4), 150),
        "games": recordings.game_music(packages),
        **{name: recordings.labelled_set(sets / name) for name in ("gtzan", "spcup", "vocals")},
    }.items():
        if not (clips / name).exists():
            _replace(clips / name, source)


def pretrain(clips: Path, rng: Generator) -> tuple[PulseNetwork, BarNetwork]:
    pulse = PulseNetwork()
    for number, (pulse_steps, rate, bar_steps) in enumerate(_ROUNDS):
        for name in ("midi", "modules"):
            scored = load_clips(clips / f"raw-{name}")
            _replace(clips / name, map(vet, scored) if number else scored)
        unlabelled = load_clips(clips / "games") + load_clips(clips / "vocals") if number else []
        _replace(clips / "self-labelled", map(label, unlabelled))
        pulse = train_pulse(pulse, Diet(clips), pulse_steps, rate, rng)
        bars = train_bars(None, Diet(clips), bar_steps, 0.004, rng)
    return pulse, bars


def finish(pulse: PulseNetwork, bars: BarNetwork, clips: Path, rng: Generator) -> None:
    """Once without each fold of the labelled sets, to estimate that fold; then with them all, to ship."""
    labelled = [clip for source in LABELLED_SETS for clip in load_clips(clips / source.name)]
    with (clips / "rhythm-estimates.jsonl").open("w", buffering=1) as file:
        for fold in (*(labelled[first::_FOLDS] for first in range(_FOLDS)), []):
            diet = Diet(clips, OPEN_SOURCES + LABELLED_SETS, frozenset(clip.name for clip in fold))
            _export_blend(pulse, train_pulse(pulse, diet, *_FINISHING_PULSE, rng), MEL_BANDS, "pulse")
            _export_blend(bars, train_bars(bars, diet, *_FINISHING_BARS, rng), bars.stem.in_features, "bars")
            for clip in fold:
                print(json.dumps(_estimate(clip)), file=file)


def _export_blend(start: torch.nn.Module, finished: torch.nn.Module, channels: int, name: str) -> None:
    for before, after in zip(start.parameters(), finished.parameters(), strict=True):
        after.data = before.data.lerp(after.data, _FINISHING_SHARE)
    export(finished, channels, WEIGHTS / f"{name}.onnx")


def _estimate(clip: Clip) -> dict[str, object]:
    rhythm = track_rhythm(clip.features, levelled(clip.features.mel))
    beats = list(rhythm.grid.beats(clip.features.duration_seconds)) if rhythm.grid else []
    return {
        "file": clip.name,
        "bpm": rhythm.bpm,
        "needs_review": rhythm.doubtful,
        "beats": [seconds for seconds, _ in beats],
        "downbeats": [seconds for seconds, place in beats if place == 1],
    }


def _replace(folder: Path, clips: Iterable[Clip | None]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for clip in filter(None, clips):
        clip.save(folder)


if __name__ == "__main__":
    main()
