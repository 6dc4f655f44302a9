"""One workspace's reports: immutable files, addressed by the audio's identity and the pipeline's."""

import shutil
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from slipmat_shared.contracts.reports import MusicalReport, NativeReport
from slipmat_shared.files import write_atomically

Report = TypeVar("Report", NativeReport, MusicalReport)

_SUFFIXES = {NativeReport: "native", MusicalReport: "musical"}


class ReportStore:
    def __init__(self, workspace_dir: Path) -> None:
        self._root = workspace_dir / "reports"

    def read(self, kind: type[Report], pcm_id: str | None, pipeline: str | None) -> Report | None:
        """None if it is missing or fails its checksum; analysing the track again then makes it anew."""
        if pcm_id is None or pipeline is None:
            return None
        try:
            return msgspec.msgpack.decode(zlib.decompress(self._path(kind, pcm_id, pipeline).read_bytes()), type=kind)
        except (FileNotFoundError, zlib.error):
            return None

    def keep(self, report: Report) -> Report:
        """Store a report. If a sound one has its address already, that one stands and is returned."""
        if existing := self.read(type(report), report.pcm_id, report.pipeline):
            return existing
        content = zlib.compress(msgspec.msgpack.encode(report), level=1)
        write_atomically(self._path(type(report), report.pcm_id, report.pipeline), content)
        return report

    def remove(self, pcm_id: str) -> None:
        for path in (self._root / pcm_id[:2]).glob(f"{pcm_id}.*"):
            path.unlink(missing_ok=True)

    def remove_all(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)

    def _path(self, kind: type[Report], pcm_id: str, pipeline: str) -> Path:
        return self._root / pcm_id[:2] / f"{pcm_id}.{pipeline}.{_SUFFIXES[kind]}"
