"""A small band improvising over the stock phrases of jazz, blues and popular song, whose harmony leaves the scale."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from training.corpus import Clip, extract
from training.sources import studio
from training.sources.harmony import Scale, pick, rhythm
from training.sources.soundfont import DRUM_CHANNEL, Event, installed_fonts

_SECONDS = 25
_QUALITIES = {  # chord tones, with the colours last, and the scale that goes with them
    "": ((0, 4, 7, 11, 2), (0, 2, 4, 5, 7, 9, 11)),
    "6": ((0, 4, 7, 9, 2), (0, 2, 4, 6, 7, 9, 11)),
    "7": ((0, 4, 7, 10, 2), (0, 2, 4, 5, 7, 9, 10)),
    "alt": ((0, 4, 7, 10, 1), (0, 1, 3, 4, 7, 8, 10)),
    "m": ((0, 3, 7, 10, 2), (0, 2, 3, 5, 7, 9, 10)),
    "m6": ((0, 3, 7, 9, 2), (0, 2, 3, 5, 7, 8, 11)),
    "ph": ((0, 3, 7, 10, 5), (0, 2, 3, 5, 7, 8, 10)),
    "half": ((0, 3, 6, 10, 5), (0, 1, 3, 5, 6, 8, 10)),
    "dim": ((0, 3, 6, 9, 0), (0, 2, 3, 5, 6, 8, 9)),
}
_DEGREES = {"I": 0, "II": 2, "III": 4, "IV": 5, "V": 7, "VI": 9, "VII": 11}
_PHRASES = {  # by whether the key is minor; each chord takes an equal share of its phrase
    False: (
        "I VIph IIm V7", "I VIalt IIm V7", "IIm V7 I I6", "IIm V7 I VIalt", "IIIph VIalt IIm V7", "I I7 IV6 IVm6",
        "I #Idim IIm V7", "I6 III7 VI7 VI7 II7 V7 I6 I6", "I I II7 II7 IIm V7 I V7", "IV6 #IVdim I VI7 II7 V7 I6 I6",
        "I I VIIhalf IIIalt VIph II7 Vm I7", "IV6 bVII7 I I", "IIIph bIIIdim IIm bII7", "I IV7 IIIph VIalt",
        "Vm I7 IV IV6 VIph II7 IIm V7", "I6 I6 IV6 I6", "I6 IV6 V7 I6", "I6 I6 V7 V7", "IIm V7 IIm V7",
        "I7 IV7 I7 I7 IV7 IV7 I7 VI7 IIm V7 I7 V7", "I7 I7 I7 I7 IV7 IV7 I7 I7 V7 IV7 I7 I7", "IIhalf Valt I I6",
    ),
    True: (
        "Im6 VIhalf IIhalf Valt", "IIhalf Valt Im Im6", "Im Im IVm IVm", "Iph bVII7 bVI6 Valt", "Im IV7 Im IV7",
        "IVm bVII7 bIII bVI6 IIhalf Valt Iph Iph", "Im Ialt IVm IVm bVI7 Valt Im Valt", "Iph Iph bVI7 Valt",
        "Im Im Im Im", "Im Im Im Im IVm IVm Im Im bVI7 Valt Im Im", "Iph IVm Vph Iph", "Im6 Im6 Valt Valt",
    ),
}  # fmt: skip
_BLUE_NOTES = (0, 3, 5, 6, 7, 10)
_BASSES, _COMPERS = (32, 32, 32, 33, 35, 43), (0, 0, 0, 0, 4, 16, 17, 24, 25, 26, 26, 11, 48, 61)
_SOLOISTS = (0, 0, 11, 22, 26, 27, 40, 53, 56, 57, 59, 64, 65, 66, 66, 71, 73)

Chord = tuple[int, str]


def combos(packages: Path, rng: Generator, count: int) -> Iterator[Clip]:
    fonts = installed_fonts(packages)
    for number in range(count):
        scale, beat_seconds = Scale.random(rng, 0.25), 60 / rng.uniform(65, 210)
        chords = _changes(rng, scale, int(_SECONDS / beat_seconds), pick(rng, 2, 4, 4) if beat_seconds < 0.55 else 2)
        notes = [*_bass(rng, chords), *_comping(rng, chords), *_solo(rng, chords, scale)]
        notes += [(DRUM_CHANNEL, beat, 0.5, pick(rng, 51, 51, 51, 44, 38)) for beat in range(len(chords))]
        programs = (pick(rng, *choices) for choices in (_BASSES, _COMPERS, _SOLOISTS))
        events: list[Event] = [(0, "program_change", channel, program, 0) for channel, program in enumerate(programs)]
        loudness = rng.uniform(50, 105, 16) * (rng.random(16) > 0.07)
        for channel, beat, length, note in notes:
            velocity = int(loudness[channel] * rng.uniform(0.75, 1.2))
            events.append((beat * beat_seconds + 0.02, "noteon", channel, int(note), velocity))
            events.append(((beat + length) * beat_seconds, "noteon", channel, int(note), 0))
        sound = studio.reverberated(rng, pick(rng, *fonts).play(events, _SECONDS), rng.uniform(0.05, 0.6))
        yield Clip(f"{number:04}_combo", extract(studio.mastered(rng, sound)), key=scale.key)


def _changes(rng: Generator, scale: Scale, beats: int, beats_per_chord: int) -> list[Chord]:
    """The chord on each beat."""
    chords: list[Chord] = []
    while len(chords) < beats + 16:
        for symbol in pick(rng, *_PHRASES[scale.minor]).split():
            accidental, degree, quality = re.fullmatch(r"([b#]?)([IV]+)(.*)", symbol).groups()
            root = scale.tonic + _DEGREES[degree] + {"": 0, "b": -1, "#": 1}[accidental]
            chords += [(root % 12, quality)] * beats_per_chord
    return chords[rng.integers(16) :][:beats]


def _placed(pitch_class: int, lowest: int) -> int:
    return lowest + (pitch_class - lowest) % 12


def _bass(rng: Generator, chords: list[Chord]) -> Iterator[tuple[int, float, float, int]]:
    walking, lowest = rng.random() < 0.6, int(rng.integers(28, 38))
    for beat, (root, quality) in enumerate(chords[:-1]):
        changed = beat == 0 or chords[beat - 1] != chords[beat]
        if changed or walking or beat % 2:
            note = root if changed else root + pick(rng, 7, 7, 0, *_QUALITIES[quality][1] * walking)
            if walking and chords[beat + 1] != chords[beat] and rng.random() < 0.5:
                note = chords[beat + 1][0] + pick(rng, -1, 1, 7)
            yield 0, beat, 0.95, _placed(note, lowest)


def _comping(rng: Generator, chords: list[Chord]) -> Iterator[tuple[int, float, float, int]]:
    voices = pick(rng, slice(0, 3), slice(0, 4), slice(1, 4), slice(1, 5))
    lowest, density, length = int(rng.integers(48, 58)), rng.uniform(0.2, 0.9), rng.uniform(0.4, 1.9)
    for beat, (root, quality) in enumerate(chords):
        if rng.random() < density + 0.4 * (chords[beat - 1] != chords[beat]):
            yield from ((1, beat, length, _placed(root + tone, lowest)) for tone in _QUALITIES[quality][0][voices])


def _solo(rng: Generator, chords: list[Chord], scale: Scale) -> Iterator[tuple[int, float, float, int]]:
    starts = rhythm(rng, 2, len(chords), rng.uniform(0.4, 1.4), rng.uniform(0.2, 1)) / 2
    blueness, centre = pick(rng, 0, 0, 0.15, 0.4), rng.uniform(58, 76)
    height = centre
    for start, length in zip(starts, np.diff(starts, append=len(chords)), strict=True):
        root, quality = chords[int(start)]
        tones = _QUALITIES[quality][0 if length >= 1 or rng.random() < 0.3 else 1]
        allowed = [scale.tonic + tone for tone in _BLUE_NOTES] if rng.random() < blueness else [root + t for t in tones]
        height += rng.normal(0.15 * (centre - height), 3)
        note = min((_placed(each, round(height) - 6) for each in allowed), key=lambda each: abs(each - height))
        yield 2, start, length, note + (pick(rng, -1, 1) if length < 1 and rng.random() < 0.1 else 0)
