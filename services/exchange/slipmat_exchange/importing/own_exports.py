"""Recognises the files that Slipmat's own exports named, wherever the export has been put since."""

import posixpath
from collections import defaultdict
from collections.abc import Container, Iterable

from slipmat_exchange.in_step.exported_tracks import ExportedFile
from slipmat_formats.collection import CollectionTrack
from slipmat_formats.names import folded

LENGTH_TOLERANCE_SECONDS = 1.5  # other programs state whole seconds, and count the encoder's padding


class OwnExports:
    def __init__(
        self, files: Iterable[ExportedFile], program: str, track_ids: Container[str], library_id: str | None
    ) -> None:
        """A stick has no lasting path, so its copies are noted with its library's id as their folder."""
        self._library_id = library_id
        self._by_file_name: defaultdict[str, list[ExportedFile]] = defaultdict(list)
        self._originals: dict[str, ExportedFile] = {}
        # What was exported to this very program comes first.
        for file in sorted(files, key=lambda file: file.program != program):
            if file.track_id in track_ids:
                self._by_file_name[folded(posixpath.basename(file.path))].append(file)
                if not file.is_copy and file.program == program:
                    self._originals[file.track_id] = file

    def at(self, whole_path: str, entry: CollectionTrack) -> ExportedFile | None:
        """By the path that the export gave it. A copy is also known by its path within an export that has moved."""
        if not (namesakes := self._namesakes(whole_path)):
            return None
        path = folded(whole_path)
        places = (path, folded(f"{self._library_id}/{entry.path}"))
        exact = (file for file in namesakes if folded(posixpath.join(file.folder, file.path)) in places)
        moved = (file for file in namesakes if file.is_copy and f"/{path}".endswith(f"/{folded(file.path)}"))
        return next(exact, None) or _only(moved, entry)

    def copy_named_like(self, entry: CollectionTrack) -> ExportedFile | None:
        """For a copy that the other program has filed elsewhere, as rekordbox does on a stick."""
        copies = (file for file in self._namesakes(entry.path) if file.is_copy)
        return _only(copies, entry) if entry.seconds else None

    def original(self, track_id: str) -> ExportedFile | None:
        return self._originals.get(track_id)

    def _namesakes(self, path: str) -> list[ExportedFile]:
        return self._by_file_name.get(folded(posixpath.basename(path)), []) if self._by_file_name else []


def _only(files: Iterable[ExportedFile], entry: CollectionTrack) -> ExportedFile | None:
    """The first that has the entry's length, as long as all that do are of one track."""
    fitting = [
        file for file in files if abs(file.seconds - (entry.seconds or file.seconds)) <= LENGTH_TOLERANCE_SECONDS
    ]
    return fitting[0] if len({file.track_id for file in fitting}) == 1 else None
