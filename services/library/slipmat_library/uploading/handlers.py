"""Takes in one uploaded file: proves what it is, moves it into place, and imports it."""

import filecmp
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from slipmat_library import claims
from slipmat_library.application import LibraryService
from slipmat_library.reading.tasks import Read, ReadFile, Rejected
from slipmat_library.uploading import covers, storage
from slipmat_shared import paths
from slipmat_shared.contracts.files import (
    INCOMING,
    AcceptUpload,
    AudioReading,
    FileState,
    SourceFile,
    UploadAllowance,
    Uploaded,
)
from slipmat_shared.contracts.messages import Caller, new_ordered_id
from slipmat_shared.contracts.tidying import AcceptArt
from slipmat_shared.contracts.tracks import Damage
from slipmat_shared.errors import Refusal, conflict, invalid
from slipmat_shared.file_names import AUDIO_SUFFIXES, has_audio_suffix, is_cover
from slipmat_shared.messaging.routes import Table

CLAIM_WAIT_SECONDS = 10

_DAMAGE = {
    Damage.CUT_SHORT: "The file is cut short: its audio ends before it should. Download or copy it again.",
    Damage.DAMAGED: "Part of the file cannot be decoded, and a player may skip or stop there.",
}


def allowance(service: LibraryService, caller: Caller, _query: UploadAllowance) -> int | None:
    return storage.bytes_left(service, caller.workspace)


def accept(service: LibraryService, caller: Caller, command: AcceptUpload) -> Uploaded:
    arrival = service.settings.workspace_dir(caller.workspace) / INCOMING / command.incoming_id
    path = storage.safe_path(command.name)
    if is_cover(path):
        if not os.path.dirname(path):
            raise invalid("not_audio", "A cover belongs to a folder. Upload it in the folder that holds its music.")
        covers.prove(service, arrival)
        return _once_free(partial(covers.keep, service, caller.workspace, arrival, path))
    return _once_free(partial(_keep_audio, service, caller.workspace, arrival, path, _read(service, arrival, path)))


def _once_free(attempt: Callable[[], Uploaded]) -> Uploaded:
    deadline = time.monotonic() + CLAIM_WAIT_SECONDS
    while True:
        try:
            return attempt()
        except Refusal as refusal:
            if refusal.reason != "library_busy" or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _read(service: LibraryService, arrival: Path, path: bytes) -> Read:
    status = arrival.stat()
    task = ReadFile(os.fsencode(arrival), "", path, (status.st_size, status.st_mtime_ns), prove=True)
    (read,) = service.upload_readers.run([task])
    if isinstance(read, Read):
        return read
    if isinstance(read, Rejected) and read.fault:
        raise Refusal(500, "internal_error", "Slipmat failed while reading the file. The server's log has the details.")
    raise invalid("not_audio", read.detail if isinstance(read, Rejected) else "The upload was interrupted.")


def _keep_audio(service: LibraryService, workspace: str, arrival: Path, wanted: bytes, read: Read) -> Uploaded:
    assert isinstance(read.reading, AudioReading)
    audio = read.reading.file
    verdict = partial(Uploaded, damage=audio.damage, detail=_DAMAGE[audio.damage] if audio.damage else None)
    alike = service.index.with_fingerprints(workspace, [read.fingerprint])
    if twin := next((file for file in alike if _is_same_file(service, file, arrival)), None):
        return verdict(status="already_there", track_id=twin.id)
    library, root = storage.library_of(service, workspace), storage.root_of(service, workspace)
    if library and claims.holder(service, library):
        raise library.busy()
    if not has_audio_suffix(wanted):
        wanted += b"." + (audio.container.encode() if audio.container.encode() in AUDIO_SUFFIXES else b"snd")

    def is_taken(path: bytes) -> bool:
        return bool(library and service.index.is_path_known(library.id, path))

    with storage.placed(arrival, root, wanted, is_taken) as path, service.transaction():
        if service.index.with_fingerprints(workspace, [read.fingerprint]) != alike:
            raise conflict("library_busy", "The same audio is arriving in another request. Try again.")
        track_id = _import(service, workspace, root, path, read)
        return verdict(status="imported", track_id=track_id, operation_id=service.complete(workspace, "upload"))


def _import(service: LibraryService, workspace: str, root: bytes, path: bytes, read: Read) -> str:
    assert isinstance(read.reading, AudioReading)
    audio = read.reading.file
    storage.require_room(service, workspace, audio.size_bytes)
    library = storage.library_of(service, workspace) or storage.new_library(service, workspace, root)
    library = claims.require_free(service, library)
    seen = SourceFile(
        id=new_ordered_id(),
        library_id=library.id,
        path=path,
        size_bytes=audio.size_bytes,
        modified_ns=audio.modified_ns,
        state=FileState.PENDING,
        cover=covers.id_of_cover_in(service, workspace, os.path.dirname(path)),
    )
    file, reading = read.entry(seen), replace(read.reading, file=replace(audio, library_id=library.id, path=path))
    service.index.put(workspace, [file], {file.id: reading}, uploaded=True)
    service.index.invalidate_folders([file])
    service.recount(library)
    service.save(library)
    return file.id


def _is_same_file(service: LibraryService, file: SourceFile, arrival: Path) -> bool:
    """Byte for byte, since a fingerprint is no proof, and a copy with other tags is worth keeping."""
    owner = service.load(file.library_id).state
    if file.shown_state is not FileState.IMPORTED or owner.removed:
        return False
    try:
        return filecmp.cmp(paths.locate(owner.root, file.path), arrival, shallow=False)
    except (OSError, Refusal):
        return False


ROUTES: Table = {UploadAllowance: allowance, AcceptArt: covers.accept_art, AcceptUpload: accept}
