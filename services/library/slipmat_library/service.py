"""Runs the library service."""

import asyncio
from functools import partial

from slipmat_library import claims, cover_art, library_handlers, threads
from slipmat_library.application import LibraryService
from slipmat_library.deleting import handlers as deleting
from slipmat_library.deleting import steps, trash
from slipmat_library.scanning import handlers as scanning
from slipmat_library.scanning.runner import run_scan
from slipmat_library.scanning.watcher import Watcher
from slipmat_library.uploading import covers, storage
from slipmat_library.uploading import handlers as uploading
from slipmat_library.writing import expiring
from slipmat_library.writing import handlers as writing
from slipmat_shared.contracts.libraries import Holder
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import repeat, together
from slipmat_shared.messaging.task_runner import TaskRunner

POLL_SECONDS = 2
HOUR_SECONDS = 3600


def host(service: LibraryService) -> Host:
    tables = [module.ROUTES for module in (library_handlers, scanning, uploading, deleting, trash, writing)]
    return Host(service, tables, follows=(Source.CATALOG, Source.GATEWAY))


def take_over(service: LibraryService) -> None:
    """For a process that knows itself to be the only one: every claim is its own, and goes on where it stopped."""
    with service.transaction():
        claims.take_over(service)
    service.tasks.take_over()
    storage.follow_data_dir(service)
    storage.clear_abandoned(service, older_than_seconds=0)


async def run(service: LibraryService, bus: Bus) -> None:
    try:
        await together(
            host(service).run(bus),
            threads.keep_running(service, partial(_waiting_jobs, service)),
            TaskRunner(service, (*trash.TASKS, *writing.TASKS), bus).run(),
            _close_readers_on_stop(service),
            repeat(
                "retry unreadable files", lambda: asyncio.to_thread(scanning.retry_unreadable, service), HOUR_SECONDS
            ),
            repeat("clear uploads", lambda: asyncio.to_thread(clear_uploads, service), HOUR_SECONDS),
            repeat("expire old tags", lambda: asyncio.to_thread(expiring.expire, service), HOUR_SECONDS),
            repeat("maintain libraries", lambda: asyncio.to_thread(maintain, service), POLL_SECONDS),
        )
    finally:
        service.upload_readers.close()


def maintain(service: LibraryService) -> None:
    claims.expire(service)
    cover_art.resume_postponed(service)
    service.readers.release_idle()
    service.upload_readers.release_idle()


def clear_uploads(service: LibraryService) -> None:
    storage.clear_abandoned(service)
    covers.clear_unused(service)


async def _close_readers_on_stop(service: LibraryService) -> None:
    """So that a scan that is waiting for a decoder stops at once."""
    try:
        await asyncio.Future()
    finally:
        service.readers.close()


def _waiting_jobs(service: LibraryService) -> dict[str, threads.Job]:
    jobs: dict[str, threads.Job] = {}
    for library_id, claim in claims.awaiting_worker(service, Holder.SCAN).items():
        jobs[f"scan {claim.id}"] = partial(run_scan, service, library_id)
    for deletion_id in steps.waiting(service):
        jobs[f"delete {deletion_id}"] = partial(steps.take_next_step, service, deletion_id)
    for library in cover_art.libraries_due(service):
        jobs[f"find cover art {library.id}"] = partial(cover_art.find_some, service, library)
    for library_id in service.folder_library_ids():
        jobs[f"watch {library_id}"] = Watcher(service, library_id).run
    return jobs
