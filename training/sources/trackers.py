"""Tracker modules, whose rows give their timing exactly."""

import ctypes
import ctypes.util
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from training.corpus import RATE, Clip, extract
from training.sources.recordings import clip_name, find

_MAX_SECONDS = 150
_STEP_SAMPLES = 110
_SLOWEST_BPM = 88


def modules(packages: Path) -> Iterator[Clip]:
    """Those whose patterns hold whole bars of four beats, at a steady tempo."""
    for path in find(packages, ".xm", ".it", ".s3m", ".mod"):
        sound, row_seconds, rows = _play(path.read_bytes())
        if len(rows) < 128:
            continue
        seconds_per_row = np.median(row_seconds[4:] - row_seconds[:-4]) / 4
        rows_per_beat = 2 ** int(np.log2(60 / _SLOWEST_BPM / seconds_per_row))
        pattern_lengths = rows[:-1][np.diff(rows) != 1] + 1
        on_beat = rows % rows_per_beat == 0
        beats, places = row_seconds[on_beat], rows[on_beat] // rows_per_beat % 4 + 1
        steady = np.mean(np.abs(np.diff(beats) / (seconds_per_row * rows_per_beat) - 1) < 0.05) > 0.9
        if (
            steady
            and len(pattern_lengths)
            and np.mean(pattern_lengths % 32 == 0) > 0.8
            and np.median(pattern_lengths) % 3
        ):
            yield Clip(clip_name(packages, path), extract(sound), beats, places)


def _play(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sound, then each row's start in seconds and its number within its pattern."""
    openmpt = ctypes.CDLL(ctypes.util.find_library("openmpt"))
    openmpt.openmpt_module_create_from_memory.restype = ctypes.c_void_p
    module = ctypes.c_void_p(openmpt.openmpt_module_create_from_memory(data, ctypes.c_size_t(len(data)), *[None] * 3))
    sound, rows = np.zeros(_MAX_SECONDS * RATE, np.float32), []
    address = sound.ctypes.data
    for start in range(0, len(sound) - _STEP_SAMPLES, _STEP_SAMPLES) if module else ():
        target = ctypes.c_void_p(address + sound.itemsize * start)
        if not openmpt.openmpt_module_read_float_mono(module, RATE, ctypes.c_size_t(_STEP_SAMPLES), target):
            break
        rows.append(openmpt.openmpt_module_get_current_row(module))
    openmpt.openmpt_module_destroy(module)
    changes = np.flatnonzero(np.diff(rows, prepend=-1))
    return sound[: len(rows) * _STEP_SAMPLES], (changes + 0.5) * _STEP_SAMPLES / RATE, np.array(rows)[changes]
