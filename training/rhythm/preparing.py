"""Renders and decodes every source into clips, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from training.corpus import Clip, on_every_core
from training.sources import beatless, generator, midi, recordings, trackers

_CLIPS_PER_JOB = 25
_GENERATED = {
    "generated": (generator.tracks, 4000),
    "bands": (midi.accompaniments, 1600),
    "beatless": (beatless.sounds, 150),
    "unheard-generated": (generator.tracks, 300),
    "unheard-bands": (midi.accompaniments, 100),
}
"""The networks never hear the last two, on which their confidence is calibrated."""


def prepare(clips: Path, packages: Path, sets: Path) -> None:
    """A source whose folder exists is not prepared again."""
    sources: list[tuple[str, Iterable[Clip]]] = [
        ("games", recordings.game_music(packages)),
        ("raw-modules", trackers.modules(packages)),
        ("raw-midi", midi.game_songs(packages, np.random.default_rng(3))),
        *((name, recordings.labelled_set(sets / name)) for name in ("gtzan", "spcup", "vocals")),
    ]
    for seed, (name, (make, count)) in enumerate(_GENERATED.items()):
        sources += [(name, _generated(make, packages, seed, job)) for job in range(count // _CLIPS_PER_JOB)]
    on_every_core([partial(_save, source, clips / name) for name, source in sources if not (clips / name).exists()])


def _generated(
    make: Callable[[Path, Generator, int], Iterator[Clip]], packages: Path, seed: int, job: int
) -> Iterator[Clip]:
    for clip in make(packages, np.random.default_rng([seed, job]), _CLIPS_PER_JOB):
        yield replace(clip, name=f"{job:03}-{clip.name}")


def _save(source: Iterable[Clip], folder: Path) -> None:
    for clip in source:
        clip.save(folder)
