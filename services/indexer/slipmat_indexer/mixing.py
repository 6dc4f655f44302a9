"""How well one track follows another, and why. The sums work on arrays, so that a whole pool is judged at once."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from slipmat_shared.music.keys import Key

PITCH_RANGE = 0.08
"""How far a deck's pitch fader usually goes."""
MIXABLE = 0.3
"""Every track within the pitch range scores above this, and no other does."""

_TEMPO_WEIGHT, _KEY_WEIGHT, _ENERGY_WEIGHT = 0.5, 0.35, 0.15
_UNKNOWN = 0.2
_OUT_OF_TUNE_SEMITONES = 0.25
_TIME_FEELS = {1.0: "", 2.0: " at half time", 0.5: " at double time"}
_KEYS = tuple(Key)
_NO_KEY = len(_KEYS)


class Playable(Protocol):
    @property
    def bpm(self) -> float | None: ...
    @property
    def key(self) -> Key | None: ...
    @property
    def energy(self) -> int | None: ...


class Sounds(NamedTuple):
    """One value for each track. What is unknown is NaN, or the number after the last key."""

    bpm: np.ndarray
    key: np.ndarray
    energy: np.ndarray

    @classmethod
    def of(cls, tracks: Sequence[Playable]) -> Self:
        numbers: dict[Key | None, int] = {key: number for number, key in enumerate(_KEYS)}
        return cls(
            np.array([track.bpm or np.nan for track in tracks]),
            np.array([numbers.get(track.key, _NO_KEY) for track in tracks], np.intp),
            np.array([track.energy or np.nan for track in tracks]),
        )

    def at(self, index: np.ndarray) -> "Sounds":
        return Sounds(self.bpm[index], self.key[index], self.energy[index])


class Verdict(NamedTuple):
    reasons: tuple[str, ...]
    warnings: tuple[str, ...]
    clashes: bool
    """The keys clash, or the tempos cannot be matched."""


def tempo_ranges(bpm: float) -> list[tuple[float, float]]:
    return [(bpm / factor * (1 - PITCH_RANGE), bpm / factor * (1 + PITCH_RANGE)) for factor in _TIME_FEELS]


def scores(playing: Sounds, following: Sounds, *, key_lock: bool, likeness: np.ndarray | None = None) -> np.ndarray:
    """From 0 to 1. `likeness` is how alike they sound, where that is known."""
    factor, change = _tempo_change(playing.bpm, following.bpm)
    # Nobody hears a percent or two, so that costs far less than a clash of keys.
    tempo = np.nan_to_num(np.maximum(1 - (change / PITCH_RANGE) ** 2, 0)) * np.where(factor == 1, 1, 0.8)
    heard_key, detuning = _as_heard(following.key, change, key_lock)
    key = _KEY_FITS[playing.key, heard_key] * np.interp(detuning, (0.1, 0.5), (1, 0))
    # A set more often builds than eases off.
    energy = np.nan_to_num(np.maximum(1 - np.abs(following.energy - playing.energy - 0.25) / 4, 0), nan=_UNKNOWN)
    fit = _TEMPO_WEIGHT * tempo + _KEY_WEIGHT * key + _ENERGY_WEIGHT * energy
    if likeness is not None:
        fit = 0.7 * fit + 0.3 * np.maximum(likeness, 0)
    # Beyond the pitch range, only how far beyond counts. An unknown tempo comes last.
    out_of_range = MIXABLE * np.nan_to_num(PITCH_RANGE / np.maximum(np.abs(change), PITCH_RANGE)) * (0.9 + fit / 10)
    return np.asarray(np.where(np.abs(change) <= PITCH_RANGE, MIXABLE + (1 - MIXABLE) * fit, out_of_range))


def favour(score: float) -> float:
    """For a pair that the DJ has marked or played. Beyond the pitch range it was a cut, which is no reason to mix."""
    return 1.0 if score > MIXABLE else MIXABLE


def explain(playing: Playable, following: Playable, *, key_lock: bool) -> Verdict:
    first, second = Sounds.of([playing]), Sounds.of([following])
    factors, changes = _tempo_change(first.bpm, second.bpm)
    heard_keys, detunings = _as_heard(second.key, changes, key_lock)
    heard = _KEYS[heard_keys[0]] if following.key else None
    key_fit, key_reason = _key_move(playing.key, heard)
    if heard is not following.key:
        key_reason += " once it is pitched"
    out_of_range = bool(abs(changes[0]) > PITCH_RANGE)
    warnings = {
        f"Beyond a pitch range of {PITCH_RANGE:.0%}": out_of_range,
        "Out of tune once it is pitched": bool(playing.key and heard and detunings[0] > _OUT_OF_TUNE_SEMITONES),
    }
    return Verdict(
        (_tempo_reason(factors[0], changes[0]), key_reason, _energy_reason(playing.energy, following.energy)),
        tuple(text for text, applies in warnings.items() if applies),
        clashes=out_of_range or key_fit == 0,
    )


def _tempo_change(playing: np.ndarray, following: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factor that counts the following track nearest the playing one, and how much faster it then is."""
    ratio = following / playing
    factor = 2 ** np.clip(np.rint(-np.log2(ratio)), -1, 1)
    return factor, ratio * factor - 1


def _as_heard(key: np.ndarray, change: np.ndarray, key_lock: bool) -> tuple[np.ndarray, np.ndarray]:
    """Without key lock, matching the tempo moves the key. Gives the nearest, and how far off it is in semitones."""
    semitones = np.zeros(change.shape) if key_lock else np.nan_to_num(-12 * np.log2(1 + change))
    whole = np.rint(semitones).astype(np.intp)
    return np.where(key == _NO_KEY, key, key // 12 * 12 + (key + whole) % 12), np.abs(semitones - whole)


def _key_move(playing: Key | None, following: Key | None) -> tuple[float, str]:
    if not playing or not following:
        return _UNKNOWN, "Key unknown"
    move = f"{playing.camelot} to {following.camelot}"
    if following is playing:
        return 1, f"Same key, {playing.camelot}"
    if following in playing.compatible:
        return 0.85, f"Compatible key, {move}"
    if following.minor == playing.minor and (following.hour - playing.hour) % 12 in (2, 7):
        return 0.45, f"Key lift, {move}"
    return 0, f"Keys clash, {move}"


def _tempo_reason(factor: float, change: float) -> str:
    if np.isnan(change):
        return "Tempo unknown"
    distance = "Same tempo" if abs(change) < 0.0005 else f"{abs(change):.1%} {'faster' if change > 0 else 'slower'}"
    return distance + _TIME_FEELS[factor]


def _energy_reason(playing: int | None, following: int | None) -> str:
    if playing is None or following is None:
        return "Energy unknown"
    step = following - playing
    return f"Energy {'up' if step > 0 else 'down'} {abs(step)}" if step else "Same energy"


_KEY_FITS = np.array([[_key_move(one, other)[0] for other in (*_KEYS, None)] for one in (*_KEYS, None)])
