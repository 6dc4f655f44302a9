"""Every file that an export has named, and what it said about it. An import knows our own copies and values by this."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from slipmat_exchange.transfer import TRACKS_PER_MESSAGE, Transfer
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.exported import ExportedWork
from slipmat_shared.music.audio_start import AudioStart
from slipmat_shared.storage.database import marks

MAX_VERSIONS = 32
"""The other program may hold any export that was made since it was last read, not only the latest."""


class ExportedFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    program: str
    track_id: str
    folder: str = ""
    """Where the export lies on the DJ's computer. It is empty for an original, whose `path` is whole."""
    path: str
    is_copy: bool
    seconds: float
    sample_rate: int
    start: AudioStart
    edition: str = ""
    """On a stick: the export that last listed it."""

    @property
    def key(self) -> str:
        """A track has one original, but a copy in each export."""
        return digest(f"{self.folder}/{self.path}") if self.is_copy else self.track_id


_FILE, _VERSIONS = msgspec.json.Decoder(ExportedFile), msgspec.json.Decoder(tuple[ExportedWork, ...])


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=16).hexdigest()


def files(transfer: Transfer) -> list[ExportedFile]:
    statement = "SELECT file FROM exported_tracks WHERE workspace = ?"
    return [_FILE.decode(file) for (file,) in transfer.exchange.database.execute(statement, transfer.workspace)]


def versions(transfer: Transfer, wanted: Iterable[ExportedFile]) -> dict[ExportedFile, tuple[ExportedWork, ...]]:
    """The oldest first. A name that has passed to another track has none."""
    by_program: defaultdict[str, dict[str, ExportedFile]] = defaultdict(dict)
    for file in wanted:
        by_program[file.program][file.key] = file
    found = {}
    for program, by_key in by_program.items():
        statement = "SELECT key, file, versions FROM exported_tracks WHERE workspace = ? AND program = ? AND key IN "
        rows = transfer.exchange.database.execute(f"{statement}({marks(by_key)})", transfer.workspace, program, *by_key)
        for key, stored, held in rows:
            if _FILE.decode(stored).track_id == by_key[key].track_id:
                found[by_key[key]] = _VERSIONS.decode(held)
    return found


def remember(transfer: Transfer, exported: Iterable[tuple[ExportedFile, ExportedWork]]) -> None:
    for batch in in_batches(exported, TRACKS_PER_MESSAGE):
        earlier = versions(transfer, (file for file, _ in batch))
        rows = [
            (transfer.workspace, file.program, file.key, msgspec.json.encode(file), _with(earlier.get(file, ()), work))
            for file, work in batch
        ]
        with transfer.task.transaction():
            transfer.exchange.database.execute_many(
                "INSERT INTO exported_tracks (workspace, program, key, file, versions) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (workspace, program, key) "
                "DO UPDATE SET file = excluded.file, versions = excluded.versions",
                rows,
            )


def _with(earlier: Sequence[ExportedWork], latest: ExportedWork) -> bytes:
    """When there are too many, the first stays: it is the likeliest to have been taken in and forgotten."""
    kept = [*(version for version in earlier if (version.shown, version.written) != (latest.shown, latest.written))]
    kept.append(latest)
    del kept[1 : max(len(kept) - MAX_VERSIONS + 1, 1)]
    return msgspec.json.encode(kept)
