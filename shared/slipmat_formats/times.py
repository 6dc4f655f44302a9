"""Dates and times as programs store them. One that cannot be real is no date."""

from datetime import UTC, date, datetime

_YEAR_3000 = 32_503_680_000


def moment(unix_seconds: float) -> datetime | None:
    return datetime.fromtimestamp(unix_seconds, UTC) if 0 < unix_seconds < _YEAR_3000 else None


def day(unix_seconds: float) -> date | None:
    found = moment(unix_seconds)
    return found.date() if found else None
