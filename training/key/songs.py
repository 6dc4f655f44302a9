"""Pop, rock, rap and trap: chord loops that need not start on the tonic, under a tune or a riff that rests on it."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from training.corpus import RATE, Clip, extract
from training.key.keyless import drum_loop
from training.sources import instruments, studio, styles
from training.sources.harmony import Scale, pick, rhythm
from training.sources.soundfont import SoundFont, installed_fonts

_SECONDS = 26
_BAR = 16
_ROOTS = {"I": 0, "II": 2, "III": 4, "IV": 5, "V": 7, "VI": 9, "VII": 11}
# By whether the key is minor, with small letters for minor chords. Some are in both lists, and the tune tells which.
_LOOPS = {
    False: (
        "I V vi IV", "I V vi IV", "I vi IV V", "I IV", "I IV vi V", "I IV V IV", "I I IV V", "I V IV IV", "I V ii IV",
        "I iii vi IV", "I ii vi IV", "I vi V IV", "I vi iii IV", "I I vi IV", "I ii", "I V", "I iii IV IV", "I I I IV",
        "I V vi iii IV I IV V", "I vi ii V", "I bVII IV I", "I v bVII IV", "I III IV iv", "I III vi IV", "I II IV I",
        "IV I V vi", "IV I vi V", "IV I V V", "IV V I vi", "IV V I I", "IV V iii vi", "IV vi I V", "IV V vi I", "IV I",
        "IV iv I I", "ii IV I V", "ii V I vi", "ii vi I V", "V IV I I", "V vi IV I", "vi IV I V", "vi V I IV",
        "vi I IV IV", "I",
    ),
    True: (
        "i bVI bIII bVII", "i bVI bIII bVII", "i bVII bVI bVII", "i bVII bVI bVI", "i i bVI bVII", "i bVI", "i iv",
        "i v", "i v bVI iv", "i bVII v bVI", "i bIII bVII bVI", "i bIII bVI iv", "i bVI iv v", "i iv bVI v",
        "i iv bVII bIII", "i bIII iv bVI", "i i iv v", "i bVI bIII v", "i bVII iv iv", "i bVI bVII v", "i bVII",
        "i bVII bVI V", "i bVI iv V", "i i bVI V", "i iv V i", "i V", "i bIII bVII IV", "i v bVII IV", "i IV",
        "bVI bVII i i", "bVI bVII i bIII", "bVI iv i bVII", "bVI i bVII iv", "bVI v i i", "bVI V i bIII",
        "bVI bIII bVII i", "iv v i i", "iv bVI i bVII", "iv i bVII bVI", "iv i", "i", "i",
    ),
}  # fmt: skip
_TRAP_LOOPS = ("i", "i", "i", "i i i bII", "i bII", "i bVI", "i i bVI V", "i i bVI v", "i V", "i iv", "i i iv v")
_TUNE_ODDS = {  # of each semitone above the tonic
    False: np.array([22, 0, 17, 0.7, 20, 7, 0, 17, 0, 9, 0.5, 4]),
    True: np.array([24, 0, 10, 18, 0, 14, 0.5, 18, 4, 0, 11, 0]),
}

Chord = tuple[int, int, int]
"""The semitones of its root, third and fifth above the tonic."""
Note = tuple[int, int, int]
"""A start and a length in sixteenths, and the semitones above the tonic."""


def songs(packages: Path, rng: Generator, count: int) -> Iterator[Clip]:
    fonts = installed_fonts(packages)
    for number in range(count):
        song = _Song(rng, packages, pick(rng, *fonts))
        yield Clip(f"{number:04}_song", extract(song.render()), key=song.scale.key)


class _Song:
    def __init__(self, rng: Generator, packages: Path, font: SoundFont) -> None:
        self.rng, self.packages, self.font = rng, packages, font
        self.scale = Scale.random(rng, 0.56)
        self.is_trap = rng.random() < (0.35 if self.scale.minor else 0.08)
        self.is_band = not self.is_trap and rng.random() < 0.5
        self.step_seconds = 15 / rng.uniform(75, 160)
        steps = int(_SECONDS / self.step_seconds)
        verse, chorus = self._loop(), self._loop()
        chorus_at = pick(rng, steps, steps // (8 * _BAR) * 4 * _BAR)
        self.chords = [*(verse * steps)[:chorus_at], *(chorus * steps)[: steps - chorus_at]]

    def render(self) -> np.ndarray:
        rng = self.rng
        high, low = rng.integers(57, 72), rng.integers(48, 64)
        rapping = rng.random() < (0.5 if self.is_trap else 0.15)
        music = self._play("chords", self._comping(), rng.integers(43, 58), 0.3 if self.is_trap else 0.9, -2)
        music += self._play("chords", self._arpeggio(), rng.integers(48, 66), 0.7 if self.is_trap else 0.3, -4)
        music += self._play("lead", self._tune(pick(rng, 1, 2, 2, 4)), high, 1 if self.is_trap else 0.4, -4)
        music += self._play("singer", self._tune(pick(rng, 2, 4, 4, 8)), low, 0.3 if rapping else 0.9, 1)
        if rapping:
            speech = np.concatenate([studio.voice(rng, self.packages) for _ in range(12)])
            music += _at_level(rng, np.resize(speech, len(music)), 2)
        music = studio.reverberated(rng, music, rng.uniform(0.1, 0.7))
        music += self._play("808" if self.is_trap else "bass", self._bass(), rng.integers(24, 35), 0.88, 2)
        if rng.random() < 0.88:
            music += _at_level(rng, drum_loop(rng, self.packages, self.step_seconds, _SECONDS), 2)
        return studio.mastered(rng, studio.repitched(music, 2 ** (pick(rng, 0, 0, rng.uniform(-0.35, 0.35)) / 12)))

    def _loop(self) -> list[Chord]:
        """The chord on each sixteenth."""
        dark = self.is_trap and self.scale.minor and self.rng.random() < 0.6
        held = pick(self.rng, _BAR // 2, _BAR, _BAR, _BAR, 2 * _BAR if self.step_seconds < 0.125 else _BAR)
        symbols = pick(self.rng, *(_TRAP_LOOPS if dark else _LOOPS[self.scale.minor])).split()
        return [chord for chord in map(_chord, symbols) for _ in range(held)]

    def _play(self, role: str, notes: Iterator[Note], lowest_tonic: int, odds: float, gain_db: float) -> np.ndarray:
        rng, stem = self.rng, np.zeros(_SECONDS * RATE, np.float32)
        if rng.random() < odds:
            play, tonic = self._instrument(role), lowest_tonic + (self.scale.tonic - lowest_tonic) % 12
            gate = pick(rng, 0.6, 0.9, 1, 1)
            for start, length, note in notes:
                studio.add(stem, play(int(tonic + note), length * gate * self.step_seconds), start * self.step_seconds)
        return _at_level(rng, stem, gain_db)

    def _instrument(self, role: str) -> instruments.Instrument:
        if role == "singer":
            return instruments.singer(self.rng)
        if role == "808":
            return _sub_bass(self.rng)
        if self.is_band:
            return instruments.band_instrument(self.rng, self.font, role)
        return instruments.instrument(self.rng, self.font, role, 4 * self.step_seconds, wobbles=False)

    def _hits(self, patterns: tuple[str, ...]) -> Iterator[tuple[int, int]]:
        """Each start and length. There is one wherever the chord changes."""
        bar = self.rng.random(_BAR) < styles.odds_of(pick(self.rng, *patterns))
        changes = np.diff(self.chords, axis=0, prepend=-1).any(axis=1)
        starts = np.flatnonzero(np.resize(bar, len(changes)) | changes)
        return zip(starts.tolist(), np.diff(starts, append=len(changes)).tolist(), strict=True)

    def _bass(self) -> Iterator[Note]:
        wandering, pedal = pick(self.rng, 0, 0, 0.15, 0.35), self.rng.random() < 0.08
        for start, length in self._hits(styles.BASS_LINES[4:] if self.is_band or self.is_trap else styles.BASS_LINES):
            root, third, fifth = self.chords[start]
            away = start % 8 and self.rng.random() < wandering
            note = pick(self.rng, fifth, fifth, third, 0, 7) if away else root * (not pedal)
            yield start, length, (note + 4) % 12 - 4

    def _comping(self) -> Iterator[Note]:
        """Triads, power chords, sevenths, ninths, or a note of the key that rings through every chord."""
        colour, drone = pick(self.rng, "", "", "", "power", "seventh", "ninth", "drone"), pick(self.rng, 0, 0, 7)
        doubled_root = self.rng.random() < 0.5
        for start, length in self._hits(styles.CHORD_RHYTHMS):
            root, third, fifth = chord = self.chords[start]
            scale = np.flatnonzero(self._odds(chord) > 1)
            second, seventh = scale[(np.searchsorted(scale, root) + np.array([1, -1])) % len(scale)]
            added = {"seventh": seventh, "ninth": second, "drone": drone}.get(colour, root)
            tones = {root, root + 7} if colour == "power" else {root, third, fifth, added}
            yield from ((start, length, tone) for tone in tones | {root - 12 * doubled_root})

    def _arpeggio(self) -> Iterator[Note]:
        figure, pace = self.rng.integers(4, size=pick(self.rng, 3, 4, 8)), pick(self.rng, 2, 2, 4)
        for start in range(0, len(self.chords), pace):
            root, third, fifth = self.chords[start]
            tone = (root, third, fifth, root + 12)[figure[start // pace % len(figure)]]
            yield start, 2 * pace, tone + 12 * (tone < root)

    def _tune(self, bars: int) -> Iterator[Note]:
        """Phrases of two bars at most, which come round every `bars`, and end on a note at rest."""
        rng, phrase = self.rng, min(bars, 2) * _BAR
        taste = rng.gamma(3, size=12)  # each tune dwells on notes of its own
        starts = 2 * rhythm(rng, 2, phrase // 4 - rng.integers(3), rng.uniform(0.7, 1.5), rng.random())
        lengths, note = np.diff(starts, append=phrase).clip(max=8), pick(rng, 0, 7)
        luck, reach = rng.random(bars * _BAR), np.arange(-5, 13)
        for first in range(0, len(self.chords) - phrase, phrase):
            for start, length in zip((first + starts).tolist(), lengths.tolist(), strict=True):
                odds = self._odds(self.chords[start]) * taste
                odds[list(self.chords[start])] *= 1 + length / 2
                if start == first + starts[-1]:
                    odds[[0, self.scale.semitones(2) - self.scale.tonic, 7]] *= (4, 1.5, 1.5)
                odds = np.cumsum(odds[reach % 12] * np.exp(-np.abs(reach - note) / 3.5))
                note = reach[np.searchsorted(odds, luck[start % len(luck)] * odds[-1])]
                yield start, length, note

    def _odds(self, chord: Chord) -> np.ndarray:
        """A chord's note from outside the scale takes the place of its neighbour."""
        odds = _TUNE_ODDS[self.scale.minor].copy()
        if self.is_trap and self.scale.minor:
            odds[[2, 8, 10]] *= (1.3, 3, 0.5)
        for tone in chord:
            if odds[tone] < 1:
                replaced = tone + (1 if tone in (1, 10) or (tone, chord[0]) in ((3, 3), (8, 5)) else -1)
                odds[tone], odds[replaced] = odds[replaced], 0
        return odds


def _chord(symbol: str) -> Chord:
    flat, numeral = re.fullmatch(r"(b?)(\w+)", symbol).groups()
    root = _ROOTS[numeral.upper()] - len(flat)
    return root, (root + (3 if numeral.islower() else 4)) % 12, (root + 7) % 12


def _sub_bass(rng: Generator) -> instruments.Instrument:
    """An 808: a long sine that falls onto its pitch, more or less overdriven."""
    drive, decay = 2 ** rng.uniform(-1, 3), 2 ** rng.uniform(-1.5, 1.5)

    def play(note: int, seconds: float) -> np.ndarray:
        time = np.arange(int(seconds * RATE)) / RATE
        cycles = 440 * 2 ** ((note - 69) / 12) * (time + 0.03 * (1 - np.exp(-time / 0.02)))
        sine = np.sin(2 * np.pi * cycles) * np.exp(-time / decay) * np.minimum((seconds - time) / 0.02, 1)
        return np.tanh(drive * sine).astype(np.float32)

    return cache(play)


def _at_level(rng: Generator, stem: np.ndarray, gain_db: float) -> np.ndarray:
    return stem * np.float32(10 ** (rng.normal(gain_db, 3.5) / 20) / (studio.rms(stem) + 1e-4))
