"""Moves a backed-up library into an unused workspace on another server, such as a cluster, through that server's API.

Every event, row and stored file travels, whichever feature wrote it. `slipmat_shared.storage.moves` is the other end.
"""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from slipmat import archive, resting_backup
from slipmat.client import Api
from slipmat.data_folder import DataFolder
from slipmat.resting_backup import Stores
from slipmat_shared import paths
from slipmat_shared.contracts.files import UPLOADS
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.moves import Events, FilePiece, MoveOutline, MoveState, Rows, StoreOutline
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from slipmat_shared.storage.service import Service

T = TypeVar("T")

PART_BYTES = 256 << 10
"""A part is one transaction on the server, and everybody else's writes wait for it."""
PIECE_BYTES = 3 << 20
PIECES_PER_REQUEST = 200
ROWS_PER_QUERY = 500
RATE_LIMIT_PAUSE_SECONDS = 5


class Moved(Struct):
    tracks: int
    crates: int
    not_found: list[str]
    """The paths of tracks whose files the other server lacks. They are there with all their work, as missing."""


def move(backup: Path, target: Api, roots: Sequence[tuple[str, str]], announce: Callable[[str], None]) -> Moved:
    """Running it again completes an interrupted move, and repeats nothing."""
    target.get("/api/me")
    with backup.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    # It stays beside the backup for as long as the move is unfinished.
    unpacked = backup.absolute().with_name(f".slipmat-moving-{digest[:16]}")
    try:
        if not (unpacked / "begun").exists():
            shutil.rmtree(unpacked, ignore_errors=True)
            unpacked.mkdir(mode=0o700)
            archive.unpack(backup, unpacked)
        with resting_backup.opened(DataFolder(unpacked)) as stores:
            moved = _Move(stores, target, unpacked, digest).run(roots, announce)
        (unpacked / "begun").unlink()
        return moved
    finally:
        if not (unpacked / "begun").exists():
            shutil.rmtree(unpacked, ignore_errors=True)


class _Move:
    def __init__(self, stores: Stores, target: Api, unpacked: Path, digest: str) -> None:
        self._stores, self._target, self._digest = stores, target, digest
        self._begun, self._files_sent = unpacked / "begun", unpacked / "files-sent"
        self._files = stores.library.settings.workspace_dir(EMBEDDED_WORKSPACE)

    def run(self, roots: Sequence[tuple[str, str]], announce: Callable[[str], None]) -> Moved:
        libraries = [entry.state for entry in self._stores.library.libraries() if not entry.state.uploads]
        folders = {library.id: _mapped(paths.display(library.root), roots) for library in libraries}
        there = {library["id"] for library in self._target.items("/api/libraries")}
        for id in folders.keys() - there:
            self._target.post("/api/libraries/validate", {"path": folders[id]})
        states = self._begin()
        if not (self._files_sent.exists() and all(state.resumed for state in states.values())):
            self._files_sent.write_text("0")
        if not all(state.finished for state in states.values()):
            announce("uploads, art and reports")
            if not any(state.parts for state in states.values()):
                self._send_files()
            announce("tracks, crates and their history")
            self._send_parts(states)
            self._post("/api/move/finish", None)
        for library in libraries:
            announce(library.name)
            self._locate(library.id, folders[library.id], scan=library.totals.imported > 0)
        missing = (self._target.items(f"/api/libraries/{id}/files", state="missing") for id in folders)
        tracks, crates = (self._target.get(f"/api/{kind}", limit=1)["total"] for kind in ("tracks", "crates"))
        return Moved(tracks, crates, sorted(file["path"] for file in chain(*missing)))

    def _begin(self) -> dict[str, MoveState]:
        is_new = not self._begun.exists()
        if is_new:
            self._begun.write_text(new_id())
        outline = MoveOutline(
            backup=self._digest,
            copy=self._begun.read_text(),
            upload_bytes=sum(path.stat().st_size for path in _files_in(self._files / UPLOADS)),
            stores={service.source: _outline(service) for service in self._stores},
        )
        try:
            return msgspec.convert(self._post("/api/move", outline), dict[str, MoveState])
        except Refusal as refusal:
            if is_new and refusal.status < 500:  # or else some service may have begun
                self._begun.unlink()
            raise

    def _send_files(self) -> None:
        """A note of how far it has got saves sending everything again."""
        sent = int(self._files_sent.read_text() or 0)
        batches = _batches(self._pieces(), lambda piece: len(piece.content), PIECE_BYTES, PIECES_PER_REQUEST)
        for number, batch in islice(enumerate(batches, 1), sent, None):
            self._post("/api/move/files", batch)
            self._files_sent.write_text(str(number))

    def _pieces(self) -> Iterator[FilePiece]:
        for path in _files_in(self._files):
            name, status = bytes(path.relative_to(self._files)), path.stat()
            with path.open("rb") as file:
                for offset in range(0, max(status.st_size, 1), PIECE_BYTES):
                    yield FilePiece(name, offset, file.read(PIECE_BYTES), status.st_mtime_ns)

    def _send_parts(self, states: dict[str, MoveState]) -> None:
        """All events go before any rows, since a service acts on its rows, and they lead to events."""
        numbers = dict.fromkeys(states, 0)
        events = ((service, part) for service in self._stores for part in _events(service))
        rows = ((service, part) for service in self._stores for part in _rows(service, states[service.source].tables))
        for service, part in chain(events, rows):
            if (number := numbers[service.source]) >= states[service.source].parts:
                self._post("/api/move/parts", part, service=service.source, number=number)
            numbers[service.source] += 1

    def _locate(self, library_id: str, folder: str, *, scan: bool) -> None:
        path = f"/api/libraries/{library_id}"
        self._target.call("PATCH", path, json={"path": folder})
        if scan and (ended := self._target.finish(self._target.post(f"{path}/scan")))["status"] == "failed":
            raise Refusal(409, ended["reason"], f"{folder} could not be scanned: {ended['detail']}")

    def _post(self, path: str, content: object, **parameters: object) -> Any:
        headers = {"Content-Type": "application/vnd.msgpack"}
        body = msgspec.msgpack.encode(content)
        while True:
            try:
                return self._target.call("POST", path, content=body, headers=headers, params=parameters)
            except Refusal as refusal:
                if refusal.reason != "rate_limited":
                    raise
                time.sleep(RATE_LIMIT_PAUSE_SECONDS)


def _mapped(root: str, roots: Sequence[tuple[str, str]]) -> str:
    path = PurePosixPath(root)
    return str(next((new / path.relative_to(old) for old, new in roots if path.is_relative_to(old)), path))


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _outline(service: Service) -> StoreOutline:
    migrations = [name for (name,) in service.database.execute("SELECT name FROM migrations")]
    first = service.database.recorder.select_notifications(1, 1)
    return StoreOutline(migrations, str(first[0].originator_id) if first else None)


def _events(service: Service) -> Iterator[Events]:
    def records() -> Iterator[tuple[str, bytes]]:
        after = 0
        while (batch := service.read_log(after, private=True)).through > after:
            yield from ((entry.topic, bytes(entry.record)) for entry in batch.entries)
            after = batch.through

    return map(Events, _batches(records(), lambda record: len(record[1]), PART_BYTES, ROWS_PER_QUERY))


def _rows(service: Service, tables: Sequence[str]) -> Iterator[Rows]:
    """All rows of those tables, since a backup holds one workspace."""

    def rows(table: str) -> Iterator[list[Any]]:
        query, after = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {ROWS_PER_QUERY}", 0
        while found := service.database.execute(query, after):
            yield from (list(row[1:]) for row in found)
            after = found[-1][0]

    columns = service.database.tables()
    for table in tables:
        for batch in _batches(rows(table), lambda row: len(msgspec.msgpack.encode(row)), PART_BYTES, ROWS_PER_QUERY):
            yield Rows(table, columns[table], batch)


def _batches(items: Iterable[T], size_of: Callable[[T], int], most_bytes: int, most_items: int) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for item in items:
        if batch and (size + size_of(item) > most_bytes or len(batch) == most_items):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += size_of(item)
    if batch:
        yield batch
