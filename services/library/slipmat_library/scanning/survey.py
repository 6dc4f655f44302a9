"""A scan's first pass: which folders differ from the index, and how."""

import heapq
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from slipmat_library.index import FileIndex
from slipmat_library.reading.version import readers_version
from slipmat_library.scanning.arrivals import WATCH_SECONDS, Watched
from slipmat_library.scanning.walk import Listing, Walk
from slipmat_shared.contracts.files import FileState, SourceFile
from slipmat_shared.contracts.messages import new_ordered_id

WATCHED_FOLDERS = 50

Change = tuple[SourceFile | None, SourceFile]
"""An entry as the index has it, if it does, and as it now is."""


@dataclass
class Difference:
    to_read: list[Change] = field(default_factory=list)
    new_cover: list[Change] = field(default_factory=list)
    gone: list[SourceFile] = field(default_factory=list)


class Survey:
    def __init__(self, index: FileIndex, library_id: str, walk: Walk, *, force: bool) -> None:
        self._index, self._library_id, self._walk, self._force = index, library_id, walk, force
        self._known_folders = index.digests(library_id)
        self.changed: list[Listing] = []
        self.vanished_folders: list[bytes] = []
        self.gone: list[SourceFile] = []
        self.unsure: set[str] = set()
        """The fingerprints of entries whose files have changed, and so may hold other audio now."""
        self.files_to_read = 0
        self.last_write_ns = 0
        self._latest: list[tuple[int, bytes, int]] = []
        self._parents: Watched = {}

    @property
    def recently_written(self) -> Watched:
        """The folders that were written to last, and those above them, where a copy may go on to make more."""
        watched, since_ns = Watched(), time.time_ns() - WATCH_SECONDS * 10**9
        for newest_ns, folder, entries in self._latest:
            if newest_ns > since_ns:
                watched[folder] = (newest_ns, entries)
                while folder:
                    folder = os.path.dirname(folder)
                    watched[folder] = self._parents[folder]
        return watched

    def run(self, checkpoint: Callable[[], None]) -> None:
        unseen = dict(self._known_folders)
        for listing in self._walk:
            checkpoint()
            digest = unseen.pop(listing.folder, None)
            if listing.subfolders:
                self._parents[listing.folder] = (listing.newest_ns, listing.entries)
            if listing.newest_ns:
                add = heapq.heappush if len(self._latest) < WATCHED_FOLDERS else heapq.heappushpop
                add(self._latest, (listing.newest_ns, listing.folder, listing.entries))
            if not (listing.empty and digest is None) and (self._force or listing.digest != digest):
                self._note(listing)
        for folder in unseen:
            checkpoint()
            if not self._walk.hides(folder):
                self.vanished_folders.append(folder)
                entries = self._index.in_folder(self._library_id, folder)
                self.gone += [entry for entry in entries if entry.state is not FileState.MISSING]

    def confirm_gone(self) -> None:
        """A share that is reconnecting can show an empty folder for a moment, so each loss needs a second look."""
        back = self._walk.still_listed(entry.path for entry in self.gone)
        self._walk.unreadable.update(back)
        self.gone = [entry for entry in self.gone if entry.path not in back]

    def compare(self, listing: Listing) -> Difference:
        # Where a missing entry shares its path with a present one, the present one is what the path means.
        entries = self._index.in_folder(self._library_id, listing.folder)
        known = {entry.path: entry for entry in sorted(entries, key=lambda e: e.state is not FileState.MISSING)}
        difference = Difference()
        for name, size_bytes, modified_ns in listing.files:
            path = os.path.join(listing.folder, name)
            old = known.pop(path, None)
            if old is None or self._needs_reading(old, (size_bytes, modified_ns)):
                seen = SourceFile(
                    id=new_ordered_id(),
                    library_id=self._library_id,
                    path=path,
                    size_bytes=size_bytes,
                    modified_ns=modified_ns,
                    state=FileState.PENDING,
                    cover=listing.cover,
                )
                difference.to_read.append((old, seen))
            elif old.cover != listing.cover:
                difference.new_cover.append((old, replace(old, cover=listing.cover)))
        difference.gone = [
            entry
            for entry in known.values()
            if entry.state is not FileState.MISSING and not self._walk.hides(entry.path)
        ]
        return difference

    def _note(self, listing: Listing) -> None:
        self.changed.append(listing)
        to_read = listing.entries - len(listing.subfolders)
        if listing.folder in self._known_folders:
            difference = self.compare(listing)
            to_read = len(difference.to_read)
            self.gone += difference.gone
            self.unsure.update(old.fingerprint for old, _ in difference.to_read if old)
        if to_read:
            self.files_to_read += to_read
            self.last_write_ns = max(self.last_write_ns, listing.newest_ns)

    def _needs_reading(self, entry: SourceFile, stamp: tuple[int, int]) -> bool:
        rejected_for_good = entry.state is FileState.UNREADABLE and entry.rejected_by == readers_version()
        settled = (entry.state is FileState.IMPORTED or rejected_for_good) and not entry.retry
        return self._force or not settled or (entry.size_bytes, entry.modified_ns) != stamp
