"""Rebuilds `pulse.onnx` and `bars.onnx`. See training/README.md."""

import logging
import shutil
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np
import torch

from slipmat_analysis.neural.network import WEIGHTS, open_session
from training.corpus import Clip, load_clips
from training.rhythm.bars import train_bars
from training.rhythm.pulse import train_pulse
from training.rhythm.self_labelling import label, vet
from training.sources import beatless, generator, midi, recordings, trackers

_ROUNDS = ((1250, 0.004, 500), (4000, 0.003, 0), (2750, 0.0018, 1500))
"""The pulse network's steps and rate, then the bar network's steps. Recordings are labelled anew between rounds."""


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

    checkpoint = clips / "pulse.pt"
    checkpoint.unlink(missing_ok=True)
    for number, (pulse_steps, rate, bar_steps) in enumerate(_ROUNDS):
        open_session.cache_clear()  # the last round wrote new weights
        for name in ("midi", "modules"):
            scored = load_clips(clips / f"raw-{name}")
            _replace(clips / name, map(vet, scored) if number else scored)
        unlabelled = load_clips(clips / "games") + load_clips(clips / "vocals") if number else []
        _replace(clips / "self-labelled", map(label, unlabelled))
        train_pulse(clips, pulse_steps, rate, checkpoint, WEIGHTS, rng)
        if bar_steps:
            train_bars(clips, bar_steps, 0.004, clips / "bars.pt", WEIGHTS, rng)


def _replace(folder: Path, clips: Iterable[Clip | None]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for clip in filter(None, clips):
        clip.save(folder)


if __name__ == "__main__":
    main()
