"""Effects that make a dry rendering sound recorded, and the voices that are laid over it."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from training.corpus import RATE
from training.sources.recordings import find


@cache
def sample(path: Path, max_seconds: float = 3) -> np.ndarray:
    """A sound at full scale that starts on its attack."""
    frames, rate = soundfile.read(path, dtype="float32", always_2d=True)
    mono = soxr.resample(frames[: int(max_seconds * rate)].mean(axis=1), rate, RATE)
    mono /= np.abs(mono).max() + 1e-9
    return mono[max(np.argmax(np.abs(mono) > 0.1) - 10, 0) :]


@cache
def speech_files(packages: Path) -> list[Path]:
    paths = find(packages / "fillets-ng-data-nl", ".ogg") + find(packages / "ktuberling-data", ".ogg", ".wav")
    return [path for path in paths if soundfile.info(path).duration > 0.3]


def voice(rng: Generator, packages: Path) -> np.ndarray:
    paths = speech_files(packages)
    return sample(paths[rng.integers(len(paths))], 6)


def repitched(sound: np.ndarray, ratio: float) -> np.ndarray:
    return np.interp(np.arange(0, len(sound), ratio), np.arange(len(sound)), sound).astype(np.float32)


def filtered(sound: np.ndarray, kind: str, cutoff_hz: float | tuple[float, float]) -> np.ndarray:
    return signal.sosfilt(signal.butter(2, cutoff_hz, kind, fs=RATE, output="sos"), sound).astype(np.float32)


def add(mix: np.ndarray, sound: np.ndarray, seconds: float, gain: float = 1.0) -> None:
    start = round(seconds * RATE)
    if 0 <= start < len(mix):
        mix[start : start + len(sound)] += np.float32(gain) * sound[: len(mix) - start]


def rms(sound: np.ndarray) -> float:
    return float(np.sqrt(sound @ sound / len(sound))) + 1e-9


def reverberated(rng: Generator, dry: np.ndarray, wetness: float) -> np.ndarray:
    length = int(rng.uniform(0.3, 2.2) * RATE)
    response = rng.standard_normal(length) * np.exp(-6 * np.arange(length) / length)
    response[: rng.integers(100, 700)] = 0
    response = filtered(response, "bandpass", (rng.uniform(60, 300), rng.uniform(2000, 9000)))
    return dry + signal.oaconvolve(dry, response * np.float32(wetness / np.linalg.norm(response)))[: len(dry)]


def mastered(rng: Generator, mix: np.ndarray) -> np.ndarray:
    """Compressed and soft-clipped by random amounts."""
    block = 64
    blocks = mix[: len(mix) // block * block].reshape(-1, block) / np.float32(rms(mix))
    level = np.sqrt(ndimage.uniform_filter1d((blocks**2).mean(axis=1), rng.integers(10, 150)).clip(0.2))
    gain = (level ** -rng.uniform(0, 0.7) * rng.uniform(0.1, 0.7)).astype(np.float32)
    return np.tanh(blocks * gain[:, None]).ravel() * np.float32(0.8)
