"""A cluster process's own port: `/healthz`, `/readyz` and `/metrics`."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http.server import ThreadingHTTPServer

import msgspec
from prometheus_client import MetricsHandler

from slipmat_shared import metrics
from slipmat_shared.messaging.loops import repeat

CHECK_EVERY_SECONDS = 2
CHECK_TIMEOUT_SECONDS = 10
STUCK_SECONDS = 60

Check = Callable[[], Awaitable[object]]
"""It fails by raising, or by returning False."""


class Health:
    """Checks run in the background, so a probe costs nothing and is answered even when the event loop is stuck."""

    def __init__(self) -> None:
        self._checks: dict[str, Check] = {}
        self._required: set[str] = set()
        self._passed: dict[str, bool] = {}
        self._checked_at = time.monotonic()

    def watch(self, name: str, check: Check, *, required: bool = True) -> None:
        """The process is ready once it has a required check, and while all of them pass."""
        self._checks[name] = check
        if required:
            self._required = self._required | {name}

    @property
    def alive(self) -> bool:
        """An outage elsewhere is no reason to restart this process, so only its own event loop counts."""
        return time.monotonic() - self._checked_at < STUCK_SECONDS

    @property
    def ready(self) -> bool:
        return self.alive and bool(self._required) and all(map(self._passed.get, self._required))

    async def serve(self, host: str, port: int) -> None:
        with ThreadingHTTPServer((host, port), self._handler()) as server:
            threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
            try:
                await repeat("check health", self._check_all, CHECK_EVERY_SECONDS)
            finally:
                server.shutdown()

    async def _check_all(self) -> None:
        names = list(self._checks)
        self._passed = dict(zip(names, await asyncio.gather(*map(self._check, names)), strict=True))
        self._checked_at = time.monotonic()

    async def _check(self, name: str) -> bool:
        passed = False
        with suppress(Exception):  # whatever depends on the same thing logs the cause
            async with asyncio.timeout(CHECK_TIMEOUT_SECONDS):
                passed = await self._checks[name]() is not False
        metrics.HEALTHY.labels(name).set(passed)
        return passed

    def _handler(self) -> type[MetricsHandler]:
        health = self

        class Handler(MetricsHandler):
            timeout = CHECK_TIMEOUT_SECONDS

            def do_GET(self) -> None:
                if self.path == "/metrics":
                    return super().do_GET()
                if (good := {"/healthz": health.alive, "/readyz": health.ready}.get(self.path)) is None:
                    return self.send_error(404)
                self.send_response(200 if good else 503)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(msgspec.json.encode(health._passed))
                return None

        return Handler
