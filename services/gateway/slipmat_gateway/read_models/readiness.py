"""Whether a cluster's gateway should be sent requests."""

from contextlib import suppress

from slipmat_gateway.projector import SOURCES
from slipmat_gateway.read_models.store import ReadModels
from slipmat_shared import metrics
from slipmat_shared.contracts.messages import NOBODY, ReadLog, Source
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import Bus

CLOSE_ENOUGH_EVENTS = 100
ASK_SECONDS = 3


class Readiness:
    """A new release may start from empty read models. Until it has filled them, the old replicas should serve."""

    def __init__(self, models: ReadModels, bus: Bus) -> None:
        self._models = models
        self._bus = bus
        self._behind = set(SOURCES)

    async def check(self) -> bool:
        """Having caught up once, it stays ready however busy the services get."""
        waiting = False
        for source in SOURCES:
            position = await self._models.position(source)
            metrics.PROJECTED.labels(source).set(position)
            waiting |= source in self._behind and await self._is_behind(source, position)
        return not waiting

    async def _is_behind(self, source: Source, position: int) -> bool:
        with suppress(Refusal):  # with the service or the broker down, what we have is the best there is
            unread, _ = await self._bus.send(NOBODY, ReadLog(after=position), receiver=source, timeout=ASK_SECONDS)
            if len(unread.entries) > CLOSE_ENOUGH_EVENTS:
                return True
            self._behind.discard(source)
        return False
