"""An export in a folder that may hold an earlier one, and other people's files.

A journal in the folder lists each file that Slipmat wrote, before the file appears. A file is Slipmat's to replace or
remove only while it still has the size and checksum in the journal. The index, such as `rekordbox.xml`, goes first
and comes back last.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from slipmat_exchange.destinations.destination import (
    DRAFTS_FOLDER,
    SET_ASIDE_FOLDER,
    checksum,
    flush_to_disk,
    misread,
    require_room,
)
from slipmat_exchange.exporting.places import AUDIO_FOLDER
from slipmat_formats.names import Names, folded
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.errors import conflict
from slipmat_shared.files import sync_folder, write_atomically

PLAYLIST_FOLDER = "Playlists"


class _Written(Struct, frozen=True):
    name: str
    size_bytes: int
    crc32: int
    track_id: str | None
    """None for a document."""
    recipe: str


class Folder:
    def __init__(self, root: Path, kind: str, index: str, check: Callable[[], None]) -> None:
        self.removed = self.set_aside = 0
        self.root, self._index, self._check = root, index, check
        self._journal = root / f".slipmat-{kind}.jsonl"
        self._lock = threading.Lock()
        self._unfinished = False
        own_folders = set(map(folded, (AUDIO_FOLDER, PLAYLIST_FOLDER, SET_ASIDE_FOLDER, index.partition("/")[0])))
        self.holds_earlier_export = self._journal.exists()
        found = dict(_listing(root, own_folders)) if root.exists() else {}
        present = {folded(name) for name, is_folder in found.items() if not is_folder}
        self._written = {entry.name: entry for entry in self._read_journal() if folded(entry.name) in present}
        self._by_track = {entry.track_id: entry for entry in self._written.values()}
        documents = {folded(entry.name) for entry in self._written.values() if entry.track_id is None}
        if folded(index) in set(map(folded, found)) - documents:
            detail = f"{root} has a {index} that Slipmat did not write. Move it, or choose another folder."
            raise conflict("folder_in_use", detail)
        self.names = Names([index, *(present - documents)], (name for name, is_folder in found.items() if is_folder))

    def earlier(self, track_id: str) -> tuple[str, str] | None:
        entry = self._by_track.get(track_id)
        return (entry.name, entry.recipe) if entry else None

    def has_been_edited(self) -> bool:
        """Whether a program has written to the earlier export, or beside its index, since that was finished."""
        if not self._written:
            return False
        beside_index = (self.root / self._index).parent.rglob("*")
        return any(map(self._is_newer, (*(self.root / name for name in self._written), *beside_index)))

    def accept_edits(self, *, in_documents: bool) -> None:
        """Once the edits have been imported, the edited files are Slipmat's again, to keep or to replace."""
        for entry in list(self._written.values()):
            if (entry.track_id or in_documents) and self._is_newer(path := self.root / entry.name):
                with path.open("rb", buffering=0) as reader:
                    size_bytes, crc32 = checksum(reader, self._check)
                self._written[entry.name] = replace(entry, size_bytes=size_bytes, crc32=crc32)

    def begin(self, size_bytes: int) -> None:
        shutil.rmtree(self.root / DRAFTS_FOLDER, ignore_errors=True)
        require_room(self.root, size_bytes)
        (self.root / DRAFTS_FOLDER).mkdir(parents=True)
        self._unfinished = True
        self._save_journal()
        self._withdraw_documents()

    def reuse(self, name: str, recipe: str) -> int | None:
        entry = self._written.get(name)
        return entry.size_bytes if entry and entry.recipe == recipe and self._intact(entry, self._check) else None

    def put(self, name: str, source: Path, track_id: str | None = None, recipe: str = "") -> None:
        draft, path = self.root / DRAFTS_FOLDER / new_id(), self.root / name
        with source.open("rb", buffering=0) as reader, draft.open("xb") as writer:
            entry = _Written(name, *checksum(reader, self._check, writer), track_id, recipe)
            flush_to_disk(writer)
        with draft.open("rb", buffering=0) as reader:
            if checksum(reader, self._check) != (entry.size_bytes, entry.crc32):
                raise misread(name)
        self._clear(name, self._check)
        with self._lock, self._journal.open("ab") as journal:
            journal.write(msgspec.json.encode(entry) + b"\n")
            self._written[name] = entry
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(path)

    def finish(self, index: Path, wanted: Callable[[str, str], bool]) -> None:
        for entry in list(self._written.values()):
            if entry.track_id and not wanted(entry.track_id, entry.name):
                if self._intact(entry, self._check):
                    (self.root / entry.name).unlink()
                    self.removed += 1
                    with suppress(OSError):  # it holds something else
                        (self.root / entry.name).parent.rmdir()
                del self._written[entry.name]
        self._save_journal()
        self._sync_folders({PurePosixPath(name).parent for name in self._written} | {PurePosixPath(AUDIO_FOLDER)})
        self.put(self._index, index)
        self._save_journal()
        self._sync_folders({PurePosixPath(), PurePosixPath(self._index).parent})
        self._unfinished = False

    def close(self) -> None:
        shutil.rmtree(self.root / DRAFTS_FOLDER, ignore_errors=True)
        if self._unfinished:
            with suppress(OSError):  # the disk may be gone
                self._withdraw_documents()

    def _withdraw_documents(self) -> None:
        documents = [entry.name for entry in self._written.values() if entry.track_id is None]
        for name in sorted(documents, key=lambda name: name != self._index):
            self._clear(name, lambda: None)

    def _clear(self, name: str, check: Callable[[], None]) -> None:
        """Free a name. Whatever is there and is not as Slipmat wrote it may be someone's work, so it is kept."""
        path, entry = self.root / name, self._written.get(name)
        if entry and self._intact(entry, check):
            path.unlink()
        elif os.path.lexists(path):
            with self._lock:
                kept = self.root / self.names.claim([SET_ASIDE_FOLDER], path.stem, path.suffix)
                kept.parent.mkdir(exist_ok=True)
                path.rename(kept)
                self.set_aside += 1
        self._written.pop(name, None)

    def _intact(self, entry: _Written, check: Callable[[], None]) -> bool:
        path = self.root / entry.name
        if path.is_symlink() or not path.is_file() or path.stat().st_size != entry.size_bytes:
            return False
        with path.open("rb", buffering=0) as reader:
            return checksum(reader, check) == (entry.size_bytes, entry.crc32)

    def _is_newer(self, path: Path) -> bool:
        """Damage does not change a file's time, so a damaged copy is never taken for an edited one."""
        return path.is_file() and path.stat().st_mtime_ns > self._journal.stat().st_mtime_ns

    def _read_journal(self) -> Iterator[_Written]:
        with suppress(FileNotFoundError), self._journal.open("rb") as journal:
            for line in journal:
                with suppress(msgspec.DecodeError, RecursionError):  # a line that was cut short or damaged
                    yield msgspec.json.decode(line, type=_Written)

    def _save_journal(self) -> None:
        write_atomically(self._journal, msgspec.json.Encoder().encode_lines(self._written.values()))

    def _sync_folders(self, folders: set[PurePosixPath]) -> None:
        for folder in folders:
            with suppress(OSError):  # not every file system can
                sync_folder(self.root / folder)


def _listing(folder: Path, own_folders: set[str], prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Each name that an export's could clash with, and whether it is a real folder. Links are never followed."""
    for entry in list(os.scandir(folder)):
        name, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        yield name, is_folder
        if is_folder and name.count("/") < 2 and folded(name.partition("/")[0].partition(" (")[0]) in own_folders:
            yield from _listing(Path(entry.path), own_folders, f"{name}/")
