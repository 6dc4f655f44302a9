"""Rebuilds `confidence.npz`, and writes cross-validated estimates for the labelled sets. See training/README.md."""

import json
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from slipmat_analysis.neural import network
from slipmat_analysis.neural.rhythm import confidence
from slipmat_analysis.neural.rhythm.pulse import hear_pulse, levelled
from slipmat_analysis.neural.rhythm.reading import Reading, read_beats
from training.corpus import Clip, load_clip
from training.logistic import Case, fit_logistic
from training.rhythm.mixture import folds

_SHIPPED = network.WEIGHTS
_RECORDED_WEIGHT = 2.0
"""Recordings are fewer than generated clips, and more like what users have."""
_RIDGE = 1.0


@click.command()
@click.argument("clips", type=click.Path(exists=True, path_type=Path))
def main(clips: Path) -> None:
    """Fits them on the clips in CLIPS that `training.rhythm` kept from the networks."""
    cases: dict[str, list[Case]] = {"octave": [], "pulse": [], "grid": []}
    with (clips / "rhythm-estimates.jsonl").open("w") as file:
        for clip, reading, weight in _unheard(clips):
            octave = _octave(clip, reading)
            cases["pulse"].append(_either_or(confidence.pulse_signs(reading), octave is not None, weight))
            if octave is not None:
                cases["octave"].append((confidence.octave_signs(reading), octave, weight))
            if octave == 0 and clip.places.any():
                cases["grid"].append(
                    _either_or(confidence.grid_signs(reading), _is_ready(clip, reading, weight), weight)
                )
            line = {"file": clip.name, "bpm": reading.bpm, "beats": reading.beats.tolist()}
            print(json.dumps(line | {"downbeats": _downbeats(reading).tolist()}), file=file)
    np.savez(_SHIPPED / "confidence.npz", **{name: _fit(name, each) for name, each in cases.items()})


def _unheard(clips: Path) -> Iterator[tuple[Clip, Reading, float]]:
    """Each clip as networks that never trained on it read it."""
    groups = [(clips / f"fold-{number}", fold, _RECORDED_WEIGHT) for number, fold in enumerate(folds(clips))]
    for network.WEIGHTS, paths, weight in [*groups, (_SHIPPED, sorted(clips.glob("unheard-*/*.npz")), 1.0)]:
        for clip in map(load_clip, paths):
            mel = levelled(clip.features.mel)
            if reading := read_beats(clip.features, mel, hear_pulse(mel)):
                yield clip, reading, weight


def _octave(clip: Clip, reading: Reading) -> int | None:
    """Which of the `OCTAVES` the labels count at. None if the tempo is wrong at all of them."""
    errors = np.abs(reading.bpm * np.array(confidence.OCTAVES) * np.median(np.diff(clip.beats)) / 60 - 1)
    return int(errors.argmin()) if errors.min() < 0.04 else None


def _is_ready(clip: Clip, reading: Reading, weight: float) -> bool:
    """People's taps are judged at 70 ms, and exact labels at 25."""
    window = 0.07 if weight == _RECORDED_WEIGHT else 0.025
    beats_fit = _f_measure(clip.beats, reading.beats, window) >= 0.95
    return beats_fit and _f_measure(clip.beats[clip.places == 1], _downbeats(reading), 0.07) >= 0.9


def _downbeats(reading: Reading) -> np.ndarray:
    return reading.beats[reading.bars.places == 1]


def _f_measure(labels: np.ndarray, found: np.ndarray, window: float) -> float:
    labels = labels[labels >= 5]
    found = found[(found > labels[0] - window) & (found < labels[-1] + window)]
    return 2 * (np.abs(labels[:, None] - found) <= window).any(axis=1).sum() / (len(labels) + len(found))


def _either_or(signs: np.ndarray, is_right: bool, weight: float) -> Case:
    return np.stack([0 * signs, signs]), int(is_right), weight


def _fit(name: str, cases: list[Case]) -> np.ndarray:
    fitted, outcomes = fit_logistic(cases, _RIDGE), [outcome for _, outcome, _ in cases]
    click.echo(f"{name}: outcomes {np.bincount(outcomes)}, weights {fitted.round(2)}")
    return fitted


if __name__ == "__main__":
    main()
