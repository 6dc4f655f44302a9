"""An uploaded folder's cover image, which may arrive before its music or after it, and covers that people choose."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from slipmat_library import claims
from slipmat_library.application import LibraryService
from slipmat_library.reading.tasks import Made, MakeThumbnail, Rejected
from slipmat_library.scanning.walk import cover_id
from slipmat_library.uploading import storage
from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.files import INCOMING, MAX_COVER_BYTES, Uploaded
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.tidying import AcceptArt
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.files import sha256_of, sync_to_disk

_ANOTHER_COVER = Uploaded(status="skipped", detail="Its folder already has another cover.")


def prove(service: LibraryService, arrival: Path) -> None:
    thumbnail = arrival.with_suffix(".jpg")
    try:
        _make_thumbnail(service, arrival, thumbnail)
    finally:
        thumbnail.unlink(missing_ok=True)


def accept_art(service: LibraryService, caller: Caller, command: AcceptArt) -> str:
    """A picture that a person wants as the cover of some tracks."""
    folder = service.settings.workspace_dir(caller.workspace)
    arrival = folder / INCOMING / command.incoming_id
    storage.require_room(service, caller.workspace, arrival.stat().st_size)
    with arrival.open("rb") as picture:
        art_id = sha256_of(picture)[:32]
    _make_thumbnail(service, arrival, art_path(folder, art_id))
    with art_path(folder, art_id).open("rb") as thumbnail:
        sync_to_disk(thumbnail.fileno())  # unlike other art, it cannot be made again
    return art_id


def _make_thumbnail(service: LibraryService, arrival: Path, thumbnail: Path) -> None:
    if arrival.stat().st_size > MAX_COVER_BYTES:
        raise Refusal(413, "too_large", f"The cover is larger than the limit of {MAX_COVER_BYTES >> 20} MiB.")
    task = MakeThumbnail(bytes(arrival.parent), arrival.name.encode(), False, bytes(thumbnail))
    (outcome,) = service.upload_readers.run([task])
    if not isinstance(outcome, Made):
        raise invalid("not_a_picture", outcome.detail if isinstance(outcome, Rejected) else "It was interrupted.")


def keep(service: LibraryService, workspace: str, arrival: Path, wanted: bytes) -> Uploaded:
    root, folder, status = storage.root_of(service, workspace), os.path.dirname(wanted), arrival.stat()
    if earlier := _cover_in(service, workspace, folder):
        with suppress(OSError):
            if filecmp.cmp(os.path.join(root, earlier[0]), arrival, shallow=False):
                return Uploaded(status="cover")
        return _ANOTHER_COVER
    with suppress(FileExistsError), storage.placed(arrival, root, wanted, lambda _: False) as path:
        with service.transaction():
            if path != wanted or _cover_in(service, workspace, folder):
                raise FileExistsError
            storage.require_room(service, workspace, status.st_size)
            _record(service, workspace, path, status)
        return Uploaded(status="cover")
    return _ANOTHER_COVER


def id_of_cover_in(service: LibraryService, workspace: str, folder: bytes) -> str:
    """Empty if it has none."""
    cover = _cover_in(service, workspace, folder)
    return cover[1] if cover else ""


def clear_unused(service: LibraryService) -> None:
    """Covers whose music has been deleted, or never came."""
    statement = "SELECT workspace, folder, path FROM uploaded_covers WHERE uploaded_at < ?"
    for workspace, folder, path in service.database.execute(statement, service.now() - storage.ABANDONED_SECONDS):
        if _is_unused(service, workspace, bytes(folder)):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(storage.root_of(service, workspace), bytes(path)))
            with service.transaction():
                removal = "DELETE FROM uploaded_covers WHERE workspace = ? AND folder = ?"
                service.database.execute(removal, workspace, folder)


def _is_unused(service: LibraryService, workspace: str, folder: bytes) -> bool:
    library = storage.library_of(service, workspace)
    return not (library and service.index.is_folder_known(library.id, folder))


def _cover_in(service: LibraryService, workspace: str, folder: bytes) -> tuple[bytes, str] | None:
    """Its path and its id."""
    statement = "SELECT path, cover_id FROM uploaded_covers WHERE workspace = ? AND folder = ?"
    rows = service.database.execute(statement, workspace, folder)
    return (bytes(rows[0][0]), rows[0][1]) if rows else None


def _record(service: LibraryService, workspace: str, path: bytes, status: os.stat_result) -> None:
    folder, id = os.path.dirname(path), cover_id(path, status)
    service.database.execute(
        "INSERT INTO uploaded_covers (workspace, folder, path, cover_id, size_bytes, uploaded_at) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        *(workspace, folder, path, id, status.st_size, service.now()),
    )
    if library := storage.library_of(service, workspace):
        claims.require_free(service, library)
        service.index.put(workspace, [replace(file, cover=id) for file in service.index.in_folder(library.id, folder)])
