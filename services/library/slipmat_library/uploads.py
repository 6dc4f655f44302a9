"""Uploads: originals kept in the workspace's own storage, as a built-in library."""

import filecmp
import os
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from slipmat_library import claims
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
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


def allowance(service: LibraryService, caller: Caller, _query: UploadAllowance) -> int | None:
    quota, library = service.settings.quota_bytes, _existing(service, caller.workspace)
    return None if quota is None else max(quota - (service.index.stored_bytes(library.id) if library else 0), 0)


def accept(service: LibraryService, caller: Caller, command: AcceptUpload) -> Uploaded:
    arrival = service.settings.workspace_dir(caller.workspace) / INCOMING / command.incoming_id
    status, path = arrival.stat(), _safe_path(command.name)
    task = ReadFile(os.fsencode(arrival), "", path, (status.st_size, status.st_mtime_ns), prove=True)
    (read,) = service.upload_readers.run([task])
    if not isinstance(read, Read):
        raise invalid("not_audio", read.detail if isinstance(read, Rejected) else "The upload was interrupted.")
    deadline = time.monotonic() + CLAIM_WAIT_SECONDS
    while True:
        alike = service.index.with_fingerprints(caller.workspace, [read.fingerprint])
        if twin := next((file for file in alike if _is_same_file(service, file, arrival)), None):
            return Uploaded(status="already_there", track_id=twin.id)
        try:
            with service.transaction():
                # Otherwise the same file has just come in by another request, and is compared again.
                if service.index.with_fingerprints(caller.workspace, [read.fingerprint]) == alike:
                    return _import(service, caller, arrival, path, read)
        except Refusal as refusal:
            if refusal.reason != "library_busy" or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def follow_data_dir(service: LibraryService) -> None:
    """Uploads move with the data folder, as when a backup is restored elsewhere."""
    for library in service.libraries():
        if library.state.uploads and library.state.root != (root := _root(service, library.workspace)):
            with service.transaction():
                library.change(root=root)
                service.save(library)


def clear_abandoned(service: LibraryService, older_than_seconds: float = ABANDONED_SECONDS) -> None:
    """What a gateway was still receiving when it was killed."""
    for path in service.settings.workspace_dir("").glob(f"*/{INCOMING}/*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime >= older_than_seconds:
                path.unlink()


def _import(service: LibraryService, caller: Caller, arrival: Path, wanted_path: bytes, read: Read) -> Uploaded:
    assert isinstance(read.reading, AudioReading)
    audio = read.reading.file
    room = allowance(service, caller, UploadAllowance())
    if room is not None and audio.size_bytes > room:
        raise quota_exceeded()
    library = claims.require_free(service, _existing(service, caller.workspace) or _register(service, caller.workspace))
    path = _free_path(service, library, wanted_path, audio.container)
    seen = SourceFile(
        id=new_id(),
        library_id=library.id,
        path=path,
        size_bytes=audio.size_bytes,
        modified_ns=audio.modified_ns,
        state=FileState.PENDING,
    )
    file, reading = read.entry(seen), AudioReading(replace(audio, library_id=library.id, path=path), read.reading.tags)
    service.index.put(caller.workspace, [file], {file.id: reading}, uploaded=True)
    service.index.invalidate_folders([file])
    service.recount(library)
    service.save(library)
    operation_id = service.complete(caller.workspace, "upload")
    # Last, so that a refusal leaves no file. A crash just after it leaves one that the next scan imports.
    os.rename(arrival, destination := os.path.join(library.state.root, path))
    sync_folder(os.path.dirname(destination))
    return Uploaded(status="imported", track_id=file.id, operation_id=operation_id)


def _is_same_file(service: LibraryService, file: SourceFile, arrival: Path) -> bool:
    """Byte for byte, since a fingerprint is no proof, and a copy with other tags is worth keeping."""
    owner = service.load(file.library_id).state
    if file.shown_state is not FileState.IMPORTED or owner.removed:
        return False
    try:
        return filecmp.cmp(paths.locate(owner.root, file.path), arrival, shallow=False)
    except (OSError, Refusal):
        return False


def _existing(service: LibraryService, workspace: str) -> Library | None:
    return next((library for library in service.libraries(workspace) if library.state.uploads), None)


def _register(service: LibraryService, workspace: str) -> Library:
    state = LibraryState(
        id=new_id(),
        name="Uploads",
        slug=free_slug(service, workspace, "Uploads"),
        type=LibraryType.MUSIC,
        root=_root(service, workspace),
        created_at=service.now(),
        uploads=True,
    )
    return Library.register(workspace, state)


def _root(service: LibraryService, workspace: str) -> bytes:
    return os.path.realpath(os.fsencode(service.settings.workspace_dir(workspace) / UPLOADS))


def _safe_path(name: str) -> bytes:
    """The sender's name and last few folders, as a path that stays under the root and that a scan would see."""
    parts = []
    for part in name.replace("\\", "/").split("/"):
        if plain := " ".join(tags.clean(part).split()).lstrip(". "):
            stem, suffix = os.path.splitext(plain)
            short = (stem.encode()[:MAX_NAME_BYTES] + suffix.encode()[:10]).decode(errors="ignore").encode()
            parts.append(b"_" + short if passed_over(short.lower()) else short)
    return b"/".join(parts[-MAX_FOLDER_DEPTH - 1 :]) or b"Upload"


def _free_path(service: LibraryService, library: Library, path: bytes, container: str) -> bytes:
    root = library.state.root
    try:
        os.makedirs(os.path.join(root, os.path.dirname(path)), exist_ok=True)
    except (FileExistsError, NotADirectoryError):  # an earlier upload has the folder's name
        path = os.path.basename(path)
    stem, suffix = os.path.splitext(path)
    if suffix[1:].lower() not in AUDIO_SUFFIXES:
        stem, suffix = path, b"." + (container.encode() if container.encode() in AUDIO_SUFFIXES else b"snd")
    for number in count(1):
        path = stem + (b" (%d)" % number if number > 1 else b"") + suffix
        if not os.path.lexists(os.path.join(root, path)) and not service.index.at_path(library.id, path):
            break
    return path


ROUTES: Table = {UploadAllowance: allowance, AcceptUpload: accept}
