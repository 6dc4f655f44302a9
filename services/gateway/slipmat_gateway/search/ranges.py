"""Numbers and dates in a query, as ranges of a column.

A value stands for everything that is shown as that value: 136.0 BPM is 135.95 up to 136.05, and 2026 is that year.
"""

import math
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

_NUMBER = re.compile(r"[+-]?\d{1,9}(\.\d{1,20})?", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):([0-5]\d)", re.ASCII)
_AMOUNT = re.compile(r"(\d{1,6}(?:\.\d{1,3})?)([a-z]*)", re.ASCII)
_DATE = re.compile(r"([12]\d{3})(?:-(\d\d?)(?:-(\d\d?))?)?", re.ASCII)
_LENGTH_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_AGE_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}
_REVERSED = str.maketrans("<>", "><")


class Range(NamedTuple):
    """Both ends are included."""

    low: float = -math.inf
    high: float = math.inf


Reader = Callable[[str], Range]
"""Raises ValueError for text that is not such a value."""


def compare(operator: str, text: str, read: Reader) -> Range:
    """The values that an operator and its text select. The text can be a range, with either end left out."""
    if ".." in text and operator in ":=~":
        ends = [read(end) if end else None for end in text.split("..")]
        first, last = ends
        if first and last:
            return Range(min(first.low, last.low), max(first.high, last.high))
        return Range(low=first.low) if first else Range(high=(last or read("")).high)
    low, high = read(text)
    others = {"<": Range(high=_below(low)), "<=": Range(high=high), ">": Range(low=_above(high)), ">=": Range(low=low)}
    return others.get(operator, Range(low, high))


def number(text: str, decimals: int = 0) -> Range:
    """Of a figure that is shown rounded to so many decimals, unless the text has more."""
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    half = Decimal(5).scaleb(-max(decimals, len(text.partition(".")[2])) - 1)
    return Range(_at_least(Decimal(text) - half), _below(_at_least(Decimal(text) + half)))


def tenths(text: str) -> Range:
    return number(text, decimals=1)


def length(text: str) -> Range:
    """`3:30`, `90s` or `5m`. A length is shown without its fraction of a second."""
    if clock := _CLOCK.fullmatch(text):
        seconds = float(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + int(clock[3]))
    else:
        seconds = _amount(text, _LENGTH_UNITS)
    return Range(seconds, _below(seconds + 1))


def dates(operator: str, text: str, now: float) -> Range:
    """By the calendar, as in `>=2026-03`, or by age: `<30d` is less than 30 days ago, and so is `:30d`."""

    def age(text: str) -> Range:
        moment = now - _amount(text, _AGE_DAYS) * 86_400
        return Range(moment, moment)

    if not _AMOUNT.fullmatch(end := text.strip(".").partition("..")[0]) or end.isdigit():
        return compare(operator, text, lambda text: _period(text, now))
    if ".." in text:
        return compare(operator, "..".join(reversed(text.split(".."))), age)
    return compare(">=" if operator in ":=~" else operator.translate(_REVERSED), text, age)


def _period(text: str, now: float) -> Range:
    """A year, month or day in the server's time zone."""
    if text in ("today", "yesterday"):
        text = (datetime.fromtimestamp(now) - timedelta(days=text == "yesterday")).date().isoformat()
    if not (date := _DATE.fullmatch(text)):
        raise ValueError(text)
    start = datetime(int(date[1]), int(date[2] or 1), int(date[3] or 1))
    later = start + timedelta(days=1 if date[3] else 31 if date[2] else 366)
    return Range(start.timestamp(), _below((later if date[3] else later.replace(day=1)).timestamp()))


def _amount(text: str, units: dict[str, float] | dict[str, int]) -> float:
    if not (amount := _AMOUNT.fullmatch(text)) or amount[2] not in units:
        raise ValueError(text)
    return float(amount[1]) * units[amount[2]]


def _at_least(exact: Decimal) -> float:
    nearest = float(exact)
    return nearest if Decimal(nearest) >= exact else _above(nearest)


def _above(value: float) -> float:
    return math.nextafter(value, math.inf)


def _below(value: float) -> float:
    return math.nextafter(value, -math.inf)
