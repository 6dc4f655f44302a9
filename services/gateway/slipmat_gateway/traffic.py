"""Who is using this gateway just now, so that one DJ's long work can give way to the requests of the others."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from slipmat_gateway.projector import wait_until

PRESENT_SECONDS = 20
"""A DJ counts as present for this long after a request."""
BRIEF_SECONDS = 0.2
"""A request that lasts longer is a download, a stream or a wait, and nothing gives way to it."""
LONGEST_WAIT_SECONDS = 0.1
"""However busy the others are, long work then takes its next step."""


class Traffic:
    def __init__(self) -> None:
        self._running: dict[object, tuple[str, float]] = {}
        self._latest: list[tuple[str, float]] = []
        """The last request of each of the last two workspaces. One of any two is somebody else's."""

    @contextmanager
    def request(self, workspace: str) -> Iterator[None]:
        key, request = object(), (workspace, time.monotonic())
        self._latest = [request, *(other for other in self._latest if other[0] != workspace)][:2]
        self._running[key] = request
        try:
            yield
        finally:
            del self._running[key]

    def has_others(self, workspace: str) -> bool:
        return any(name != workspace and time.monotonic() - at < PRESENT_SECONDS for name, at in self._latest)

    async def give_way(self, workspace: str) -> None:
        """Wait for other workspaces' requests to be answered."""

        async def answered() -> bool:
            since = time.monotonic() - BRIEF_SECONDS
            return not any(name != workspace and at > since for name, at in self._running.values())

        await wait_until(answered, LONGEST_WAIT_SECONDS)
