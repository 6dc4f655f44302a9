"""Keeps long work from running ahead of the read models, and makes it give way to other DJs.

An edit is answered once reads show it, and the projector takes events in order. So the edit would wait for every event
that long work had saved before it, however short the transactions were.
"""

import math
import time

from slipmat_shared.contracts.messages import AwaitTurn, Caller, Source, Turn
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import BlockingBus
from slipmat_shared.storage.service import TRANSACTION_SECONDS

WAIT_SECONDS = 2
UNPACED_SECONDS = 10
TRUSTED_SECONDS = 1
"""How long the gateway's word that nobody else is there holds."""
LEAST_SHARE = 1 / 8
"""Transactions get no shorter than this, since some of the projector's cost is the same for any size."""
SMALL_STEP_ITEMS = 16
SMALL_STEP_SECONDS = 0.01


class Pacer:
    """Steps are small until the gateway says that the work's owner is alone."""

    def __init__(self, bus: BlockingBus) -> None:
        self._bus = bus
        self._share = 1.0
        """Of `TRANSACTION_SECONDS`, how much work gives the projector no more than that long to do."""
        self._projected: dict[Source, int] = {}
        self._alone_until = self._unpaced_until = -math.inf

    def seconds(self) -> float:
        """How long the next transaction may last."""
        return self._share * TRANSACTION_SECONDS if self._is_alone() else SMALL_STEP_SECONDS

    def items(self, most: int) -> int:
        """How many the next step may change."""
        return most if self._is_alone() else min(most, SMALL_STEP_ITEMS)

    def wait(self, workspace: str, source: Source, position: int = 0) -> None:
        """Call it after each step, with the position in the log that the step has reached.

        Work goes on unpaced for a while if the gateway is down or far behind.
        """
        began, has_written = time.monotonic(), position > self._projected.get(source, 0)
        if began < self._unpaced_until or (self._is_alone() and not has_written):
            return
        try:
            turn = self._bus.ask(Caller(workspace), AwaitTurn(source, position, WAIT_SECONDS), timeout=WAIT_SECONDS + 1)
        except Refusal:
            turn = Turn.BEHIND
        now = time.monotonic()
        if turn is Turn.BEHIND:
            self._alone_until = self._unpaced_until = now + UNPACED_SECONDS
            return
        self._alone_until = now + TRUSTED_SECONDS if turn is Turn.ALONE else now
        if has_written:
            self._projected[source] = position
            round_seconds = self._share * TRANSACTION_SECONDS + now - began
            self._share = min(max(self._share * TRANSACTION_SECONDS / round_seconds, LEAST_SHARE), 1)

    def _is_alone(self) -> bool:
        return time.monotonic() < self._alone_until
