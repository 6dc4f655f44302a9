"""Runs the library service."""

import asyncio
import threading
from collections.abc import Callable

from slipmat_library import claims, cover_art, library_handlers, uploads
from slipmat_library.application import LibraryService
from slipmat_library.deleting import handlers as deleting
from slipmat_library.deleting import steps
from slipmat_library.scanning import handlers as scanning
from slipmat_library.scanning.runner import run_scan
from slipmat_shared.contracts.libraries import Holder
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import commits, repeat, together

POLL_SECONDS = 2
STOP_SECONDS = 2
HOUR_SECONDS = 3600


def host(service: LibraryService) -> Host:
    tables = (library_handlers.ROUTES, scanning.ROUTES, uploads.ROUTES, deleting.ROUTES)
    return Host(service, tables, follows=(Source.CATALOG, Source.GATEWAY))


def take_over(service: LibraryService) -> None:
    """For a process that knows itself to be the only one: every claim is its own, and goes on where it stopped."""
    with service.transaction():
        for library_id in service.leases.names():
            service.leases.grant(library_id, claims.NO_WORKER, claims.LEASE_SECONDS)
        uploads.follow_data_dir(service)
    uploads.clear_abandoned(service, older_than_seconds=0)


async def run(service: LibraryService, bus: Bus) -> None:
    try:
        await together(
            host(service).run(bus),
            _run_scans(service),
            _drain("delete", service, steps.advance),
            _drain("find cover art", service, cover_art.find_missing),
            repeat("clear uploads", lambda: asyncio.to_thread(uploads.clear_abandoned, service), HOUR_SECONDS),
            repeat("maintain libraries", lambda: asyncio.to_thread(maintain, service), POLL_SECONDS),
        )
    finally:
        service.upload_readers.close()


def maintain(service: LibraryService) -> None:
    """End lapsed claims, start the scans that nobody has to ask for, and let idle readers go."""
    for library_id in service.leases.lapsed():
        with service.transaction():
            if not claims.holder(service, library := service.load(library_id)) and not service.leases.holder(
                library_id
            ):
                claims.evict(service, library, claims.LAPSED)
    scanning.start_automatic_scans(service)
    service.readers.release_idle()
    service.upload_readers.release_idle()


async def _drain(name: str, service: LibraryService, step: Callable[[LibraryService], bool]) -> None:
    """After every commit, take short steps until there is nothing left to do."""

    async def until_done() -> None:
        while await asyncio.to_thread(step, service):
            pass

    with commits(service) as committed:
        await repeat(name, until_done, POLL_SECONDS, committed)


async def _run_scans(service: LibraryService) -> None:
    stopping = threading.Event()
    threads: dict[str, threading.Thread] = {}

    def start_claimed() -> None:
        for claim_id in [claim_id for claim_id, thread in threads.items() if not thread.is_alive()]:
            del threads[claim_id]
        for library in claims.awaiting_worker(service, Holder.SCAN):
            if library.state.claim and library.state.claim.id not in threads:
                # A daemon, since a share that has stopped answering must not keep the process from ending.
                thread = threading.Thread(
                    target=run_scan, args=(service, library.id, stopping), name="scan", daemon=True
                )
                thread.start()
                threads[library.state.claim.id] = thread

    try:
        with commits(service) as committed:
            await repeat("start scans", lambda: asyncio.to_thread(start_claimed), POLL_SECONDS, committed)
    finally:
        stopping.set()
        service.readers.close()
        for thread in list(threads.values()):
            thread.join(STOP_SECONDS)
