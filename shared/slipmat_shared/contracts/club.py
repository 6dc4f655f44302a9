"""Transfers: readiness checks, exports and imports. Each is an operation whose input and output are files."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.messages import Command
from slipmat_shared.settings import Settings

MAX_IMPORT_BYTES = 512 << 20
KEEP_SECONDS = 24 * 3600
"""How long a transfer's files stay on the server."""

PlayerName = Literal["cdj-2000nxs", "cdj-2000nxs2", "cdj-3000", "xdj-rx3", "xdj-xz", "any"]
ExportKind = Literal["bundle"]
PlayerNames = Annotated[tuple[PlayerName, ...], Meta(min_length=1, max_length=10)]
PathText = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
InputId = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]


class TransferFiles:
    """Where one workspace's transfers keep what is too large for the bus."""

    def __init__(self, settings: Settings, workspace: str) -> None:
        self.folder = settings.workspace_dir(workspace) / "transfers"

    @classmethod
    def folders(cls, settings: Settings) -> list[Path]:
        """Of every workspace that has one."""
        return list(settings.data_dir.glob(str(cls(settings, "*").folder.relative_to(settings.data_dir))))

    def input(self, input_id: str) -> Path:
        return self.folder / f"{input_id}.input"

    def report(self, operation_id: str) -> Path:
        return self.folder / f"{operation_id}.json"

    def archive(self, operation_id: str) -> Path:
        return self.folder / f"{operation_id}.zip"


class Playlist(Struct, frozen=True, kw_only=True):
    """A crate with its tracks resolved, or a folder of them."""

    name: str
    id: str | None = None
    """The crate's id. A selection has none."""
    kind: CrateKind = CrateKind.CRATE
    track_ids: tuple[str, ...] = ()
    children: tuple["Playlist", ...] = ()


class Setlist(Struct, frozen=True, kw_only=True):
    """The input of a readiness check or an export."""

    track_ids: list[str]
    playlists: tuple[Playlist, ...]
    library_ids: tuple[str, ...] = ()
    """All the workspace's, since no copy may be written into one."""


class StartTransfer(Command[str], frozen=True):
    """Answers with the id of its operation."""

    input_id: InputId


class CheckReadiness(StartTransfer, tag="exchange.check_readiness", frozen=True):
    players: PlayerNames


class ExportTracks(StartTransfer, tag="exchange.export_tracks", frozen=True):
    players: PlayerNames
    folder: PathText | None = None
    """Where to write it, in embedded mode. Without one, the bundle is a ZIP to download."""
    base_path: PathText | None = None
    """Where the bundle will lie on the DJ's computer. The default is `folder`."""
    all_aiff: bool = False
    to: ExportKind = "bundle"


class ImportCollection(StartTransfer, tag="exchange.import_collection", frozen=True):
    name: PathText
    """The file's name, or its whole path, from which a playlist's relative entries are then found."""
    maps: Annotated[tuple[tuple[PathText, PathText], ...], Meta(max_length=100)] = ()
    preview: bool = False


class TakeOverTransfer(Command[None], tag="exchange.take_over_transfer", frozen=True):
    """One that the catalog of format 1 accepted and did not finish. It keeps its operation."""

    operation_id: str
    transfer: CheckReadiness | ExportTracks | ImportCollection


class CancelExport(Command[None], tag="exchange.cancel_export", frozen=True):
    operation_id: str


class Verdict(StrEnum):
    """From best to worst."""

    PLAYS = "plays"
    UNKNOWN = "unknown"
    FAILS = "fails"


class Finding(Struct, frozen=True):
    """One thing to know about a track. With the verdict `plays`, it is only a warning."""

    verdict: Verdict
    code: str
    reason: str
    fix: str


class TrackReadiness(Struct, frozen=True, kw_only=True):
    track_id: str
    name: str
    path: str
    verdict: Verdict
    findings: list[Finding]
    """The worst first."""


class ReadinessSummary(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    reason: str
    fix: str | None
    players: list[str]
    counts: dict[Verdict, int]
    warnings: int
    """How many tracks have one."""


class Readiness(Struct, frozen=True, kw_only=True):
    summary: ReadinessSummary
    tracks: list[TrackReadiness]


class ExportSummary(Struct, kw_only=True):
    folder: str | None
    tracks: int = 0
    copied: int = 0
    converted: int = 0
    unchanged: int = 0
    left_out: int = 0
    removed: int = 0
    """Tracks of an earlier export to the same folder that are no longer in the set."""
    set_aside: int = 0
    """Files of an earlier export that something else has changed since."""
    size_bytes: int = 0


class ExportReport(Struct, frozen=True, kw_only=True):
    summary: ExportSummary
    left_out: list[TrackReadiness]
    readiness: Readiness
    """Of the files in the bundle."""


class ImportSummary(Struct, kw_only=True):
    preview: bool
    entries: int = 0
    matched_by_path: int = 0
    matched_by_name: int = 0
    unmatched: int = 0
    grids: int = 0
    cues: int = 0
    tracks_changed: int = 0
    reviews_kept: int = 0
    """Matched tracks where a review or cues made here go on winning."""
    crates_created: int = 0
    crates_changed: int = 0


class Remark(Struct, frozen=True):
    """About one entry of an imported file."""

    location: str
    reason: str


class ImportReport(Struct, frozen=True, kw_only=True):
    summary: ImportSummary
    unmatched: list[Remark]
    notes: list[Remark]
