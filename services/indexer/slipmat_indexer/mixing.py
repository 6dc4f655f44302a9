"""How well one track follows another, and why."""

import math

from slipmat_indexer.profile import Traits
from slipmat_shared.contracts.similarity import Match
from slipmat_shared.music.keys import Key

PITCH_RANGE = 0.08
"""How far a deck's pitch fader usually goes."""

_WEIGHTS = {"sound": 0.3, "tempo": 0.35, "key": 0.25, "energy": 0.1}
_UNKNOWN = 0.4
_VOCAL_CLASH_COST = 0.05
_TIME_FEELS = {1: "", 2: " at half time", 0.5: " at double time"}


def tempo_ranges(bpm: float) -> list[tuple[float, float]]:
    return [(bpm / factor * (1 - PITCH_RANGE), bpm / factor * (1 + PITCH_RANGE)) for factor in _TIME_FEELS]


def judge(playing: Traits, track_id: str, following: Traits, similarity: float) -> Match:
    verdicts = {
        "tempo": _tempo(playing.bpm, following.bpm),
        "key": _key(playing.key, following.key),
        "energy": _energy(playing.energy, following.energy),
        "sound": (max(similarity, 0), f"Sounds {max(similarity, 0):.0%} alike"),
    }
    score = sum(_WEIGHTS[aspect] * fit for aspect, (fit, _) in verdicts.items())
    clash = playing.vocals_in_outro and following.vocals_in_intro
    return Match(
        track_id=track_id,
        score=round(score - _VOCAL_CLASH_COST * clash, 4),
        reasons=tuple(reason for _, reason in verdicts.values()),
        warnings=("Vocals in this outro may clash with vocals in its intro",) if clash else (),
    )


def _tempo(playing: float | None, following: float | None) -> tuple[float, str]:
    if not playing or not following:
        return _UNKNOWN, "Tempo unknown"
    factor = min(_TIME_FEELS, key=lambda factor: abs(math.log(following * factor / playing)))
    change = following * factor / playing - 1
    fit = max(1 - abs(change) / PITCH_RANGE, 0) * (1 if factor == 1 else 0.8)
    distance = "Same tempo" if abs(change) < 0.0005 else f"{abs(change):.1%} {'faster' if change > 0 else 'slower'}"
    return fit, distance + _TIME_FEELS[factor]


def _key(playing: Key | None, following: Key | None) -> tuple[float, str]:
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


def _energy(playing: int | None, following: int | None) -> tuple[float, str]:
    if playing is None or following is None:
        return _UNKNOWN, "Energy unknown"
    step = following - playing
    fit = max(1 - abs(step - 0.25) / 4, 0)  # a set more often builds than eases off
    return fit, f"Energy {'up' if step > 0 else 'down'} {abs(step)}" if step else "Same energy"
