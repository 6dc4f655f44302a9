"""A made-up song that never repeats itself, with a voice that can lose a word."""

from functools import cache

import numpy as np

from tests.support.audio import RATE, beat

SECONDS = 24
WORD_SECONDS = 0.3
MUTED_AT = 10.2
"""A word starts here."""


def song(seed=0, *, muted=(), seconds=SECONDS):
    """The words that start at the `muted` times are left out, while the music plays on."""
    voice = _notes(seed + 100, seconds, WORD_SECONDS, 55, harmonics=8).copy()
    for start in muted:
        voice[round(start * RATE) : round((start + WORD_SECONDS) * RATE)] = 0
    return _music(seed, seconds) + 0.1 * voice


def padded(samples, seconds):
    return np.pad(samples, (round(seconds * RATE), 0))


@cache
def _music(seed, seconds):
    return 0.7 * beat(120, seconds, seed, harmony=False) + 0.12 * _notes(seed, seconds, 0.25, 48, harmonics=5)


@cache
def _notes(seed, seconds, note_seconds, lowest_midi, harmonics):
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * RATE)) / RATE
    number, since = np.divmod(time, note_seconds)
    scale = lowest_midi + random.choice(24, 7, replace=False)
    hz = (440 * 2 ** ((random.choice(scale, int(number[-1]) + 1) - 69) / 12))[number.astype(int)]
    phase = (2 * np.pi * hz * since).astype(np.float32)
    envelope = np.sqrt(np.abs(np.sin(np.pi * since / note_seconds))).astype(np.float32)
    return envelope * sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, harmonics + 1))
