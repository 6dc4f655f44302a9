"""Random drum sounds and pitched instruments for generated tracks."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator

from training.corpus import RATE
from training.sources import studio
from training.sources.harmony import pick
from training.sources.recordings import find
from training.sources.soundfont import SoundFont

Instrument = Callable[[int, float], np.ndarray]
"""From a MIDI note and a length in seconds to its sound."""

_DRUM_NAMES = {
    "kick": "kick|bassdrum|^bd|_bd",
    "snare": "snare|^sn|clap|rim",
    "hat": "closed|hat_cl|^hh|shaker|maraca|pedal",
    "open_hat": "open|hat_op|ride|tambo",
    "crash": "crash|china|splash|explode",
    "percussion": "tom|conga|bongo|djembe|cowbell|clav|wood|zap|stick|agogo|cajon|^beats_|fx|scratch|hit",
}
_PROGRAMS = {
    "bass": range(32, 40),
    "chords": (*range(8), *range(16, 32), *range(48, 56), 61, 62, 63, *range(88, 96)),
    "lead": (*range(16), *range(24, 31), 40, 45, 46, 52, 53, 54, *range(56, 88), *range(104, 109)),
}
_BAND_PROGRAMS = {
    "bass": (32, 33, 33, 34, 34, 35, 36, 38),
    "chords": (0, 0, 0, 1, 4, 5, 16, 18, 24, 25, 25, 26, 27, 27, 28, 29, 29, 30, 30, 30, 48, 49, 52, 61),
    "lead": (0, 0, 9, 25, 27, 29, 30, 40, 48, 56, 65, 73, 80, 81),
}


@cache
def _drum_files(packages: Path, role: str) -> tuple[list[Path], np.ndarray]:
    """With odds that keep a kit of many velocity layers from crowding out the rest."""
    folders = ("hydrogen-drumkits", "hydrogen-data", "lmms-common/usr/share/lmms/samples/drums")
    paths = [path for folder in folders for path in find(packages / folder, ".wav", ".flac", ".aiff", ".ogg")]
    paths = [path for path in paths if re.search(_DRUM_NAMES[role], path.stem.lower()) and _is_readable(path)]
    odds = np.array([sum(other.parent == path.parent for other in paths) ** -0.6 for path in paths])
    return paths, odds / odds.sum()


def _is_readable(path: Path) -> bool:
    try:
        return soundfile.info(path).duration > 0.02
    except soundfile.LibsndfileError:  # LMMS keeps a few samples as Vorbis inside WAV
        return False


def drum(rng: Generator, packages: Path, role: str, *, recorded: bool = False) -> np.ndarray:
    if rng.random() < (0.5 if role == "kick" else 0.25) and not recorded:
        sound = _synthesised_drum(rng, role)
    else:
        paths, odds = _drum_files(packages, role)
        sound = studio.repitched(studio.sample(paths[rng.choice(len(paths), p=odds)]), 2 ** rng.normal(0, 0.2))
    sound = np.tanh(sound[: RATE * 3 if role == "crash" else int(RATE * 0.7)] * pick(rng, 1, 1, 2, 4, 10))
    return (sound * np.linspace(1, 0, len(sound)) ** rng.uniform(0.2, 2) / np.abs(sound).max()).astype(np.float32)


def _synthesised_drum(rng: Generator, role: str) -> np.ndarray:
    decay = {"kick": 0.12, "snare": 0.06, "hat": 0.018, "open_hat": 0.09, "crash": 0.6, "percussion": 0.05}[role]
    decay *= 2 ** rng.uniform(-1, 1)
    time = np.arange(int(5 * decay * RATE)) / RATE
    noise = rng.standard_normal(len(time))
    pitch_hz = {"kick": rng.uniform(40, 65), "snare": rng.uniform(150, 260)}.get(role, rng.uniform(100, 1200))
    sweep = 1 + rng.uniform(1, 8 if role == "kick" else 2) * np.exp(-time / rng.uniform(0.005, 0.03))
    tone = np.sin(2 * np.pi * np.cumsum(pitch_hz * sweep) / RATE)
    match role:
        case "kick" | "percussion":
            sound = tone + noise * np.exp(-time / 0.004) * rng.uniform(0, 0.5)
        case "snare":
            sound = (
                tone * rng.random() * np.exp(-time / 0.04) + studio.filtered(noise, "high", rng.uniform(300, 2000)) / 2
            )
        case _:
            sound = studio.filtered(noise, "high", rng.uniform(2500, 8000)) / 3
    return sound * np.exp(-time / decay)


def instrument(rng: Generator, font: SoundFont, role: str, seconds_per_beat: float, wobbles: bool) -> Instrument:
    if rng.random() < 0.4 and not wobbles:
        play = _sampled(font, pick(rng, *_PROGRAMS[role]))
    else:
        wobble_hz = pick(rng, 1, 2, 2, 3, 4) / seconds_per_beat if wobbles else 0
        play = _synthesiser(rng, role, wobble_hz)
    return cache(play)


def band_instrument(rng: Generator, font: SoundFont, role: str) -> Instrument:
    return cache(_sampled(font, pick(rng, *_BAND_PROGRAMS[role])))


def singer(rng: Generator) -> Instrument:
    """Each note is another syllable: perhaps a consonant, then a vowel that scoops up to its pitch."""
    harmonics, vibrato, size = np.arange(1, 129), pick(rng, 0.005, 0.015, 0.03), rng.uniform(0.9, 1.25)

    def play(note: int, seconds: float) -> np.ndarray:
        hz, time = 440 * 2 ** ((note - 69) / 12), np.arange(int((seconds + 0.04) * RATE)) / RATE
        bend = rng.normal(-0.04, 0.05) * np.exp(-time / 0.05) + vibrato * np.sin(35 * time) * np.minimum(3 * time, 1)
        formants = size * rng.uniform((280, 850, 2400, 3300), (800, 2300, 3000, 4200))
        gains = np.array([1, 0.6, 0.35, 0.2]) / (1 + ((harmonics[:, None] * hz - formants) / 130) ** 2)
        table = np.fft.irfft(np.r_[0, (gains.sum(axis=1) + 0.4 / harmonics**2) * (harmonics * hz < RATE / 2)], 1024)
        vowel = table[(1024 * hz / RATE * np.cumsum(1 + bend)).astype(int) & 1023] * (0.2 / table.std())
        vowel *= np.minimum(time / rng.uniform(0.01, 0.08), 1) * np.minimum((time[-1] - time) / 0.05, 1)
        hiss = np.diff(rng.standard_normal(len(time) + 1)) * np.exp(-time / rng.uniform(0.005, 0.04))
        return (vowel * rng.uniform(0.6, 1.2) + hiss * pick(rng, 0, 0.03, 0.1)).astype(np.float32)

    return play


def _sampled(font: SoundFont, program: int) -> Instrument:
    def play(note: int, seconds: float) -> np.ndarray:
        events = [(0, "program_change", 0, program, 0), (0, "noteon", 0, note, 100), (seconds, "noteon", 0, note, 0)]
        sound = font.play(events, seconds + 0.15)
        sound[-1000:] *= np.linspace(1, 0, 1000)
        return sound * np.float32(0.5 / (np.abs(sound).max() + 1e-4))

    return play


def _synthesiser(rng: Generator, role: str, wobble_hz: float) -> Instrument:
    """Detuned wavetable oscillators that fade from a bright table to a dark one, as a closing filter would."""
    harmonics = np.arange(1, 257)
    spectrum = pick(rng, 1, 1, harmonics % 2, np.sin(harmonics * rng.uniform(0.3, 1)), rng.random(256) ** 3)
    spectrum = spectrum / harmonics ** pick(rng, 0.7, 1, 1, 1.5, 2.5)
    detunes = 1 + rng.normal(0, rng.uniform(0.001, 0.008), pick(rng, 1, 1, 2, 3))
    bright_hz, dark_hz = (
        2 ** rng.uniform(8.5 if role == "bass" and not wobble_hz else 10.5, 13.3),
        2 ** rng.uniform(7, 10),
    )
    attack = pick(rng, 0.002, 0.005, 0.03, 0.3) if role == "chords" else pick(rng, 0.002, 0.002, 0.005, 0.02)
    closing, decay, release = 2 ** rng.uniform(-4.5, 2), 2 ** rng.uniform(-3, 3), 2 ** rng.uniform(-7, -3)
    drive, vibrato, dive = pick(rng, 1, 1, 2, 6), pick(rng, 0, 0, 0.1, 0.4), pick(rng, 0, 0, 0, 0, 2, -2)

    def play(note: int, seconds: float) -> np.ndarray:
        hz = 440 * 2 ** ((note - 69) / 12)
        time = np.arange(int((seconds + release) * RATE), dtype=np.float32) / np.float32(RATE)
        cycles = hz * time + np.float32(hz / 500 * vibrato) * np.sin(35 * time) + np.float32(dive) * np.exp(-20 * time)
        positions = [(cycles * np.float32(1024 * d) + rng.integers(1024)).astype(np.int32) & 1023 for d in detunes]
        voices = []
        for cutoff_hz in (bright_hz, dark_hz):
            partials = spectrum / (1 + (harmonics * hz / max(cutoff_hz, hz)) ** 3) * (harmonics * hz < RATE / 2)
            table = (np.fft.irfft(np.r_[0, partials * 1j], 1024) * 200 / len(detunes) ** 0.5).astype(np.float32)
            voices.append(sum(table[position] for position in positions))
        brightness = np.abs(np.sin(np.pi * wobble_hz * time)) if wobble_hz else np.exp(-time / closing)
        envelope = np.minimum(time / attack, 1) * np.exp(-time / decay) * np.minimum((time[-1] - time) / release, 1)
        return np.tanh(drive * (voices[1] + brightness * (voices[0] - voices[1]))) * envelope / drive**0.5

    return play
