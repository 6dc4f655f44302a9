"""One workspace's reports: immutable files, addressed by the audio's identity and the pipeline's."""

import shutil
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from slipmat_shared.contracts.reports import MusicalReport, NativeReport, PlayerColumns
from slipmat_shared.contracts.sounds import SoundPrint
from slipmat_shared.files import write_atomically

Report = TypeVar("Report", NativeReport, MusicalReport)
Stored = TypeVar("Stored")

_SUFFIXES = {NativeReport: "native", MusicalReport: "musical"}
_COLUMNS_VERSION = 1  # raise it when the way that they are measured changes
_PRINT_VERSION = "1"  # likewise


class ReportStore:
    def __init__(self, workspace_dir: Path) -> None:
        self._root = workspace_dir / "reports"

    def read(self, kind: type[Report], pcm_id: str | None, pipeline: str | None) -> Report | None:
        """None if it is missing or fails its checksum; analysing the track again then makes it anew."""
        if pcm_id is None or pipeline is None:
            return None
        return _read(self._path(pcm_id, pipeline, _SUFFIXES[kind]), kind)

    def keep(self, report: Report) -> Report:
        """Store a report. If a sound one has its address already, that one stands and is returned."""
        if existing := self.read(type(report), report.pcm_id, report.pipeline):
            return existing
        write_atomically(self._path(report.pcm_id, report.pipeline, _SUFFIXES[type(report)]), _packed(report))
        return report

    def read_columns(self, pcm_id: str, lead_in_samples: int) -> PlayerColumns | None:
        return _read(self._columns_path(pcm_id, lead_in_samples), PlayerColumns)

    def keep_columns(self, pcm_id: str, columns: PlayerColumns) -> None:
        write_atomically(self._columns_path(pcm_id, columns.lead_in_samples), _packed(columns), durable=False)

    def read_print(self, pcm_id: str) -> SoundPrint | None:
        return _read(self._path(pcm_id, _PRINT_VERSION, "print"), SoundPrint)

    def read_landmarks(self, pcm_id: str) -> bytes | None:
        """The print's own, from a file of their own, so that a search for copies need not read every print."""
        return _read(self._path(pcm_id, _PRINT_VERSION, "landmarks"), bytes)

    def has_print(self, pcm_id: str) -> bool:
        return self.read_landmarks(pcm_id) is not None and self.read_print(pcm_id) is not None

    def keep_print(self, pcm_id: str, sound_print: SoundPrint) -> None:
        # Its large parts are packed already, so it gains only a checksum.
        for suffix, content in (("landmarks", sound_print.landmarks), ("print", sound_print)):
            write_atomically(self._path(pcm_id, _PRINT_VERSION, suffix), _packed(content, level=0), durable=False)

    def remove(self, pcm_id: str) -> None:
        for path in (self._root / pcm_id[:2]).glob(f"{pcm_id}.*"):
            path.unlink(missing_ok=True)

    def remove_all(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)

    def _columns_path(self, pcm_id: str, lead_in_samples: int) -> Path:
        return self._path(pcm_id, f"{_COLUMNS_VERSION}+{lead_in_samples}", "columns")

    def _path(self, pcm_id: str, pipeline: str, suffix: str) -> Path:
        return self._root / pcm_id[:2] / f"{pcm_id}.{pipeline}.{suffix}"


def _packed(report: object, level: int = 1) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(report), level=level)


def _read(path: Path, kind: type[Stored]) -> Stored | None:
    try:
        return msgspec.msgpack.decode(zlib.decompress(path.read_bytes()), type=kind)
    except (FileNotFoundError, zlib.error):
        return None
