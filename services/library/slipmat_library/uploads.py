"""Uploads: originals kept in the workspace's own storage, as a built-in library."""

import filecmp
import os
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from slipmat_library import claims
from slipmat_library.application import Library
from slipmat_library.entry import LibraryEntry
from slipmat_library.library_handlers import free_slug
from slipmat_library.reading import tags
from slipmat_library.reading.tasks import Read, ReadFile, Rejected
from slipmat_library.scanning.walk import AUDIO_SUFFIXES, passed_over
from slipmat_shared import paths
from slipmat_shared.contracts.files import (
    INCOMING,
    UPLOADS,
    AcceptUpload,
    AudioReading,
    FileState,
    SourceFile,
    UploadAllowance,
    Uploaded,
    quota_exceeded,
)
from slipmat_shared.contracts.libraries import LibraryState, LibraryType
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.files import sync_folder
from slipmat_shared.messaging.routes import Table

MAX_NAME_BYTES = 200
MAX_FOLDER_DEPTH = 4
CLAIM_WAIT_SECONDS = 10
ABANDONED_SECONDS = 24 * 3600


def allowance(library: Library, caller: Caller, _query: UploadAllowance) -> int | None:
    quota, entry = library.settings.quota_bytes, _existing(library, caller.workspace)
    return None if quota is None else max(quota - (library.index.stored_bytes(entry.id) if entry else 0), 0)


def accept(library: Library, caller: Caller, command: AcceptUpload) -> Uploaded:
    arrival = library.settings.workspace_dir(caller.workspace) / INCOMING / command.incoming_id
    status, path = arrival.stat(), _safe_path(command.name)
    task = ReadFile(os.fsencode(arrival), "", path, (status.st_size, status.st_mtime_ns), prove=True)
    (read,) = library.upload_readers.run([task])
    if not isinstance(read, Read):
        raise invalid("not_audio", read.detail if isinstance(read, Rejected) else "The upload was interrupted.")
    deadline = time.monotonic() + CLAIM_WAIT_SECONDS
    while True:
        alike = library.index.with_fingerprints(caller.workspace, [read.fingerprint])
        if twin := next((file for file in alike if _is_same_file(library, file, arrival)), None):
            return Uploaded(status="already_there", track_id=twin.id)
        try:
            with library.transaction():
                # Otherwise the same file has just come in by another request, and is compared again.
                if library.index.with_fingerprints(caller.workspace, [read.fingerprint]) == alike:
                    return _import(library, caller, arrival, path, read)
        except Refusal as refusal:
            if refusal.reason != "library_busy" or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def follow_data_dir(library: Library) -> None:
    """Uploads move with the data folder, as when a backup is restored elsewhere."""
    for entry in library.entries():
        if entry.state.uploads:
            entry.change(root=_root(library, entry.workspace))
            library.save(entry)


def clear_abandoned(library: Library, older_than_seconds: float = ABANDONED_SECONDS) -> None:
    """What a gateway was still receiving when it was killed."""
    for path in library.settings.workspace_dir("").glob(f"*/{INCOMING}/*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime >= older_than_seconds:
                path.unlink()


def _import(library: Library, caller: Caller, arrival: Path, wanted_path: bytes, read: Read) -> Uploaded:
    assert isinstance(read.reading, AudioReading)
    audio = read.reading.file
    room = allowance(library, caller, UploadAllowance())
    if room is not None and audio.size_bytes > room:
        raise quota_exceeded()
    entry = claims.require_free(library, _existing(library, caller.workspace) or _register(library, caller.workspace))
    path = _free_path(library, entry, wanted_path, audio.container)
    seen = SourceFile(
        id=new_id(),
        library_id=entry.id,
        path=path,
        size_bytes=audio.size_bytes,
        modified_ns=audio.modified_ns,
        state=FileState.PENDING,
    )
    file, reading = read.entry(seen), AudioReading(replace(audio, library_id=entry.id, path=path), read.reading.tags)
    library.index.put(caller.workspace, [file], {file.id: reading}, uploaded=True)
    library.index.doubt_folders([file])
    library.recount(entry)
    library.save(entry)
    operation_id = library.complete(caller.workspace, "upload")
    # Last, so that a refusal leaves no file. A crash just after it leaves one that the next scan imports.
    os.rename(arrival, destination := os.path.join(entry.state.root, path))
    sync_folder(os.path.dirname(destination))
    return Uploaded(status="imported", track_id=file.id, operation_id=operation_id)


def _is_same_file(library: Library, file: SourceFile, arrival: Path) -> bool:
    """Byte for byte, since a fingerprint is no proof, and a copy with other tags is worth keeping."""
    owner = library.load(file.library_id).state
    if file.shown_state is not FileState.IMPORTED or owner.removed:
        return False
    try:
        return filecmp.cmp(paths.locate(owner.root, file.path), arrival, shallow=False)
    except (OSError, Refusal):
        return False


def _existing(library: Library, workspace: str) -> LibraryEntry | None:
    return next((entry for entry in library.entries(workspace) if entry.state.uploads), None)


def _register(library: Library, workspace: str) -> LibraryEntry:
    state = LibraryState(
        id=new_id(),
        name="Uploads",
        slug=free_slug(library, workspace, "Uploads"),
        type=LibraryType.MUSIC,
        root=_root(library, workspace),
        created_at=library.now(),
        uploads=True,
    )
    return LibraryEntry.register(workspace, state)


def _root(library: Library, workspace: str) -> bytes:
    return os.path.realpath(os.fsencode(library.settings.workspace_dir(workspace) / UPLOADS))


def _safe_path(name: str) -> bytes:
    """The sender's name and last few folders, as a path that stays under the root and that a scan would see."""
    parts = []
    for part in name.replace("\\", "/").split("/"):
        if plain := " ".join(tags.clean(part).split()).lstrip(". "):
            stem, suffix = os.path.splitext(plain)
            short = (stem.encode()[:MAX_NAME_BYTES] + suffix.encode()[:10]).decode(errors="ignore").encode()
            parts.append(b"_" + short if passed_over(short.lower()) else short)
    return b"/".join(parts[-MAX_FOLDER_DEPTH - 1 :]) or b"Upload"


def _free_path(library: Library, entry: LibraryEntry, path: bytes, container: str) -> bytes:
    root = entry.state.root
    try:
        os.makedirs(os.path.join(root, os.path.dirname(path)), exist_ok=True)
    except (FileExistsError, NotADirectoryError):  # an earlier upload has the folder's name
        path = os.path.basename(path)
    stem, suffix = os.path.splitext(path)
    if suffix[1:].lower() not in AUDIO_SUFFIXES:
        stem, suffix = path, b"." + (container.encode() if container.encode() in AUDIO_SUFFIXES else b"snd")
    for number in count(1):
        path = stem + (b" (%d)" % number if number > 1 else b"") + suffix
        if not os.path.lexists(os.path.join(root, path)) and not library.index.at_path(entry.id, path):
            break
    return path


ROUTES: Table = {UploadAllowance: allowance, AcceptUpload: accept}
