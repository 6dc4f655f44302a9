"""Each user's requests in a minute, counted over all replicas.

A replica takes a share of the minute's allowance from the database and spends it from memory. So the limit is never
passed, and a busy user costs twenty writes a minute instead of one for each request.
"""

import asyncio
import hashlib
import math
import time
from dataclasses import dataclass, field

from slipmat_gateway.application import Gateway
from slipmat_shared.errors import Refusal

WINDOW_SECONDS = 60
SHARES = 20


@dataclass
class _Share:
    requests: int = 0
    last: bool = False
    """The database has no more to give in this window."""
    ends_at: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class RateLimit:
    def __init__(self, gateway: Gateway, per_minute: int) -> None:
        self._gateway = gateway
        self._per_minute = per_minute
        self._shares: dict[str, _Share] = {}

    async def spend(self, subject: str) -> None:
        """By subject, so that deleting a workspace does not start a new minute."""
        share = self._shares.setdefault(subject, _Share())
        async with share.lock:
            if share.ends_at <= time.monotonic() or not (share.requests or share.last):
                share.requests, seconds = await asyncio.to_thread(self._take_share, subject)
                share.last, share.ends_at = not share.requests, time.monotonic() + seconds
            if not share.requests:
                seconds = max(math.ceil(share.ends_at - time.monotonic()), 1)
                detail = f"You have used this minute's {self._per_minute:,} requests. Try again in {seconds} s."
                raise Refusal(429, "rate_limited", detail, {"retry_seconds": seconds})
            share.requests -= 1

    def _take_share(self, subject: str) -> tuple[int, float]:
        """How many requests, and for how many seconds they are good."""
        database, size = self._gateway.database, math.ceil(self._per_minute / SHARES)
        with self._gateway.transaction():
            now = self._gateway.now()
            database.execute("DELETE FROM allowances WHERE ends_at <= ?", now)
            ((taken, ends_at),) = database.execute(
                "INSERT INTO allowances VALUES (?, ?, ?) "
                "ON CONFLICT (name) DO UPDATE SET taken = allowances.taken + excluded.taken RETURNING taken, ends_at",
                *(hashlib.sha256(subject.encode()).hexdigest(), size, now + WINDOW_SECONDS),
            )
        return max(min(size, self._per_minute - (taken - size)), 0), ends_at - now
