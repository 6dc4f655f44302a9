"""Keeps an eye on folders that were being written to, so that files still on their way in are picked up unasked."""

import time
from collections.abc import Sequence

import msgspec

from slipmat_library import roots
from slipmat_library.application import Library
from slipmat_library.entry import LibraryEntry
from slipmat_library.scanning.walk import Walk

WATCH_SECONDS = 120

Watched = dict[bytes, tuple[int, int]]
"""By folder: when one of its files was last written, and how many entries it held."""


def remember(library: Library, entry: LibraryEntry, latest: Sequence[tuple[int, bytes, int]], *, again: bool) -> None:
    """With `again`, a follow-up is due whether or not anything changes."""
    since_ns = time.time_ns() - WATCH_SECONDS * 10**9
    watched: Watched = {folder: (ns, entries) for ns, folder, entries in latest if ns > since_ns}
    if again:
        watched[b""] = (-1, -1)
    forget(library, entry.id)
    if watched and not entry.state.uploads:
        row = (entry.id, library.now() + WATCH_SECONDS, msgspec.msgpack.encode(watched))
        library.database.execute("INSERT INTO watches VALUES (?, ?, ?)", *row)


def forget(library: Library, library_id: str) -> None:
    library.database.execute("DELETE FROM watches WHERE library_id = ?", library_id)


def is_watched(library: Library, library_id: str) -> bool:
    return bool(library.database.execute("SELECT 1 FROM watches WHERE library_id = ?", library_id))


def stirring(library: Library) -> list[str]:
    """The libraries in whose watched folders something has arrived."""
    found = []
    for library_id, expires_at, packed in library.database.execute("SELECT * FROM watches"):
        state = library.load(library_id).state
        walk = Walk(state.root, state.type, roots.real(library.settings.data_dir))
        watched = msgspec.msgpack.decode(packed, type=Watched)
        if state.claim:
            continue
        if not state.removed and any(_has_grown(walk, folder, *seen) for folder, seen in watched.items()):
            found.append(library_id)
        elif expires_at < library.now():
            with library.transaction():
                library.database.execute(
                    "DELETE FROM watches WHERE library_id = ? AND expires_at = ?", library_id, expires_at
                )
    return found


def _has_grown(walk: Walk, folder: bytes, newest_ns: int, entries: int) -> bool:
    try:
        listing = walk.look(folder)
    except OSError:
        return False
    return listing.newest_ns > newest_ns or listing.entries > entries
