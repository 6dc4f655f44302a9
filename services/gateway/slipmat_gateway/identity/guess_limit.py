"""Limits how many tokens one address may try."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from slipmat_shared.errors import Refusal

GUESSES = 10
WINDOW_SECONDS = 600
MAX_ADDRESSES = 10_000


@dataclass
class _Window:
    ends_at: float
    guesses: set[int] = field(default_factory=set)


class GuessLimit:
    """Only different tokens count, so a script that keeps sending an old one locks nobody out."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._windows: dict[str, _Window] = {}

    def check(self, address: str) -> None:
        """Call it before looking at the token. A limit that let the right one through would be no limit."""
        window = self._open_window(address)
        if window and len(window.guesses) >= GUESSES:
            seconds = math.ceil(window.ends_at - self._now())
            detail = f"Too many wrong tokens came from your address. Try again in {math.ceil(seconds / 60)} min."
            raise Refusal(429, "too_many_guesses", detail, {"retry_seconds": seconds})

    def count(self, address: str, wrong_token: str) -> None:
        if (window := self._open_window(address)) is None:
            window = self._windows[address] = _Window(self._now() + WINDOW_SECONDS)
        window.guesses.add(hash(wrong_token))
        if len(self._windows) > MAX_ADDRESSES:
            del self._windows[next(iter(self._windows))]

    def _open_window(self, address: str) -> _Window | None:
        if address in self._windows and self._windows[address].ends_at <= self._now():
            del self._windows[address]
        return self._windows.get(address)
