"""One run of a readiness check, an export or an import, as the code that does it sees it."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slipmat_exchange.application import Exchange
from slipmat_shared import paths
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.club import Setlist, TransferFiles
from slipmat_shared.contracts.jobs import DescribeCapacity
from slipmat_shared.contracts.libraries import LibraryRoot
from slipmat_shared.contracts.track_commands import ListTracks, ReadTracks
from slipmat_shared.contracts.tracks import AudioFile, Track
from slipmat_shared.errors import Refusal
from slipmat_shared.isolation import ProcessLost, ProcessPool
from slipmat_shared.media import UndecodableAudio
from slipmat_shared.messaging.task import Task

R = TypeVar("R")

TRACKS_PER_MESSAGE = 200


class Transfer:
    def __init__(self, task: Task[Exchange, Any], decoders: ProcessPool) -> None:
        self.task = task
        self.exchange, self.workspace = task.service, task.workspace
        self.check, self.advance = task.check, task.advance
        self.files = TransferFiles(self.exchange.settings, self.workspace)
        self.input = self.files.input(task.request.input_id)
        self.scratch = self.files.folder / f"{task.id}.{task.token}.scratch"
        """An empty folder, which is removed afterwards."""
        self._decoders = decoders
        self._roots: dict[str, bytes | None] = {}
        self._folders: dict[tuple[bytes, bytes], Path] = {}

    @cached_property
    def pipelines(self) -> tuple[str, str] | None:
        """Today's native and musical ones. None while analysis is down, when a set can still go to the club."""
        try:
            capacity = self.task.ask(DescribeCapacity(), timeout=3)
        except Refusal:
            return None
        return capacity.native_pipeline, capacity.musical_pipeline

    def root(self, library_id: str) -> bytes | None:
        """A library's folder. None if the library is gone, so that its tracks count as missing."""
        if library_id not in self._roots:
            try:
                self._roots[library_id] = self.task.ask(LibraryRoot(library_id))
            except Refusal as refusal:
                if refusal.status >= 500:
                    raise
                self._roots[library_id] = None
        return self._roots[library_id]

    def locate(self, file: AudioFile) -> Path:
        return self.locate_in(file.library_id, file.path)

    def locate_in(self, library_id: str, within: bytes) -> Path:
        if (root := self.root(library_id)) is None:
            raise FileNotFoundError
        folder, name = os.path.split(within)
        # Resolving links costs more than reading a header, so it is done once for each folder.
        if (root, folder) not in self._folders:
            self._folders[root, folder] = paths.locate(root, folder)
        path = self._folders[root, folder] / os.fsdecode(name)
        return paths.locate(root, within) if path.is_symlink() else path

    def decode(self, limit_seconds: float, function: Callable[..., R], *arguments: object) -> R:
        """Call it in another process, so that a file that crashes or hangs the decoder costs only that file."""
        try:
            return self._decoders.call(function, *arguments, timeout=limit_seconds, stop=self.task.stop)
        except ProcessLost as error:
            self.check()
            raise UndecodableAudio(str(error)) from error

    @cached_property
    def setlist(self) -> Setlist:
        return msgspec.json.decode(self.input.read_bytes(), type=Setlist)

    def tracks(self, track_ids: Iterable[str]) -> Iterator[Track]:
        """Each once, without any that have been removed in the meantime."""
        for batch in in_batches(dict.fromkeys(track_ids), TRACKS_PER_MESSAGE):
            yield from self._with_roots(self.task.ask(ReadTracks(batch)))

    def every_track(self) -> Iterator[Track]:
        after = ""
        while tracks := self.task.ask(ListTracks(after, TRACKS_PER_MESSAGE)):
            yield from self._with_roots(tracks)
            after = tracks[-1].id

    def _with_roots(self, tracks: list[Track]) -> Iterator[Track]:
        """The roots are asked for here, so that a library service that is down never looks like a missing file."""
        self.task.give_way()
        for track in tracks:
            self.check()
            self.root(track.file.library_id)
            yield track
