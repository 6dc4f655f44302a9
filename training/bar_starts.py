"""Rebuilds `bar_starts.npz`, and says how often it alone finds beat one. See training/README.md."""

from pathlib import Path

import click
import numpy as np

from slipmat_analysis.neural.network import WEIGHTS
from slipmat_analysis.neural.rhythm.bar_starts import bar_start_signs
from slipmat_analysis.neural.rhythm.beat_sounds import BeatSounds
from slipmat_analysis.neural.rhythm.pulse import levelled
from training.corpus import Clip, load_clips
from training.logistic import fit_logistic
from training.rhythm.mixture import GTZAN, folds

_RIDGE = 3.0


@click.command()
@click.argument("clips", type=click.Path(exists=True, path_type=Path))
def main(clips: Path) -> None:
    """Fits it on the clips of CLIPS/gtzan that are in 4/4: once without each fold, then with them all."""
    signs = {clip.name: _signs_by_place(clip) for clip in load_clips(clips / GTZAN.name) if clip.places.max() == 4}
    found = []
    for number, fold in enumerate(folds(clips)):
        left_out = {path.stem for path in fold} & signs.keys()
        weights = _fit([rows for name, rows in signs.items() if name not in left_out], clips / f"fold-{number}")
        found += [(signs[name] @ weights).argmax() == 0 for name in left_out]
    _fit(list(signs.values()), WEIGHTS)
    click.echo(f"Given the beats, it finds beat one in {sum(found)} of {len(found)} clips that it did not train on.")


def _signs_by_place(clip: Clip) -> np.ndarray:
    """The mean signs of the first beats of the bars, of the second beats, and so on."""
    sounds = BeatSounds.of(levelled(clip.features.mel), clip.features.pitch, clip.beats - GTZAN.lag_seconds)
    signs, places = bar_start_signs(sounds)[1:-1], clip.places[1:-1]
    return np.stack([signs[places == place].mean(axis=0) for place in (1, 2, 3, 4)])


def _fit(examples: list[np.ndarray], folder: Path) -> np.ndarray:
    weights = fit_logistic([(signs, 0, 1.0) for signs in examples], _RIDGE)
    folder.mkdir(exist_ok=True)
    np.savez(folder / "bar_starts.npz", weights=weights)
    return weights


if __name__ == "__main__":
    main()
