"""Keeps bulk work from running ahead of the read models.

An edit is answered once reads show it, and the projector takes events in order. So the edit would wait for every event
that bulk work had saved before it, however short the transactions were.
"""

import time

from slipmat_shared.contracts.messages import NOBODY, AwaitProjection, Source
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import BlockingBus
from slipmat_shared.storage.service import TRANSACTION_SECONDS

WAIT_SECONDS = 2
UNPACED_SECONDS = 10
LEAST_SHARE = 1 / 8
"""Transactions get no shorter than this, since some of the projector's cost is the same for any size."""


class Pacer:
    def __init__(self, bus: BlockingBus) -> None:
        self.share = 1.0
        """Of `TRANSACTION_SECONDS`, how much work gives the projector no more than that long to do."""
        self._bus = bus
        self._projected: tuple[Source, int] | None = None
        self._ask_again_at = 0.0

    def wait(self, source: Source, position: int) -> None:
        """Call it after each commit. It returns once only storing is left to do, which the next can run beside.

        Work goes on unpaced for a while if the gateway is down or far behind.
        """
        if (source, position) == self._projected or time.monotonic() < self._ask_again_at:
            return
        began = time.monotonic()
        try:
            reached = self._bus.ask(NOBODY, AwaitProjection(source, position, WAIT_SECONDS), timeout=WAIT_SECONDS + 1)
        except Refusal:
            reached = False
        if reached:
            self._projected = source, position
            round_seconds = self.share * TRANSACTION_SECONDS + time.monotonic() - began
            self.share = min(max(self.share * TRANSACTION_SECONDS / round_seconds, LEAST_SHARE), 1)
        else:
            self._ask_again_at = time.monotonic() + UNPACED_SECONDS
