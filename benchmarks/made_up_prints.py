"""Sound prints for a made-up library. Each copy and each Clean edit has the real print of one made-up song."""

import tempfile
import zlib
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from slipmat_analysis.native.measure import measure
from slipmat_analysis.sound_print import take_print
from slipmat_shared.contracts.sounds import LANDMARKS, PRINT_BANDS, SoundPrint
from tests.duplicates.songs import MUTED_AT, padded, song
from tests.support.audio import write_audio

RELATED = ("song", "copy", "song", "copy", "song", "clean")
SHARED_LANDMARKS = 16
HASH_VALUES = 1 << 26
"""Real hashes are not evenly spread, so these are drawn from fewer, and unrelated tracks share some."""


def made_up_prints(seconds: int, among: int) -> Iterator[SoundPrint]:
    """One for each track in turn. `among` so many, two are copies and one is a Clean edit, each of the track before."""
    prints, chance, earlier = _prints_of_song(seconds), np.random.default_rng(0), np.zeros(0)
    for kind in cycle((*RELATED, *["alone"] * (among - len(RELATED)))):
        landmarks = chance.integers(HASH_VALUES, size=LANDMARKS).astype("<u4")
        if kind in ("copy", "clean"):
            landmarks[:SHARED_LANDMARKS] = earlier[:SHARED_LANDMARKS]
        earlier = landmarks
        yield replace(prints[kind], landmarks=landmarks.tobytes())


def _prints_of_song(seconds: int) -> dict[str, SoundPrint]:
    whole, clean = song(seconds=seconds), song(seconds=seconds, muted=[MUTED_AT])
    with tempfile.TemporaryDirectory() as folder:
        sounds = {"song": whole, "copy": padded(whole / 2, 1.234), "clean": clean}
        prints = {
            kind: take_print(measure(write_audio(Path(folder, "a.wav"), audio))[1]) for kind, audio in sounds.items()
        }
    # No other track is compared, unless by chance, so theirs can be small and spare the disk.
    return prints | {"alone": replace(prints["song"], bands=zlib.compress(bytes(PRINT_BANDS)), attack=b"")}
