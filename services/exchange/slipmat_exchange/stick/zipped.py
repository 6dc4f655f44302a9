"""A stick as a ZIP. Its audio goes straight in, and the rest is laid out and checked in a folder first."""

from collections.abc import Callable
from pathlib import Path

from slipmat_exchange.destinations.archive import Archive
from slipmat_exchange.stick.files import ANALYSIS_SHARE, StickFiles, audio_written
from slipmat_formats.stick.journal import Journal
from slipmat_formats.stick.places import PDB, Stick


class ZippedStick(StickFiles):
    def __init__(self, path: Path, scratch: Path, check: Callable[[], None]) -> None:
        super().__init__(Stick(scratch / "stick"), Journal(), check)
        self._index = self.stick.database(PDB)
        self._archive = Archive(path, scratch, self._name_of(self._index), check)

    def begin(self, size_bytes: int) -> None:
        self._archive.begin(round(size_bytes * (1 + 2 * ANALYSIS_SHARE)))
        super().begin(0)

    def put(self, name: str, source: Path, track_id: str | None = None, recipe: str = "") -> None:
        self._archive.put(name, source, track_id, recipe)
        self.record(audio_written(name, source, track_id or "", recipe))

    def pack(self) -> None:
        for file in sorted(self.stick.root.rglob("*")):
            if file.is_file() and file != self._index:
                self._archive.put(self._name_of(file), file)
        self._archive.finish(self._index, lambda *_: True)

    def close(self) -> None:
        super().close()
        self._archive.close()

    def _name_of(self, file: Path) -> str:
        return file.relative_to(self.stick.root).as_posix()
