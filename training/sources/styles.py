"""Drum patterns and tempos of the styles that the generator plays, counted as DJs count them."""

from dataclasses import dataclass

import numpy as np

_ODDS = {".": 0.0, "x": 1.0} | {str(digit): digit / 10 for digit in range(10)}


def odds_of(pattern: str) -> np.ndarray:
    return np.array([_ODDS[symbol] for symbol in pattern])


@dataclass(frozen=True)
class Style:
    """A pattern gives each sixteenth's odds of a hit, from `.` for never through the digits to `x` for always."""

    name: str
    odds: float
    bpm: tuple[float, float]
    kicks: tuple[str, ...]
    snares: tuple[str, ...]
    swing_odds: float = 0.15
    half_time_odds: float = 0.04
    wobble_odds: float = 0.05
    band_odds: float = 0.0
    """That people play it, on recorded instruments, and somebody sings."""
    hats: tuple[str, ...] = ()
    """Where the style has patterns of its own."""

    @property
    def beats_per_bar(self) -> int:
        return len(self.kicks[0]) // 4


_FOUR = ("x...x...x...x...", "x...x...x...x...", "x...x...x..1x.21")
_BACKBEAT = ("....x.......x...", "....x..1.1..x.12")
_BROKEN = ("x.21..312.71.121", "x.3...2...x2..1.", "x..4..5.3.4..2..")
_SLOW_KICKS = ("x..2..4.8.42..1.", "x.12...58.3..1.1", "x..5..3.5.6..2..", "x.......x.5.....")
_SLOW_HATS = ("x.x.x.x.x.x.x.x.", "x.x.x.x.x.x.x.x.", "xxxxxxxxxxxxxxxx", "x3x3x3x5x3x3x3x5", "x.xxx.xxx.xxx.xx")
_FAST_HATS = ("x.x.x.x.x.x.x.x.", "x.x.x.x.x.x.x.x.", "x...x...x...x...", "..x...x...x...x.")
HALF_TIME_KICKS = ("x..1..2...1..131", "x.1...3....2..2.")
HALF_TIME_SNARES = ("........x.......", "........x....1.1")

STYLES = (
    Style("house", 5, (116, 132), _FOUR, (*_BACKBEAT, "...2x.2....2x.2."), swing_odds=0.4),
    Style("trance", 5, (128, 152), _FOUR, (*_BACKBEAT, "................"), swing_odds=0.04),
    Style("electro", 2, (108, 135), _FOUR, _BACKBEAT, wobble_odds=0.6),
    Style("hardcore", 3.5, (150, 200), _FOUR, (*_BACKBEAT, "....x..5.5..x..3"), swing_odds=0.03),
    Style("speedcore", 1.2, (180, 225), _FOUR, (*_BACKBEAT, "................"), swing_odds=0),
    Style("breakcore", 0.8, (168, 200), ("x.42.2423.6323.3",), (".2.28.25.5337354",), 0, 0.1, 0.3),
    Style("disco", 1.5, (98, 128), _FOUR, _BACKBEAT, band_odds=0.6),
    Style("breakbeat", 2.5, (108, 150), _BROKEN, (*_BACKBEAT, ".1..x..6.6..7.33"), wobble_odds=0.3),
    Style("garage", 0.7, (128, 140), ("x......2..x..2..",), _BACKBEAT, swing_odds=0.9),
    Style("drumnbass", 3.5, (160, 186), _BROKEN, (*_BACKBEAT, ".1.1x.16.6217.43"), 0.05, 0.15, 0.4),
    Style("dubstep", 2.5, (136, 152), HALF_TIME_KICKS, HALF_TIME_SNARES, wobble_odds=0.9),
    Style("trap", 2, (126, 160), HALF_TIME_KICKS, HALF_TIME_SNARES, swing_odds=0),
    Style("hiphop", 3.5, (78, 104), ("x.12...44.62.112", "x..3..3.5.5..2.."), _BACKBEAT, 0.6, 0),
    Style("dembow", 1, (88, 112), _FOUR, ("...x..x....x..x.",), half_time_odds=0),
    Style("downtempo", 1, (62, 90), ("x..2..236.4....2",), _BACKBEAT, 0.4, 0),
    Style("rnb", 2, (78, 102), _SLOW_KICKS, _BACKBEAT, 0.25, 0, band_odds=0.3, hats=_SLOW_HATS),
    Style("ballad", 2.5, (62, 88), _SLOW_KICKS, _BACKBEAT, 0.1, 0, band_odds=0.9, hats=_SLOW_HATS),
    Style("slowrock", 2.5, (74, 104), _SLOW_KICKS, _BACKBEAT, 0.1, 0, band_odds=1, hats=_SLOW_HATS),
    Style("pop", 4, (92, 150), ("x.1...4.8.4...2.", "x..3..5.5.3....."), _BACKBEAT, band_odds=0.6),
    Style("rock", 3, (125, 200), ("x.2...3.8.6...2.", "x.....x...x...2."), _BACKBEAT, 0, 0.12, 0, 0.9, _FAST_HATS),
    Style("punk", 1, (165, 210), ("x.3...5.x.x...2.", *_FOUR), _BACKBEAT, 0, 0.08, 0, 1, _FAST_HATS),
    Style("footwork", 0.4, (150, 165), ("x..8..8.4..6..6.",), ("....3...3...x...",)),
    Style("waltz", 1.2, (85, 180), ("x.........2.",), ("....7...x...", "........x..1"), band_odds=0.7),
)

HATS = (
    "x.x.x.x.x.x.x.x.",
    "xxxxxxxxxxxxxxxx",
    "..x...x...x...x.",
    "x.xxx.xxx.xxx.xx",
    "8483848384838484",
    ".5x5.5x5.5x5.5x5",
    "x...x...x...x...",
)
OPEN_HATS = ("..x...x...x...x.", "..x...x...x...x.", "..2...3...2...6.", "x...x...x...x...")
PERCUSSION = ("2223223222322333", "1.24.14.1.42.242", "x..x..x...x.x...")
BASS_LINES = (
    "..x...x...x...x.",
    "..x...x...x...x.",
    ".xxx.xxx.xxx.xxx",
    "..xx..xx..xx..xx",
    "x.x.x.x.x.x.x.x.",
    "x...............",
    "x..x..x.5..5..5.",
    "9254436363635363",
    "x..2..4.3.4.2.3.",
)
CHORD_RHYTHMS = (
    "x...............",
    "x...............",
    "x.....5.3.....2.",
    "..x...x...x...x.",
    "x..x..x..x..x.5.",
    "x...x...x...x...",
    "x.xx.xx.x.xx.x8.",
    "7.35.36.3.53.43.",
    "....x.......x...",
)
