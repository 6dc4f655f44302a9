"""Voices with no backing: recorded speech as it is, and the same speech made to sing by a vocoder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.fft
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import ndimage

from training.corpus import RATE, Clip, extract
from training.sources import studio
from training.sources.harmony import Scale, contour, pick
from training.sources.recordings import find

_SPEECH_FOLDERS = (
    "fillets-ng-data-nl",
    "ktuberling-data",
    "hedgewars-data/usr/share/games/hedgewars/Data/Sounds/voices",
)
_SECONDS = 10
_WINDOW, _HOP = 512, 128
_TAPER = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
_HZ = np.fft.rfftfreq(_WINDOW, 1 / RATE)


def voices(packages: Path, rng: Generator, count: int) -> Iterator[Clip]:
    """Each clip is voiced throughout."""
    speakers = [
        [path for path in find(packages / folder, ".ogg", ".wav") if soundfile.info(path).duration > 0.3]
        for folder in _SPEECH_FOLDERS
    ]
    for number in range(count):
        paths = pick(rng, speakers[0], *speakers)
        first, speech = rng.integers(len(paths)), np.zeros(0, np.float32)
        for path in paths[first:] + paths[:first]:
            if len(speech) > _SECONDS * RATE:
                break
            speech = np.append(speech, _without_pauses(studio.sample(path, 6)))
        speech = studio.repitched(speech[: _SECONDS * RATE], 2 ** rng.normal(0.03, 0.09))
        kind = pick(rng, "spoken", "sung", "sung", "sung")
        voice = studio.filtered(speech if kind == "spoken" else _sung(rng, speech), "high", rng.uniform(70, 200))
        voice = studio.reverberated(rng, studio.mastered(rng, voice), pick(rng, 0.05, 0.15, 0.3, 0.6))
        yield Clip(f"{number:04}_{kind}", extract(voice))


def _without_pauses(speech: np.ndarray) -> np.ndarray:
    return speech[ndimage.maximum_filter1d(np.abs(speech), RATE // 12) > 0.05]


def _spectra(sound: np.ndarray) -> np.ndarray:
    return scipy.fft.rfft(sliding_window_view(sound.astype(np.float32), _WINDOW)[::_HOP] * _TAPER)


def _sung(rng: Generator, speech: np.ndarray) -> np.ndarray:
    """Holds the vowels, and puts the speech's formants on a new voice that follows a tune."""
    magnitudes = np.abs(_spectra(speech)) + 1e-4
    envelopes = ndimage.gaussian_filter1d(np.log(ndimage.maximum_filter1d(magnitudes, 5, axis=1)), 1.5, axis=1)
    low, high = (np.square(magnitudes[:, band]).sum(axis=1) for band in (_HZ < 1500, _HZ > 3000))
    voiced = ndimage.gaussian_filter1d((low > 2 * high).astype(float), 1.5)
    strength = ndimage.gaussian_filter1d(np.log(low), 3)
    vowel = voiced * (strength > ndimage.maximum_filter1d(strength, 35) - 1)
    syllable = np.cumsum(np.diff(vowel > 0.5, prepend=False) & (vowel > 0.5))
    holds = np.exp(rng.normal(rng.uniform(-0.3, 1.5), 0.8, syllable[-1] + 1))
    clock = np.cumsum(1 + vowel * holds[syllable])
    source = np.interp(np.arange(min(clock[-1], _SECONDS * RATE / _HOP)), clock, np.arange(len(clock))).astype(int)

    hz = np.repeat(_tune(rng, syllable[source]), _HOP)
    phase = np.cumsum(np.pad(hz, (_WINDOW // 2, _WINDOW // 2 - _HOP), "edge")) / RATE
    harmonics = int(0.47 * RATE / np.percentile(hz, 90))
    pulses = np.sin((2 * harmonics + 1) * np.pi * phase) / np.sin(np.pi * phase + 1e-12) - 1
    breath = np.maximum(1 - voiced[source, None], np.minimum(rng.uniform(0.03, 0.2) * (1 + (_HZ / 2500) ** 2), 1))
    excitation = _spectra(pulses / pulses.std()) * (1 - breath) + _spectra(rng.standard_normal(len(phase))) * breath
    frames = scipy.fft.irfft(excitation * np.exp(ndimage.gaussian_filter1d(envelopes[source], 1, axis=0))) * _TAPER
    overlaps = _WINDOW // _HOP
    parts = frames.reshape(len(frames), overlaps, _HOP)
    return sum(np.pad(parts[:, k], ((k, overlaps - k), (0, 0))) for k in range(overlaps)).ravel()


def _tune(rng: Generator, syllables: np.ndarray) -> np.ndarray:
    """In Hz for each frame, with the scoops, glides, drift and vibrato that tell a singer from an instrument."""
    scale, frames = Scale.random(rng, 0.5), len(syllables)
    notes = syllables + np.cumsum(rng.random(frames) < 0.006)
    tune = np.array([scale.semitones(degree) for degree in contour(rng, notes[-1] + 1)], float)
    tune += rng.uniform(50, 72) - tune.mean()
    age = np.arange(frames) - np.maximum.accumulate(np.arange(frames) * (np.diff(notes, prepend=-1) > 0))
    scoops = rng.normal(-0.6, 0.8, len(tune))[notes] * np.exp(-age / rng.uniform(8, 20))
    drift = ndimage.gaussian_filter1d(rng.standard_normal(frames), 7) * rng.uniform(0.3, 1.5)
    vibrato = np.sin(2 * np.pi * rng.uniform(4.5, 6.8) * np.arange(frames) * _HOP / RATE) * np.clip(
        age / 60 - 0.3, 0, 1
    )
    midi = (
        ndimage.gaussian_filter1d(tune[notes] + scoops, rng.uniform(2, 7))
        + drift
        + vibrato * pick(rng, 0, 0.2, 0.4, 0.8)
    )
    return 440 * 2 ** ((midi + rng.normal(0, 0.05, frames) - 69) / 12)
