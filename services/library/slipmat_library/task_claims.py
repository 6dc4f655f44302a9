"""The claims that tasks hold on libraries. A task waits for its claim, and releases it however it ends."""

from collections.abc import Iterable
from typing import Any

from slipmat_library import claims
from slipmat_library.application import LibraryService
from slipmat_shared.contracts.libraries import Claim, Holder, LibraryState
from slipmat_shared.messaging.task import Task

POLL_SECONDS = 0.1

LibraryTask = Task[LibraryService, Any]


def refuse_during_scan(service: LibraryService, library_ids: Iterable[str]) -> None:
    """A person's scan can take hours, so it is not waited for. Any other holder is."""
    for library in map(service.load, library_ids):
        if claims.holder(service, library) is Holder.SCAN:
            raise library.busy()


def take(task: LibraryTask, library_id: str, holder: Holder) -> LibraryState:
    """A library that has been removed is returned without a claim."""
    service = task.service
    while True:
        with task.transaction():
            library = service.load(library_id)
            if library.state.removed or claims.holds(service, library_id, task.id):
                return library.state
            if not claims.holder(service, library) and not library.state.next_scan:
                claims.take(service, library, Claim(id=task.id, holder=holder))
                return library.state
        task.stop.wait(POLL_SECONDS)


def release_all(task: LibraryTask) -> None:
    with task.service.transaction():
        for library in task.service.libraries(task.workspace):
            claims.release(task.service, library.id, task.id)
