"""Keeps bulk work from running ahead of the read models.

An edit is answered once reads show it, and the projector takes events in order. So the edit would wait for every event
that bulk work had saved before it, however short the transactions were.
"""

import time

from slipmat_shared.contracts.messages import NOBODY, AwaitProjection
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import BlockingBus
from slipmat_shared.storage.service import Service

WAIT_SECONDS = 2
UNPACED_SECONDS = 10


class Pacer:
    def __init__(self, service: Service, bus: BlockingBus) -> None:
        self._service = service
        self._bus = bus
        self._last_head = 0
        self._ask_again_at = 0.0

    def wait(self) -> None:
        """Call it between two transactions. Work goes on unpaced for a while if the gateway is down or far behind.

        It waits for the transaction before the last, so that one is projected while the next is made.
        """
        wanted, self._last_head = self._last_head, self._service.head()
        if wanted in (0, self._last_head) or time.monotonic() < self._ask_again_at:
            return
        try:
            query = AwaitProjection(self._service.source, wanted, WAIT_SECONDS)
            reached = self._bus.ask(NOBODY, query, timeout=WAIT_SECONDS + 1)
        except Refusal:
            reached = False
        if not reached:
            self._ask_again_at = time.monotonic() + UNPACED_SECONDS
