"""One run of a readiness check, an export or an import, as the code that does it sees it."""

import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_shared import paths
from slipmat_shared.contracts.club import Setlist, TransferFiles
from slipmat_shared.contracts.tracks import AudioFile, Track
from slipmat_shared.isolation import ProcessLost, ProcessPool
from slipmat_shared.media import UndecodableAudio

R = TypeVar("R")


class Stopped(Exception):
    """The server is shutting down, or the transfer was cancelled."""


@dataclass
class Transfer:
    id: str
    workspace: str
    catalog: Catalog
    input_id: str
    token: str
    """Tells this attempt from any other."""
    decoders: ProcessPool
    roots: dict[str, bytes] = field(default_factory=dict)
    """Each library's folder."""
    pipelines: tuple[str, str] | None = None
    done: int = 0
    total: int | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    _folders: dict[tuple[bytes, bytes], Path] = field(default_factory=dict, init=False)

    @property
    def files(self) -> TransferFiles:
        return TransferFiles(self.catalog.settings, self.workspace)

    @property
    def input(self) -> Path:
        return self.files.input(self.input_id)

    @property
    def scratch(self) -> Path:
        return self.files.folder / f"{self.id}.{self.token}.scratch"

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        self.check()

    def locate(self, file: AudioFile) -> Path:
        if file.library_id not in self.roots:
            raise FileNotFoundError
        root, (folder, name) = self.roots[file.library_id], os.path.split(file.path)
        # Resolving links costs more than reading a header, so it is done once for each folder.
        if (root, folder) not in self._folders:
            self._folders[root, folder] = paths.locate(root, folder)
        path = self._folders[root, folder] / os.fsdecode(name)
        return paths.locate(root, file.path) if path.is_symlink() else path

    def decode(self, limit_seconds: float, function: Callable[..., R], *arguments: object) -> R:
        """Call it in another process, so that a file that crashes or hangs the decoder costs only that file."""
        try:
            return self.decoders.call(function, *arguments, timeout=limit_seconds, stop=self.stop)
        except ProcessLost as error:
            self.check()
            raise UndecodableAudio(str(error)) from error

    def setlist(self) -> Setlist:
        return msgspec.json.decode(self.input.read_bytes(), type=Setlist)

    def tracks(self, track_ids: list[str]) -> Iterator[Track]:
        """Each once, without any that have been deleted in the meantime."""
        for track_id in dict.fromkeys(track_ids):
            self.check()
            entry = self.catalog.find(TrackAggregate, track_id)
            if entry and entry.workspace == self.workspace and not entry.state.deleted:
                yield entry.state
