"""Rebuilds `key.onnx`, and writes cross-validated estimates for the labelled set. See training/README.md."""

import json
import logging
from copy import deepcopy
from pathlib import Path

import click
import numpy as np
import torch
from torch.nn import functional

from slipmat_analysis.neural.key import NOTE_MEASURES, NOTES, weigh_steps
from slipmat_analysis.neural.network import WEIGHTS
from training.corpus import load_clips
from training.key.combo import combos
from training.key.excerpts import labelled_excerpts
from training.key.keyless import drums_alone, plain_tones
from training.key.network import KeyNetwork, pooled
from training.key.songs import songs
from training.key.train import Example, open_mixture, train
from training.rhythm.fitting import draw_back

_LEARNING, _FINISHING = (1200, 0.004), (200, 0.003)
"""Steps and rate. With more steps, the network learns the few recordings by heart."""
_FINISHING_SHARE = 0.6
"""The labelled clips are mostly blues and jazz, and going all the way to them costs accuracy on dance music."""
_FOLDS = 5


@click.command()
@click.argument("clips", type=click.Path(exists=True, path_type=Path))
@click.argument("packages", type=click.Path(exists=True, path_type=Path))
@click.argument("key_table", type=click.Path(exists=True, path_type=Path))
@click.argument("gtzan", type=click.Path(exists=True, path_type=Path))
def main(clips: Path, packages: Path, key_table: Path, gtzan: Path) -> None:
    logging.basicConfig(level=logging.INFO)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    for name, source in {
        "keyed": labelled_excerpts(key_table, packages),
        "combos": combos(packages, np.random.default_rng(0), 500),
        "songs": songs(packages, np.random.default_rng(0), 1200),
        "drums": drums_alone(packages, np.random.default_rng(0), 150),
        "tones": plain_tones(np.random.default_rng(0), 60),
    }.items():
        for clip in () if (clips / name).exists() else source:
            clip.save(clips / name)

    genres = {row["id"]: row["genre"] for row in map(json.loads, (gtzan / "manifest.jsonl").read_text().splitlines())}
    labelled = {clip.name: Example.of(clip) for clip in load_clips(clips / "gtzan") if clip.key}
    blues = [_without_mode(labelled.pop(name)) for name in list(labelled) if genres[name] == "blues"]
    mixture, checkpoint = open_mixture(clips), clips / "key.pt"
    base = train(KeyNetwork(), mixture, *_LEARNING, clips / "key-base.pt")

    def finished(left_out: list[str]) -> KeyNetwork:
        kept = [example for name, example in labelled.items() if name not in left_out]
        network = train(base, [*mixture, (0.5, kept), (0.215, blues)], *_FINISHING, checkpoint)
        draw_back(network, base, _FINISHING_SHARE)
        return network

    heard = {}
    for fold in (list(labelled)[first::_FOLDS] for first in range(_FOLDS)):
        network = finished(fold).requires_grad_(False)
        heard |= {name: network(torch.from_numpy(labelled[name].measures).float()[None]) for name in fold}
    scale = _best_scale(torch.cat([pooled(heard[name])[:, :-1] for name in labelled]), list(labelled.values()))
    logging.info("Key logits are scaled by %.2f", scale)
    with (clips / "key-estimates.jsonl").open("w") as file:
        for name, steps in heard.items():
            steps[..., :-2] *= scale
            found = weigh_steps(steps[0].numpy())
            line = {"file": name, "key": found and found.key, "key_confidence": found and found.confidence}
            print(json.dumps(line), file=file)
    _export(finished([]), scale)


def _without_mode(example: Example) -> Example:
    """Nearly every blues clip is labelled minor, so only its tonic is worth learning."""
    return Example(example.measures, np.tile(example.keys.reshape(2, 12).mean(axis=0), 2))


def _best_scale(logits: torch.Tensor, examples: list[Example]) -> float:
    """The factor that makes the odds most honest on clips that were left out."""
    keys = torch.from_numpy(np.stack([example.keys for example in examples]))
    return min(np.arange(0.3, 1.5, 0.05).tolist(), key=lambda scale: functional.cross_entropy(logits * scale, keys))


def _export(network: KeyNetwork, scale: float) -> None:
    network = deepcopy(network).requires_grad_(False)
    for parameter in network.key_head.parameters():
        parameter *= scale
    example, axes = (torch.zeros(1, 64, NOTES, NOTE_MEASURES),), {"frames": {1: "time"}}
    # Folding would store the circle's matrix twelve times over; ONNX Runtime builds it once, on loading.
    options = {"dynamo": False, "do_constant_folding": False}
    torch.onnx.export(network, example, WEIGHTS / "key.onnx", input_names=["frames"], dynamic_axes=axes, **options)


if __name__ == "__main__":
    main()
