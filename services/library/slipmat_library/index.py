"""The file index. Its rows change only with the events that tell of the change, in one transaction."""

import os
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from slipmat_shared.contracts.files import (
    FILES_PER_EVENT,
    FilePage,
    FilesChanged,
    FilesForgotten,
    FileState,
    ListFiles,
    Reading,
    SourceFile,
)
from slipmat_shared.contracts.libraries import Totals
from slipmat_shared.storage.service import Service

# A folder has a row while it has files. Its digest is empty unless the index is known to match that listing.
SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    id TEXT PRIMARY KEY, workspace TEXT NOT NULL, library_id TEXT NOT NULL, folder BYTEA NOT NULL, path BYTEA NOT NULL,
    state TEXT NOT NULL, fingerprint TEXT NOT NULL, size_bytes BIGINT NOT NULL,
    duration_seconds DOUBLE PRECISION NOT NULL, art_due INTEGER NOT NULL, entry BYTEA NOT NULL
);
CREATE INDEX IF NOT EXISTS files_by_folder ON files (library_id, folder, path, id);
CREATE INDEX IF NOT EXISTS files_by_state ON files (library_id, state, size_bytes, duration_seconds);
CREATE INDEX IF NOT EXISTS files_by_fingerprint ON files (fingerprint);
CREATE INDEX IF NOT EXISTS files_due_art ON files (art_due, library_id) WHERE art_due = 1;
CREATE TABLE IF NOT EXISTS folders (
    library_id TEXT NOT NULL, path BYTEA NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (library_id, path)
);
"""

_decode = msgspec.json.Decoder(SourceFile).decode


class FileIndex:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._database = service.database

    def put(
        self,
        workspace: str,
        files: Sequence[SourceFile],
        readings: Mapping[str, Reading] | None = None,
        *,
        uploaded: bool = False,
    ) -> None:
        known = self.by_id(workspace, (file.id for file in files))
        for start in range(0, len(files), FILES_PER_EVENT):
            part = list(files[start : start + FILES_PER_EVENT])
            read = {file.id: readings[file.id] for file in part if readings and file.id in readings}
            added = [file.id for file in part if file.id not in known]
            self._service.announce(workspace, FilesChanged(part, read, added, uploaded))
        self._delete(list(known.values()))
        rows = [_row(workspace, file) for file in files]
        self._database.execute_many("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def forget(self, workspace: str, files: Sequence[SourceFile]) -> None:
        if files:
            self._service.announce(workspace, FilesForgotten([file.id for file in files]))
            self._delete(files)
            self.invalidate_folders(files)

    def forget_library(self, library_id: str) -> None:
        for table in ("files", "folders"):
            self._database.execute(f"DELETE FROM {table} WHERE library_id = ?", library_id)

    def by_id(self, workspace: str, ids: Iterable[str]) -> dict[str, SourceFile]:
        return {file.id: file for file in self._among("id", ids, "workspace = ?", workspace)}

    def in_folder(self, library_id: str, folder: bytes) -> list[SourceFile]:
        return self._select("library_id = ? AND folder = ?", library_id, folder)

    def at_path(self, library_id: str, path: bytes) -> list[SourceFile]:
        """Missing entries keep their last path, so there may be several."""
        return self._select("library_id = ? AND folder = ? AND path = ?", library_id, os.path.dirname(path), path)

    def with_fingerprints(self, workspace: str, fingerprints: Iterable[str]) -> list[SourceFile]:
        return self._among("fingerprint", fingerprints, "workspace = ?", workspace)

    def due_art(self, library_id: str, limit: int) -> list[SourceFile]:
        return self._select("art_due = 1 AND library_id = ? LIMIT ?", library_id, limit)

    def page(self, query: ListFiles) -> FilePage:
        where, values = "library_id = ?", list[object]([query.library_id])
        if query.state:
            where, values = f"{where} AND state = ?", [*values, query.state.value]
        ((total,),) = self._database.execute(f"SELECT COUNT(*) FROM files WHERE {where}", *values)
        if query.after:
            path, id = query.after
            where, values = f"{where} AND (folder, path, id) > (?, ?, ?)", [*values, os.path.dirname(path), path, id]
        return FilePage(self._select(f"{where} ORDER BY folder, path, id LIMIT ?", *values, query.limit), total)

    def totals(self, library_id: str) -> Totals:
        sums = self._sums(library_id)
        _, size_bytes, seconds = sums.get(FileState.IMPORTED, (0, 0, 0))
        counts = {state: count for state, (count, _, _) in sums.items()}
        return Totals(**counts, size_bytes=size_bytes, duration_seconds=round(seconds, 3))

    def stored_bytes(self, library_id: str) -> int:
        return sum(size for state, (_, size, _) in self._sums(library_id).items() if state != FileState.MISSING)

    def digests(self, library_id: str) -> dict[bytes, str]:
        rows = self._database.execute("SELECT path, digest FROM folders WHERE library_id = ?", library_id)
        return {bytes(path): digest for path, digest in rows}

    def set_digests(self, digests: Mapping[tuple[str, bytes], str]) -> None:
        """By library and folder."""
        self._database.execute_many(
            "INSERT INTO folders VALUES (?, ?, ?) "
            "ON CONFLICT (library_id, path) DO UPDATE SET digest = excluded.digest",
            [(*folder, digest) for folder, digest in digests.items()],
        )

    def invalidate_folders(self, files: Iterable[SourceFile]) -> None:
        """Make the next scan compare these files' folders with the index, whatever their listings say."""
        self.set_digests({_folder_of(file): "" for file in files})

    def drop_folders(self, library_id: str, folders: Iterable[bytes]) -> None:
        rows = [(library_id, folder) for folder in folders]
        self._database.execute_many("DELETE FROM folders WHERE library_id = ? AND path = ?", rows)

    def _delete(self, files: Sequence[SourceFile]) -> None:
        self._database.execute_many("DELETE FROM files WHERE id = ?", [(file.id,) for file in files])

    def _sums(self, library_id: str) -> dict[str, tuple[int, int, float]]:
        rows = self._database.execute(
            "SELECT state, COUNT(*), SUM(size_bytes), SUM(duration_seconds) FROM files "
            "WHERE library_id = ? GROUP BY state",
            library_id,
        )
        return {state: (count, int(size), seconds) for state, count, size, seconds in rows}

    def _among(self, column: str, values: Iterable[str], where: str, parameter: str) -> list[SourceFile]:
        wanted, found = list(dict.fromkeys(values)), []
        for start in range(0, len(wanted), FILES_PER_EVENT):
            part = wanted[start : start + FILES_PER_EVENT]
            found += self._select(f"{column} IN ({', '.join('?' * len(part))}) AND {where}", *part, parameter)
        return found

    def _select(self, where: str, *parameters: object) -> list[SourceFile]:
        rows = self._database.execute(f"SELECT entry FROM files WHERE {where}", *parameters)
        return [_decode(entry) for (entry,) in rows]


def _folder_of(file: SourceFile) -> tuple[str, bytes]:
    return file.library_id, os.path.dirname(file.path)


def _row(workspace: str, file: SourceFile) -> tuple[object, ...]:
    state = file.shown_state
    art_due = state is FileState.IMPORTED and file.wanted_art != file.art_source
    figures = (file.fingerprint, file.size_bytes, file.duration_seconds, int(art_due))
    return (file.id, workspace, *_folder_of(file), file.path, state.value, *figures, msgspec.json.encode(file))
