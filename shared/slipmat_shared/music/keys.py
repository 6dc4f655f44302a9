"""Musical keys, in the notations that DJs and their software write."""

import re
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Self

_PITCH_CLASSES = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}
_ACCIDENTALS = {"": 0, "#": 1, "♯": 1, "sharp": 1, "b": -1, "♭": -1, "flat": -1}
_CENTS = r"(?:\s*[+-]\d{1,2})?"  # Mixxx and Traktor append the tuning
_NAMED = re.compile(rf"([a-g])[ -]?(#|♯|sharp|b|♭|flat)?\s*(m|min|minor|moll|maj|major|dur)?{_CENTS}")
_NUMBERED = re.compile(rf"(0?[1-9]|1[0-2])\s*([abdm]){_CENTS}")


class Key(StrEnum):
    """One of the 24 keys: the majors from C upwards, then the minors. Its value is its ASCII name."""

    C_MAJOR = "C major"
    D_FLAT_MAJOR = "Db major"
    D_MAJOR = "D major"
    E_FLAT_MAJOR = "Eb major"
    E_MAJOR = "E major"
    F_MAJOR = "F major"
    F_SHARP_MAJOR = "F# major"
    G_MAJOR = "G major"
    A_FLAT_MAJOR = "Ab major"
    A_MAJOR = "A major"
    B_FLAT_MAJOR = "Bb major"
    B_MAJOR = "B major"
    C_MINOR = "C minor"
    C_SHARP_MINOR = "C# minor"
    D_MINOR = "D minor"
    E_FLAT_MINOR = "Eb minor"
    E_MINOR = "E minor"
    F_MINOR = "F minor"
    F_SHARP_MINOR = "F# minor"
    G_MINOR = "G minor"
    G_SHARP_MINOR = "G# minor"
    A_MINOR = "A minor"
    B_FLAT_MINOR = "Bb minor"
    B_MINOR = "B minor"

    @classmethod
    def of(cls, pitch_class: int, *, minor: bool) -> Self:
        """The key on a tonic given in semitones above C."""
        return cls(_KEYS[pitch_class % 12 + 12 * minor])

    @classmethod
    def on_wheel(cls, hour: int, *, minor: bool) -> Self:
        """The key at an hour of the Camelot wheel, where each step is a fifth and 8 is C major and A minor."""
        return cls.of((hour - 8) * 7 + 9 * minor, minor=minor)

    @classmethod
    @lru_cache(maxsize=256)
    def parse(cls, text: str) -> Self | None:
        """Read a name (`Am`, `B♭ minor`), a Camelot code (`8A`) or an Open Key code (`1m`); None for anything else."""
        text = text.strip()
        if numbered := _NUMBERED.fullmatch(text.lower()):
            hour, letter = int(numbered[1]), numbered[2]
            return cls.on_wheel(hour + 7 * (letter in "dm"), minor=letter in "am")
        if named := _NAMED.fullmatch(text.lower()):
            pitch_class = _PITCH_CLASSES[named[1]] + _ACCIDENTALS[named[2] or ""]
            return cls.of(pitch_class, minor=named[3] in ("m", "min", "minor", "moll"))
        return None

    @property
    def pitch_class(self) -> int:
        return _KEYS.index(self) % 12

    @property
    def minor(self) -> bool:
        return self.endswith("minor")

    @property
    def hour(self) -> int:
        """Its number on the Camelot wheel, 1 to 12."""
        return ((self.pitch_class - 9 * self.minor) * 7 + 7) % 12 + 1

    @cached_property
    def camelot(self) -> str:
        return f"{self.hour}{'A' if self.minor else 'B'}"

    @property
    def open_key(self) -> str:
        return f"{(self.hour - 8) % 12 + 1}{'m' if self.minor else 'd'}"

    @property
    def short_name(self) -> str:
        """As tags and players spell it: `F#m`, `Bb`."""
        return self.replace(" major", "").replace(" minor", "m")

    @property
    def compatible(self) -> tuple[Self, ...]:
        """The keys that mix with it without a clash: itself, its relative, and a fifth either way."""
        fifths = (self.on_wheel(self.hour + step, minor=self.minor) for step in (-1, 1))
        return (self, self.on_wheel(self.hour, minor=not self.minor), *fifths)


_KEYS = tuple(Key)
