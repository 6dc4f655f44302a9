"""Remembers the cues and grids that were read from audio files, so that the next import opens only those that changed.

A linked Serato library is read again each time that Serato saves it. Without this, that would read every file's tags
and cover, perhaps over a network.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from slipmat_exchange.in_step.exported_tracks import digest
from slipmat_exchange.transfer import Transfer
from slipmat_formats.collection import CollectionTrack

VERSION = 1
"""Raise it when the same tags should be read differently."""
SETTLE_SECONDS = 3
"""FAT keeps times to two seconds, so a file that was written more recently could change again and keep its stamp."""

_TAGS = msgspec.json.Decoder(CollectionTrack | None)


class TagsCache:
    def __init__(self, transfer: Transfer) -> None:
        self._transfer = transfer
        self._unsaved: list[tuple[str, str, str, bytes]] = []

    def read(self, file: Path, read_tags: Callable[[Path], CollectionTrack | None]) -> CollectionTrack | None:
        workspace, key, status = self._transfer.workspace, digest(os.fspath(file)), file.stat()
        # A program may put the time of modification back after writing tags, but not the time of change.
        stamp = f"{VERSION} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        known = "SELECT tags FROM audio_tags WHERE workspace = ? AND file = ? AND stamp = ?"
        for (tags,) in self._transfer.exchange.database.execute(known, workspace, key, stamp):
            with suppress(msgspec.ValidationError):  # such as a grid that starts before the audio
                return _TAGS.decode(tags)
        is_settled = time.time() - max(status.st_mtime, status.st_ctime) > SETTLE_SECONDS
        found = read_tags(file)
        if is_settled:
            self._unsaved.append((workspace, key, stamp, msgspec.json.encode(found)))
        return found

    def save(self) -> None:
        if self._unsaved:
            with self._transfer.task.transaction():
                self._transfer.exchange.database.execute_many(
                    "INSERT INTO audio_tags (workspace, file, stamp, tags) VALUES (?, ?, ?, ?) "
                    "ON CONFLICT (workspace, file) DO UPDATE SET stamp = excluded.stamp, tags = excluded.tags",
                    self._unsaved,
                )
            self._unsaved = []
