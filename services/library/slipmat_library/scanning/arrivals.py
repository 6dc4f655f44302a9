"""Polls the folders that were being written to during a scan, for files that were still on their way in."""

import time
from typing import Literal

import msgspec

from slipmat_library import roots
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.scanning.walk import Walk
from slipmat_shared.contracts.libraries import LibraryState

SETTLE_SECONDS = 1.0
"""A file is read only once it has stood still this long."""
COPY_SETTLE_SECONDS = 5.0
"""An automatic scan imports a copy of a track only once the whole library has stood still this long.

A folder that is moved to another disk is copied first and deleted afterwards, and its files must keep their tracks.
"""
WATCH_SECONDS = 120

Watched = dict[bytes, tuple[int, int]]
"""By folder: when one of its files was last written, and how many entries it held."""


def remember(service: LibraryService, library: Library, folders: Watched, *, owed: bool) -> None:
    """A follow-up is `owed` for files that had to be passed over, whether or not anything changes."""
    forget(service, library.id)
    if (folders or owed) and not library.state.uploads:
        row = (library.id, service.now() + WATCH_SECONDS, msgspec.msgpack.encode((folders, owed)))
        service.database.execute("INSERT INTO watches VALUES (?, ?, ?)", *row)


def forget(service: LibraryService, library_id: str) -> None:
    service.database.execute("DELETE FROM watches WHERE library_id = ?", library_id)


def is_due(service: LibraryService, library: LibraryState) -> bool:
    """Whether something has arrived. A file that only goes on growing, like a recording, has not yet."""
    rows = service.database.execute("SELECT expires_at, folders FROM watches WHERE library_id = ?", library.id)
    if not rows:
        return False
    ((expires_at, packed),) = rows
    folders, owed = msgspec.msgpack.decode(packed, type=tuple[Watched, bool])
    walk = Walk(library.root, library.type, roots.real(service.settings.data_dir))
    news = {_news(walk, folder, *seen) for folder, seen in folders.items()}
    if "arrived" in news or (owed and "growing" not in news):
        return True
    if "growing" not in news and expires_at < service.now():
        with service.transaction():
            statement = "DELETE FROM watches WHERE library_id = ? AND expires_at = ?"
            service.database.execute(statement, library.id, expires_at)
    return False


def _news(walk: Walk, folder: bytes, newest_ns: int, entries: int) -> Literal["arrived", "growing"] | None:
    try:
        listing = walk.look(folder)
    except OSError:
        return None
    if listing.entries > entries:
        return "arrived"
    if listing.newest_ns > newest_ns:
        return "growing" if abs(time.time() - listing.newest_ns / 1e9) < SETTLE_SECONDS else "arrived"
    return None
