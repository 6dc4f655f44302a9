"""Runs the library service."""

import asyncio
import threading
from collections.abc import Callable

from slipmat_library import claims, enrichment, library_handlers, uploads
from slipmat_library.application import Library
from slipmat_library.deleting import handlers as deleting
from slipmat_library.deleting import steps
from slipmat_library.scanning import handlers as scanning
from slipmat_library.scanning.runner import attend
from slipmat_shared.contracts.libraries import Holder
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import commits, repeat, together

POLL_SECONDS = 2
STOP_SECONDS = 2
HOUR_SECONDS = 3600


def host(library: Library) -> Host:
    tables = (library_handlers.ROUTES, scanning.ROUTES, uploads.ROUTES, deleting.ROUTES)
    return Host(library, tables, follows=(Source.CATALOG, Source.GATEWAY))


def take_over(library: Library) -> None:
    """For a process that knows itself to be the only one: every claim is its own, and goes on where it stopped."""
    with library.transaction():
        for library_id in library.leases.names():
            library.leases.grant(library_id, claims.UNATTENDED, claims.LEASE_SECONDS)
        uploads.follow_data_dir(library)
    uploads.clear_abandoned(library, older_than_seconds=0)


async def run(library: Library, bus: Bus) -> None:
    try:
        await together(
            host(library).run(bus),
            _run_scans(library),
            _drain("delete", library, steps.advance),
            _drain("find cover art", library, enrichment.enrich),
            repeat("clear uploads", lambda: asyncio.to_thread(uploads.clear_abandoned, library), HOUR_SECONDS),
            repeat("tend libraries", lambda: asyncio.to_thread(tend, library), POLL_SECONDS),
        )
    finally:
        library.upload_readers.close()


def tend(library: Library) -> None:
    """End lapsed claims, start the scans that nobody has to ask for, and let idle readers go."""
    for library_id in library.leases.lapsed():
        with library.transaction():
            if not claims.holder(library, entry := library.load(library_id)) and not library.leases.holder(library_id):
                claims.evict(library, entry, claims.LAPSED)
    scanning.start_unasked(library)
    library.readers.release_idle()
    library.upload_readers.release_idle()


async def _drain(name: str, library: Library, step: Callable[[Library], bool]) -> None:
    """After every commit, take short steps until there is nothing left to do."""

    async def until_done() -> None:
        while await asyncio.to_thread(step, library):
            pass

    with commits(library) as committed:
        await repeat(name, until_done, POLL_SECONDS, committed)


async def _run_scans(library: Library) -> None:
    stopping = threading.Event()
    threads: dict[str, threading.Thread] = {}

    def start_claimed() -> None:
        for claim_id in [claim_id for claim_id, thread in threads.items() if not thread.is_alive()]:
            del threads[claim_id]
        for entry in claims.unattended(library, Holder.SCAN):
            if entry.state.claim and entry.state.claim.id not in threads:
                # A daemon, since a share that has stopped answering must not keep the process from ending.
                thread = threading.Thread(target=attend, args=(library, entry.id, stopping), name="scan", daemon=True)
                thread.start()
                threads[entry.state.claim.id] = thread

    try:
        with commits(library) as committed:
            await repeat("start scans", lambda: asyncio.to_thread(start_claimed), POLL_SECONDS, committed)
    finally:
        stopping.set()
        library.readers.close()
        for thread in list(threads.values()):
            thread.join(STOP_SECONDS)
