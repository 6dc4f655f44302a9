"""The files on a stick, written so that pulling it at any moment leaves a whole library.

A file appears under its name only when it is complete. Nothing that the old database names is touched until all that
the new one names is safely there. Then the changed files and the databases are renamed into place, and only after
that is anything removed.
"""

import os
import shutil
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

import msgspec

from slipmat_exchange.destinations.destination import (
    DRAFTS_FOLDER,
    SET_ASIDE_FOLDER,
    disk_full,
    flush_to_disk,
    free_bytes,
    misread,
)
from slipmat_formats.names import Names
from slipmat_formats.stick.journal import AudioWritten, Journal, Line
from slipmat_formats.stick.places import AUDIO_FOLDER, JOURNAL, MAX_NAME, Stick
from slipmat_formats.stick.text import displayable
from slipmat_shared import paths
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import conflict
from slipmat_shared.files import sync_folder, sync_to_disk, write_atomically

ANALYSIS_SHARE = 0.04
"""What a track's analysis files and cover need beside its audio, as a share of a 320 kbps MP3."""

_SAMPLE_BYTES = 16 << 10
_DATABASE_BYTES = 1 << 20


class StickFiles:
    """Takes the copies of an export, as a destination does. Its methods are called from several threads."""

    def __init__(
        self, stick: Stick, journal: Journal, check: Callable[[], None], abandoned: Iterable[AudioWritten] = ()
    ) -> None:
        """`abandoned` are copies that no library lists."""
        self.stick, self.journal = stick, journal
        self.removed = self.set_aside = 0
        self.untouched: set[str] = set()
        """Analysis files, pictures and databases that an earlier export left, and that are still right."""
        self._root, self._check = stick.root, check
        self._abandoned = list(abandoned)
        self._device = _device_of(stick.root)
        self._lock = threading.Lock()
        self._open_files = ExitStack()
        self._replacements: list[tuple[Path, Path]] = []
        self._changed_folders: set[Path] = set()
        found = dict(_listing(stick.root / AUDIO_FOLDER, AUDIO_FOLDER))
        self.names = Names([name for name in found if not found[name]], [name for name in found if found[name]])
        self._by_track: dict[str, list[AudioWritten]] = {}
        self._reused: dict[str, tuple[str, str]] = {}
        for audio in journal.audio.values():
            self._by_track.setdefault(audio.track_id, []).append(audio)

    def name_for(self, track: Track, suffix: str, recipe: str) -> str:
        """Changed audio gets a new name, since the old library needs the old file until the very end."""
        for audio in reversed(self._by_track.get(track.id, [])):
            if audio.recipe == recipe and audio.path.endswith(suffix) and self._has_its_size(audio):
                self._reused[track.id] = audio.path[1:], recipe
                return audio.path[1:]
        return claim_name(self.names, track, suffix)

    def earlier(self, track_id: str) -> tuple[str, str] | None:
        return self._reused.get(track_id)

    def begin(self, size_bytes: int) -> None:
        self._require_present()
        shutil.rmtree(self._root / DRAFTS_FOLDER, ignore_errors=True)
        # An export that filled the stick must not keep out a smaller set.
        for audio in self._abandoned:
            if self._reused.get(audio.track_id) != (audio.path[1:], audio.recipe):
                self.remove_audio(audio)
        if shortage := lack_of_room(self._root, size_bytes, holds_library=bool(self.journal.audio)):
            raise disk_full(shortage)
        (self._root / DRAFTS_FOLDER).mkdir(parents=True)
        self._device = _device_of(self._root)
        self._journal_file = self._open_files.enter_context((self._root / JOURNAL).open("ab"))
        # An interruption may have left half a line, which would swallow the next.
        self._journal_file.write(b"\n")

    def reuse(self, name: str, recipe: str) -> int | None:
        audio = self.journal.audio.get(f"/{name}")
        return audio.size_bytes if audio and self._reused.get(audio.track_id) == (name, recipe) else None

    def put(self, name: str, source: Path, track_id: str | None = None, recipe: str = "") -> None:
        assert track_id
        self._check()
        draft = self._root / DRAFTS_FOLDER / new_id()
        shutil.copyfile(source, draft)
        with draft.open("ab") as file:
            flush_to_disk(file)
        written = audio_written(name, source, track_id, recipe)
        if sample(draft) != (written.size_bytes, written.sample_checksum):
            raise misread(name)
        self.record(written)
        # A copy that outlived its line would pass for someone else's music, and never be removed.
        sync_to_disk(self._journal_file.fileno())
        self._move(draft, self.path(name))

    def add(self, line: Line, contents: Mapping[str, bytes]) -> None:
        """New files appear at once. Those that take another's place wait for `switch`."""
        drafts = {self.path(name): self._draft(content) for name, content in contents.items()}
        self.record(line)
        for path, draft in drafts.items():
            if path.exists():
                self._replacements.append((draft, path))
            else:
                self._move(draft, path)

    def record(self, line: Line) -> None:
        with self._lock:
            self._journal_file.write(msgspec.json.encode(line) + b"\n")
            self._journal_file.flush()
            self.journal.add(line)

    def keep_aside(self, path: Path) -> None:
        """Copy a file that is someone else's work, before it is replaced or removed."""
        self._require_present()
        folder = self._root / SET_ASIDE_FOLDER
        folder.mkdir(exist_ok=True)
        name = Names(os.listdir(folder)).claim([], path.stem, path.suffix)
        write_atomically(folder / name, path.read_bytes())
        self.set_aside += 1

    def switch(self, line: Line, databases: Mapping[str, bytes], stale: Iterable[Path]) -> None:
        """Make the new library the one that players see. It cannot be cancelled half-way."""
        drafts = {self.stick.database(name): self._draft(content) for name, content in databases.items()}
        self.record(line)
        sync_to_disk(self._journal_file.fileno())
        self._open_files.close()
        self._sync_folders()
        self._check()
        for draft, path in self._replacements:
            self._move(draft, path)
        for path in stale:
            path.unlink(missing_ok=True)
        for path, draft in drafts.items():
            self._move(draft, path)
        self._sync_folders()

    def remove_audio(self, audio: AudioWritten) -> None:
        """A file that has changed since it was written is someone's work, and stays."""
        if self._is_intact(audio):
            self.remove(audio.path)

    def remove(self, name: str) -> None:
        found = self.stick.file(name)
        path = self.path(found.relative_to(self._root).as_posix() if found else name)
        path.unlink(missing_ok=True)
        with suppress(OSError):  # it holds something else
            for folder in path.parents[:2]:
                folder.rmdir()

    def compact(self, lines: Iterable[Line]) -> None:
        self._require_present()
        write_atomically(self._root / JOURNAL, msgspec.json.Encoder().encode_lines(list(lines)))

    def close(self) -> None:
        with suppress(OSError):  # the stick may be gone
            self._open_files.close()
        shutil.rmtree(self._root / DRAFTS_FOLDER, ignore_errors=True)

    def path(self, name: str) -> Path:
        """Where a file is written or removed. Through a link, that could be in a library."""
        path = self._root / name.lstrip("/")
        if any(folder.is_symlink() for folder in path.parents[: name.strip("/").count("/")]):
            raise conflict("folder_in_use", f"A folder above {path} is a link. Export to a stick or a plain folder.")
        return path

    def _require_present(self) -> None:
        """Where a pulled stick was, a folder would be made on this machine's own disk, and filled instead."""
        if self._device is not None and _device_of(self._root) != self._device:
            raise conflict("export_gone", f"The stick is no longer at {self._root}. Plug it in, and export again.")

    def _has_its_size(self, audio: AudioWritten) -> bool:
        file = self.stick.file(audio.path)
        return bool(file and file.lstat().st_size == audio.size_bytes)

    def _is_intact(self, audio: AudioWritten) -> bool:
        file = self.stick.file(audio.path)
        return bool(file and not file.is_symlink() and sample(file) == (audio.size_bytes, audio.sample_checksum))

    def _draft(self, content: bytes) -> Path:
        draft = self._root / DRAFTS_FOLDER / new_id()
        with draft.open("xb") as file:
            file.write(content)
            flush_to_disk(file)
        return draft

    def _move(self, draft: Path, path: Path) -> None:
        self._require_present()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
        self._changed_folders.update(folder for folder in path.parents if folder.is_relative_to(self._root))

    def _sync_folders(self) -> None:
        while self._changed_folders:
            sync_folder(self._changed_folders.pop())


def claim_name(names: Names, track: Track, suffix: str) -> str:
    """`Contents/Artist/Album/file`, as rekordbox names it."""
    details = track.details
    folders = [AUDIO_FOLDER, displayable(details.artist or "") or "UnknownArtist"]
    folders.append(displayable(details.album or "") or "UnknownAlbum")
    stem, room = displayable(PurePosixPath(paths.display(track.file.path)).stem), MAX_NAME - len(suffix)
    name = names.claim(folders, stem, suffix, room, MAX_NAME)
    if len(PurePosixPath(name).name) > MAX_NAME:  # the number of a namesake did not fit
        name = names.claim(folders, stem, suffix, room - len(" (100000)"), MAX_NAME)
    return name


def lack_of_room(folder: Path, audio_bytes: int, *, holds_library: bool) -> str | None:
    """A sentence, if so much more audio does not fit."""
    needed = round(audio_bytes * (1 + ANALYSIS_SHARE)) + _DATABASE_BYTES
    free = free_bytes(folder)
    if needed <= free:
        return None
    why = " Tracks that leave it are removed only when the new ones are there." * holds_library
    return f"The set needs {needed / 1e6:,.0f} MB more, and {free / 1e6:,.0f} MB are free.{why}"


def audio_written(name: str, source: Path, track_id: str, recipe: str) -> AudioWritten:
    size, checksum = sample(source)
    return AudioWritten(path=f"/{name}", track_id=track_id, recipe=recipe, size_bytes=size, sample_checksum=checksum)


def sample(path: Path) -> tuple[int, int]:
    """A file's size, and a checksum of its start, middle and end. A stick that only claims its size loses those."""
    with path.open("rb", buffering=0) as file:
        size_bytes = os.fstat(file.fileno()).st_size
        starts = (0, size_bytes // 2, max(size_bytes - _SAMPLE_BYTES, 0))
        return size_bytes, zlib.crc32(b"".join(os.pread(file.fileno(), _SAMPLE_BYTES, start) for start in starts))


def _device_of(folder: Path) -> int | None:
    return folder.stat().st_dev if folder.exists() else None


def _listing(folder: Path, name: str) -> Iterator[tuple[str, bool]]:
    """Each name that a copy's could clash with, and whether it is a real folder."""
    with suppress(FileNotFoundError):
        for entry in list(os.scandir(folder)):
            is_folder = entry.is_dir(follow_symlinks=False)
            yield f"{name}/{entry.name}", is_folder
            if is_folder and name.count("/") < 2:
                yield from _listing(Path(entry.path), f"{name}/{entry.name}")
