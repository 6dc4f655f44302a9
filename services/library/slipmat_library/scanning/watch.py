"""Keeps an eye on folders that were being written to, so that files still on their way in are picked up unasked."""

import time
from typing import Literal

import msgspec

from slipmat_library import roots
from slipmat_library.application import Library
from slipmat_library.entry import LibraryEntry
from slipmat_library.scanning.walk import Walk

SETTLE_SECONDS = 1.0
"""A file is read only once it has stood still this long."""
WATCH_SECONDS = 120

Watched = dict[bytes, tuple[int, int]]
"""By folder: when one of its files was last written, and how many entries it held."""


def remember(library: Library, entry: LibraryEntry, folders: Watched, *, owed: bool) -> None:
    """A follow-up is `owed` for files that had to be passed over, whether or not anything changes."""
    forget(library, entry.id)
    if (folders or owed) and not entry.state.uploads:
        row = (entry.id, library.now() + WATCH_SECONDS, msgspec.msgpack.encode((folders, owed)))
        library.database.execute("INSERT INTO watches VALUES (?, ?, ?)", *row)


def forget(library: Library, library_id: str) -> None:
    library.database.execute("DELETE FROM watches WHERE library_id = ?", library_id)


def is_watched(library: Library, library_id: str) -> bool:
    return bool(library.database.execute("SELECT 1 FROM watches WHERE library_id = ?", library_id))


def due(library: Library) -> list[str]:
    """The libraries in which something has arrived. A file that only goes on growing, like a recording, has not yet."""
    found = []
    for library_id, expires_at, packed in library.database.execute("SELECT * FROM watches"):
        state = library.load(library_id).state
        if state.claim:
            continue
        folders, owed = msgspec.msgpack.decode(packed, type=tuple[Watched, bool])
        walk = Walk(state.root, state.type, roots.real(library.settings.data_dir))
        news = {_news(walk, folder, *seen) for folder, seen in folders.items()}
        if "arrived" in news or (owed and "growing" not in news):
            found.append(library_id)
        elif "growing" not in news and expires_at < library.now():
            with library.transaction():
                statement = "DELETE FROM watches WHERE library_id = ? AND expires_at = ?"
                library.database.execute(statement, library_id, expires_at)
    return found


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
