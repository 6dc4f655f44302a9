"""The file index. Its rows change only with the events that tell of the change, in one transaction."""

import os
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from slipmat_shared.batches import in_batches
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
from slipmat_shared.contracts.trash import ListTrash, TrashSummary
from slipmat_shared.storage.service import Service

_COLUMNS = (
    "id, workspace, library_id, folder, path, state, fingerprint, size_bytes, duration_seconds, art_due, removed_at, "
    "entry"
)
_NOT_TRASHED = "state != 'trashed'"
_REMOVED = (
    "workspace = ? AND state IN ('excluded', 'trashed') AND library_id IN (SELECT id FROM libraries WHERE removed = 0)"
)
# The column `art_due` is 0 once a file's art is settled, 1 while it is to be looked for, and 2 while that is postponed.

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
        for part in in_batches(files, FILES_PER_EVENT):
            read = {file.id: readings[file.id] for file in part if readings and file.id in readings}
            added = [file.id for file in part if file.id not in known]
            self._service.announce(workspace, FilesChanged(part, read, added, uploaded))
        self._delete(list(known.values()))
        rows = [_row(workspace, file) for file in files]
        self._database.execute_many(f"INSERT INTO files ({_COLUMNS}) VALUES (?{', ?' * 11})", rows)

    def forget(self, workspace: str, files: Sequence[SourceFile]) -> None:
        if files:
            self._service.announce(workspace, FilesForgotten([file.id for file in files]))
            self._delete(files)
            self.invalidate_folders(files)

    def drop_some(self, library_id: str) -> bool:
        """Drop one batch of a removed library's rows, without an event. False once there are no more."""
        self._database.execute("DELETE FROM folders WHERE library_id = ?", library_id)
        batch = "SELECT id FROM files WHERE library_id = ? LIMIT ?"
        statement = f"DELETE FROM files WHERE id IN ({batch}) RETURNING id"
        return bool(self._database.execute(statement, library_id, FILES_PER_EVENT))

    def by_id(self, workspace: str, ids: Iterable[str]) -> dict[str, SourceFile]:
        return {file.id: file for file in self._among("id", ids, "workspace = ?", workspace)}

    def in_folder(self, library_id: str, folder: bytes) -> list[SourceFile]:
        return self._select(f"library_id = ? AND folder = ? AND {_NOT_TRASHED}", library_id, folder)

    def at_path(self, library_id: str, path: bytes) -> list[SourceFile]:
        """Missing entries keep their last path, so there may be several."""
        where = f"library_id = ? AND folder = ? AND path = ? AND {_NOT_TRASHED}"
        return self._select(where, library_id, os.path.dirname(path), path)

    def is_path_known(self, library_id: str, path: bytes) -> bool:
        """Whether any entry has the path, or would return to it from the trash."""
        where = "library_id = ? AND folder = ? AND path = ?"
        return bool(self._select(where, library_id, os.path.dirname(path), path))

    def is_folder_known(self, library_id: str, folder: bytes) -> bool:
        return bool(self._select("library_id = ? AND folder = ? LIMIT 1", library_id, folder))

    def with_fingerprints(self, workspace: str, fingerprints: Iterable[str]) -> list[SourceFile]:
        return self._among("fingerprint", fingerprints, f"workspace = ? AND {_NOT_TRASHED}", workspace)

    def unreadable(self, library_id: str) -> list[SourceFile]:
        return self._select("library_id = ? AND state = 'unreadable'", library_id)

    def sample(self, library_id: str, size: int) -> list[SourceFile]:
        """Imported files from all over the library. Fingerprints are hashes, so the first few are a fair draw."""
        return self._select("library_id = ? AND state = 'imported' ORDER BY fingerprint LIMIT ?", library_id, size)

    def library_ids_due_art(self) -> list[str]:
        due = "EXISTS (SELECT 1 FROM files WHERE art_due = 1 AND library_id = libraries.id)"
        return [id for (id,) in self._database.execute(f"SELECT id FROM libraries WHERE removed = 0 AND {due}")]

    def postpone_art(self, files: Sequence[SourceFile]) -> None:
        self._database.execute_many("UPDATE files SET art_due = 2 WHERE id = ?", [(file.id,) for file in files])

    def has_postponed_art(self, library_id: str) -> bool:
        return bool(self._select("art_due = 2 AND library_id = ? LIMIT 1", library_id))

    def resume_art(self, library_id: str) -> bool:
        """False if none was postponed."""
        statement = "UPDATE files SET art_due = 1 WHERE art_due = 2 AND library_id = ? RETURNING id"
        return bool(self._database.execute(statement, library_id))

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

    def removed_page(self, workspace: str, query: ListTrash) -> FilePage:
        where, values = _REMOVED, list[object]([workspace])
        ((total,),) = self._database.execute(f"SELECT COUNT(*) FROM files WHERE {where}", *values)
        if query.after:
            removed_at, id = query.after
            where += " AND removed_at <= ? AND (removed_at < ? OR id > ?)"
            values += [removed_at, removed_at, id]
        return FilePage(self._select(f"{where} ORDER BY removed_at DESC, id LIMIT ?", *values, query.limit), total)

    def removed_ids(self, workspace: str, library_id: str) -> list[str]:
        statement = f"SELECT id FROM files WHERE {_REMOVED} AND library_id = ?"
        return [id for (id,) in self._database.execute(statement, workspace, library_id)]

    def removed_summary(self, workspace: str) -> TrashSummary:
        figures = "state, COUNT(*), SUM(size_bytes), MAX(removed_at)"
        rows = self._database.execute(f"SELECT {figures} FROM files WHERE {_REMOVED} GROUP BY state", workspace)
        by_state = {state: rest for state, *rest in rows}
        files, size_bytes, latest = by_state.get(FileState.TRASHED, (0, 0, 0.0))
        entries = sum(count for count, _, _ in by_state.values())
        return TrashSummary(entries=entries, files=files, bytes=int(size_bytes), as_of=latest)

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
        found = []
        for part in in_batches(dict.fromkeys(values), FILES_PER_EVENT):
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
    size_bytes = file.trashed.size_bytes if file.trashed else file.size_bytes
    figures = (file.fingerprint, size_bytes, file.duration_seconds, int(art_due), file.removed_at)
    return (file.id, workspace, *_folder_of(file), file.path, state.value, *figures, msgspec.json.encode(file))
