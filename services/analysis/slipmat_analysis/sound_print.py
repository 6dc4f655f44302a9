"""Takes a track's sound print from the features that the native stage has computed anyway."""

import hashlib
import zlib
from collections.abc import Iterator
from functools import cache, reduce

import numpy as np

from slipmat_analysis.features import ATTACK_FPS, DB_PER_LEVEL, MEL_BANDS, MEL_FPS, Features, Floats, Levels
from slipmat_shared.contracts.sounds import (
    LANDMARKS,
    PRINT_ATTACK_FPS,
    PRINT_ATTACK_STEP_DB,
    PRINT_BANDS,
    PRINT_FPS,
    PRINT_STEP_DB,
    SoundPrint,
)

_FRAMES_AT_ONCE = 256
_SUMS_AT_ONCE = 16_384
_NOTE_FRAME_STEP = 2
_HASH_BITS = 32
_HASHED_BANDS = 13  # the highest ones are the first that an encoder spoils
_BLUR_FRAMES = 8
_HASHED_MOMENTS = 6
_HASHED_RANGE_DB = 45
_LEAST_MARGIN = 0.3

assert MEL_FPS == 2 * PRINT_FPS
assert ATTACK_FPS == PRINT_ATTACK_FPS


def take_print(features: Features) -> SoundPrint:
    power = _band_power(features.mel)
    pitch = features.pitch[::_NOTE_FRAME_STEP]
    note_power = np.sum([part.sum(axis=0) for part in _power_in_parts(pitch)], axis=0) / len(pitch)
    return SoundPrint(
        landmarks=_landmarks(power).astype("<u4").tobytes(),
        notes=_rounded(_decibels(note_power) / PRINT_STEP_DB).tobytes(),
        bands=_packed(_rounded(_decibels(power) / PRINT_STEP_DB)),
        attack=_packed(features.attack // round(PRINT_ATTACK_STEP_DB / DB_PER_LEVEL)),
    )


def _band_power(mel: Levels) -> Floats:
    """Shaped (bands, frames). Averaging power, and not decibels, makes it hardly matter where the frames fall."""
    grouping = np.repeat(np.eye(PRINT_BANDS, dtype=np.float32), MEL_BANDS // PRINT_BANDS, axis=1)
    grouping /= grouping[0].sum()
    power = np.hstack([grouping @ part.T for part in _power_in_parts(mel)])
    power = np.pad(power, ((0, 0), (1, 1)), "edge")
    smooth: Floats = (power[:, :-2:2] + 2 * power[:, 1:-1:2] + power[:, 2::2]) / 4
    return smooth


def _landmarks(power: Floats) -> np.ndarray:
    """A frame's hash is the signs of fixed sums over how the bands move against each other in the next two seconds.

    Gain and tone controls cancel out. The hashes whose weakest sum is furthest from zero are kept, since those are
    the ones that survive another encoding, and both copies then choose much the same.
    """
    blurred = power[:_HASHED_BANDS]
    frames = blurred.shape[1] - _BLUR_FRAMES * (_HASHED_MOMENTS + 1)
    if frames < 1:
        return np.zeros(0, np.uint32)
    for step in (1, 2, _BLUR_FRAMES // 2):
        blurred = blurred[:, step:] + blurred[:, :-step]
    floor = blurred.max() * np.float32(10 ** (-_HASHED_RANGE_DB / 10))
    levels = _decibels(blurred + floor)
    moves = np.diff(levels[:, _BLUR_FRAMES:] - levels[:, :-_BLUR_FRAMES], axis=0)
    sums = np.zeros((_HASH_BITS, frames), np.float32)
    del levels
    for start in range(0, frames, _SUMS_AT_ONCE):
        part = sums[:, start : start + _SUMS_AT_ONCE]
        for moment, signs in enumerate(_signs()):
            part += signs @ moves[:, start + moment * _BLUR_FRAMES :][:, : part.shape[1]]
    # Every track comes out of silence in much the same way, so that would tell none apart.
    heard = blurred.max(axis=0) > floor
    margins = reduce(np.minimum, map(np.abs, sums)) * (heard[:frames] & heard[-frames:])
    surest = np.argsort(-margins)[: min(20 * LANDMARKS, np.count_nonzero(margins > _LEAST_MARGIN))]
    hashes = np.packbits(sums[:, surest].T > 0, axis=1).copy().view("<u4").ravel()
    _, first_places = np.unique(hashes, return_index=True)
    return np.sort(hashes[np.sort(first_places)[:LANDMARKS]])


@cache
def _signs() -> Floats:
    """Arbitrary, but the same for ever, which a random generator's numbers need not be."""
    shape = (_HASHED_MOMENTS, _HASH_BITS, _HASHED_BANDS - 1)
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"landmarks").digest(int(np.prod(shape)) // 8), np.uint8))
    return bits.reshape(shape).astype(np.float32) * 2 - 1


def _power_in_parts(levels: Levels) -> Iterator[Floats]:
    """A part stays in the processor's cache, and a long mix is never held whole."""
    for start in range(0, len(levels), _FRAMES_AT_ONCE):
        yield _powers().take(levels[start : start + _FRAMES_AT_ONCE], mode="wrap")


@cache
def _powers() -> Floats:
    return (10 ** (np.arange(256) * DB_PER_LEVEL / 10)).astype(np.float32)


def _decibels(power: Floats) -> Floats:
    decibels: Floats = np.log(power) * np.float32(10 / np.log(10))
    return decibels


def _rounded(values: Floats) -> Levels:
    return (values + np.float32(0.5)).astype(np.uint8)


def _packed(levels: Levels) -> bytes:
    """Levels have no repeats worth looking for, and not looking is several times quicker."""
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return packer.compress(levels.tobytes()) + packer.flush()
