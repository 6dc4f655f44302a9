"""Turns what a program stored into values that Slipmat can hold. What does not fit is left out, with a note."""

import re
import sys
from datetime import date
from typing import Any

from slipmat_formats.collection import Collection, Malformed
from slipmat_shared.contracts.tracks import MAX_CUES, MAX_LABELS, MAX_TEXT, Cue, Details, Preparation
from slipmat_shared.music.grid import MAX_BPM, MAX_SECONDS, MAX_SEGMENTS, MIN_BPM, Segment, grid_of
from slipmat_shared.music.keys import Key

PADS = 16

_LEADING_NUMBER = re.compile(r"\s*(\d{1,4}(?:\.\d+)?)")
_LARGEST = {"year": 9999, "track_number": 9999, "disc_number": 9999, "rating": 5}


class TrackValues:
    """Gathers one track's values. Times may be negative, since a program's timeline can start after ours."""

    def __init__(self, collection: Collection, path: str) -> None:
        self._collection, self.path = collection, path
        self._segments: list[Segment] = []
        self._cues: list[Cue] = []
        self._pads: set[int | None] = set()

    def note(self, reason: str) -> None:
        self._collection.note(self.path, reason)

    def details(self, **fields: Any) -> Details:
        """Takes the fields of `Details`. Programs write every field, so a blank or a zero is no opinion."""
        kept: dict[str, Any] = {}
        for name, value in fields.items():
            if not value:
                continue
            if name in _LARGEST:
                kept[name] = int(value) if 1 <= value <= _LARGEST[name] else None
            elif name == "labels":
                kept[name] = tuple(dict.fromkeys(label[:100] for label in value if label))[:MAX_LABELS]
            else:
                kept[name] = self._text(value, name) or None
        return Details(**kept)

    def add_segment(self, start_seconds: float, bpm: float, beat_in_bar: int = 1, beats_per_bar: int = 4) -> None:
        _check_time(start_seconds)
        if len(self._segments) == MAX_SEGMENTS:
            raise Malformed(f"A grid can have at most {MAX_SEGMENTS:,} segments.")
        if MIN_BPM <= bpm <= MAX_BPM and 1 <= beats_per_bar <= 12:
            self._segments.append(Segment(start_seconds, bpm, (beat_in_bar - 1) % beats_per_bar + 1, beats_per_bar))
        else:
            cause = f"{bpm:g} BPM in bars of {beats_per_bar} is out of range."
            self.note(f"The grid marker at {start_seconds:g} s was left out: {cause}")

    def add_cue(
        self,
        seconds: float,
        *,
        end_seconds: float | None = None,
        pad: int | None = None,
        name: str = "",
        rgb: int | None = None,
    ) -> None:
        """Pads count from 0. A cue without one is a memory cue."""
        _check_time(seconds)
        if len(self._cues) == MAX_CUES:
            raise Malformed(f"A track can have at most {MAX_CUES} cues.")
        if pad is not None and (not 0 <= pad < PADS or pad in self._pads):
            self.note(f"The hot cue at {seconds:g} s has no free pad, and became a memory cue.")
            pad = None
        is_loop = end_seconds is not None and max(seconds, 0) < end_seconds <= MAX_SECONDS
        cue = Cue(
            seconds=seconds,
            end_seconds=end_seconds if is_loop else None,
            pad=pad,
            name=self._text(name, "cue name"),
            colour=None if rgb is None else sys.intern(f"#{rgb & 0xFFFFFF:06x}"),
        )
        self._cues.append(cue)
        self._pads.add(pad)

    def work(self, *, bpm: float | None = None, key: Key | str | None = None, seconds: float = 0) -> Preparation:
        """With the grid and the cues that were added. Without a tempo, the grid's over so many seconds counts."""
        grid = grid_of(self._segments)
        if not (bpm and MIN_BPM <= bpm <= MAX_BPM):
            bpm = grid.main_bpm(seconds) if grid else None
        cues = tuple(sorted(self._cues, key=lambda cue: cue.seconds))
        return Preparation(bpm=bpm, key=self._key(key), grid=grid, cues=cues or None)

    def day(self, text: str) -> date | None:
        """From text that starts like `2024-12-31`."""
        text = text.strip()
        try:
            return date.fromisoformat(text[:10]) if text else None
        except ValueError:
            self.note(f"The date “{text[:40]}” was left out: it is not in the form 2024-12-31.")
            return None

    def _key(self, key: Key | str | None) -> Key | None:
        if isinstance(key, Key) or key is None:
            return key
        parsed = Key.parse(key)
        if key.strip() and not parsed:
            self.note(f"The key “{key.strip()[:40]}” was not understood.")
        return parsed

    def _text(self, text: str, field: str) -> str:
        text = text.strip()
        if len(text) > MAX_TEXT:
            self.note(f"The {field.replace('_', ' ')} was cut to {MAX_TEXT:,} characters.")
        return sys.intern(text[:MAX_TEXT])  # artists, genres and cues' names repeat thousands of times


def leading_number(text: str) -> float:
    """A track number can be `5/14`, and a year a whole date. Zero if the text starts with no number."""
    found = _LEADING_NUMBER.match(text)
    return float(found[1]) if found else 0


def _check_time(seconds: float) -> None:
    if not -MAX_SECONDS <= seconds <= MAX_SECONDS:
        raise Malformed(f"A marker lies at {seconds:g} seconds, which is beyond the longest track there can be.")
