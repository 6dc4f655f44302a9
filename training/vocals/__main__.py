"""Rebuilds `vocals.onnx`, and writes cross-validated estimates for the labelled songs. See training/README.md."""

import json
import logging
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch

from slipmat_analysis.features import MEL_BANDS, Features
from slipmat_analysis.neural.network import WEIGHTS
from slipmat_analysis.neural.rhythm.pulse import levelled
from slipmat_analysis.neural.vocals import FRAMES_PER_STEP, passages
from slipmat_shared.contracts.reports import Span
from training.corpus import load_clips
from training.rhythm.fitting import export
from training.vocals.network import VocalsNetwork
from training.vocals.singing import voices
from training.vocals.train import HELD_OUT_GAMES, Material, train

_STEPS, _FOLDS = 1800, 3


@click.command()
@click.argument("clips", type=click.Path(exists=True, path_type=Path))
@click.argument("packages", type=click.Path(exists=True, path_type=Path))
@click.argument("songs", type=click.Path(exists=True, path_type=Path))
def main(clips: Path, packages: Path, songs: Path) -> None:
    logging.basicConfig(level=logging.INFO)
    torch.set_num_threads(1)
    for clip in () if (clips / "voices").exists() else voices(packages, np.random.default_rng(0), 400):
        clip.save(clips / "voices")
    material, checkpoint = Material.load(clips, songs), clips / "vocals.pt"

    network = train(material, _STEPS, checkpoint)
    export(network, MEL_BANDS, WEIGHTS / "vocals.onnx")
    instrumentals = [clip.features for clip in load_clips(clips / "games") if clip.name.startswith(HELD_OUT_GAMES)]
    shares = [np.diff(_listen(network, each) or [(0, 0)]).sum() / each.duration_seconds for each in instrumentals]
    logging.info("%.1f%% of %d unheard instrumentals is taken for vocals", 100 * np.mean(shares), len(shares))

    folds = _folds_by_artist(songs)
    with (clips / "vocals-estimates.jsonl").open("w") as file:
        for fold in range(_FOLDS):
            others = [song for song in material.songs if folds[song.name] != fold]
            network = train(replace(material, songs=others), _STEPS, checkpoint)
            for clip in load_clips(clips / "vocals"):
                if folds[clip.name] == fold:
                    print(json.dumps({"file": clip.name, "vocals": _listen(network, clip.features)}), file=file)


def _folds_by_artist(songs: Path) -> dict[str, int]:
    """A singer with several songs must not be heard in training and then scored. `source` is `set-first-last-…`."""
    rows = [json.loads(line) for line in (songs / "manifest.jsonl").read_text().splitlines()]
    artists: dict[tuple[str, ...], list[str]] = {}
    for row in rows:
        artists.setdefault(tuple(row["source"].split("-")[:3]), []).append(row["id"])
    folds: list[list[str]] = [[] for _ in range(_FOLDS)]
    for names in sorted(artists.values(), key=len, reverse=True):
        min(folds, key=len).extend(names)
    return {name: number for number, fold in enumerate(folds) for name in fold}


@torch.no_grad()
def _listen(network: VocalsNetwork, features: Features) -> tuple[Span, ...]:
    mel = levelled(features.mel)[: len(features.mel) // FRAMES_PER_STEP * FRAMES_PER_STEP]
    return passages(network(torch.from_numpy(mel).float()[None])[0, :, 0].numpy(), features.duration_seconds)


if __name__ == "__main__":
    main()
