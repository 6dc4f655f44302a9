"""Recognises a file at a new path as one that has left its old path."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cache

from slipmat_library import claims
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.scanning.walk import holds_anything
from slipmat_shared import paths
from slipmat_shared.contracts.files import FileState, SourceFile
from slipmat_shared.contracts.libraries import Holder


class Vacancies:
    """The workspace's entries whose files are no longer where they were. A copy of a file never takes its entry."""

    def __init__(self, service: LibraryService, scanned: Library) -> None:
        self._service = service
        self._scanned = scanned
        self._by_likeness: defaultdict[Hashable, list[SourceFile]] = defaultdict(list)
        self._looked_up: set[str] = set()
        self._owner = cache(service.load)
        self.taken: set[str] = set()
        self.still_in_place: set[str] = set()
        """The fingerprints, among those looked up, of entries whose files have not left."""

    def add(self, entries: Iterable[SourceFile]) -> None:
        for entry in entries:
            for likeness in _likenesses(entry):
                self._by_likeness[likeness].append(entry)

    def look_up(self, fingerprints: Iterable[str]) -> None:
        """Add entries that went missing before this scan, or from another of the workspace's libraries."""
        wanted = set(fingerprints) - self._looked_up
        self._looked_up |= wanted
        for entry in self._service.index.with_fingerprints(self._scanned.workspace, wanted):
            if self._has_left(entry):
                self.add([entry])
            else:
                self.still_in_place.add(entry.fingerprint)

    def take(self, file: SourceFile) -> SourceFile | None:
        """Of several entries with the file's audio, the one most like it."""
        for likeness in _likenesses(file) if file.fingerprint in self._by_likeness else ():
            entries = self._by_likeness.get(likeness, [])
            while entries:
                if (entry := entries.pop()).id not in self.taken:
                    self.taken.add(entry.id)
                    return entry
        return None

    def _has_left(self, entry: SourceFile) -> bool:
        if entry.library_id == self._scanned.id:
            return entry.state is not FileState.IMPORTED
        owner = self._owner(entry.library_id)
        if owner.state.removed or entry.state is FileState.MISSING:
            return True
        try:
            os.stat(os.path.join(owner.state.root, entry.path))
        except FileNotFoundError:
            # An inbox that has been emptied is still the same folder. The mount point of an absent share is not.
            root, inode = owner.state.root, owner.state.root_inode
            return holds_anything(root) or (inode is not None and paths.device_and_inode(root) == inode)
        except OSError:
            pass
        return False


def being_deleted_from(service: LibraryService, library_id: str) -> bool:
    """If so, none of its entries may move out. Takes over a lapsed claim, which would otherwise stand in the way."""
    library = service.load(library_id)
    if not library.state.claim or library.state.claim.holder is Holder.SCAN:
        return False
    if claims.holder(service, library):
        return True
    claims.evict(service, library, claims.LAPSED)
    return False


def _likenesses(file: SourceFile) -> tuple[Hashable, ...]:
    audio, name, stamp = file.fingerprint, os.path.basename(file.path), (file.size_bytes, file.modified_ns)
    return (audio, file.path, None), (audio, name, stamp), (audio, stamp), (audio, name), audio
