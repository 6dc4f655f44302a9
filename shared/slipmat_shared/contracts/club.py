"""Transfers: readiness checks, exports and imports. Each is an operation whose input and output are files."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.messages import Command, Query
from slipmat_shared.contracts.sticks import Verification
from slipmat_shared.settings import RunMode, Settings

MAX_IMPORT_BYTES = 512 << 20
KEEP_SECONDS = 24 * 3600
"""How long a transfer's files stay on the server."""

PlayerName = Literal[
    "cdj-2000nxs",
    "cdj-2000nxs2",
    "cdj-3000",
    "xdj-rx3",
    "xdj-xz",
    "cdj-3000x",
    "xdj-az",
    "opus-quad",
    "omnis-duo",
    "any",
]
ExportKind = Literal["bundle", "stick", "rekordbox", "traktor", "serato"]
PlayerNames = Annotated[tuple[PlayerName, ...], Meta(min_length=1, max_length=10)]
PathText = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
InputId = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
PathPairs = Annotated[tuple[tuple[PathText, PathText], ...], Meta(max_length=100)]

NO_INPUT = "0" * 64
"""For an import that reads its source where it lies."""


def may_use_any_folder(settings: Settings) -> bool:
    """Whether a transfer may write to, and look for libraries in, the folders of the machine that it runs on."""
    return settings.mode is RunMode.EMBEDDED and not settings.allowed_roots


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
    folder: PathText | None = None
    """In embedded mode: the top of a drive, to check as a stick for the set."""


class KeptSet(Struct, frozen=True, kw_only=True):
    """How the set of an export that is kept current was chosen, so that it can be chosen again."""

    track_ids: list[str] | None
    search: str | None
    crate_ids: list[str] | None
    digest: str
    """Of the set's tracks and crates as they were exported first."""


class ExportTracks(StartTransfer, tag="exchange.export_tracks", frozen=True):
    players: PlayerNames
    folder: PathText | None = None
    """Where to write it, in embedded mode. Without one, the bundle is a ZIP to download."""
    base_path: PathText | None = None
    """Where the bundle will lie on the DJ's computer. The default is `folder`."""
    all_aiff: bool = False
    to: ExportKind = "bundle"
    maps: PathPairs = ()
    """For an export that points at the originals: a folder here, and its path on the DJ's computer."""
    kept_set: KeptSet | None = None
    """Given to keep the export current."""
    is_repeat: bool = False
    replace: bool = False
    """Write a stick even though it holds someone else's library."""


class ImportCollection(StartTransfer, tag="exchange.import_collection", frozen=True):
    name: PathText
    """The file's name, or its whole path, from which a playlist's relative entries are then found."""
    maps: PathPairs = ()
    preview: bool = False
    in_place: bool = False
    """In embedded mode: `name` is the whole path of a file or a folder on this machine, and nothing was uploaded."""
    link: bool = False
    """Read it again whenever it changes."""


class FoundLibrary(Struct, frozen=True, kw_only=True):
    program: str
    path: str
    changed_at: float


class FindLibraries(Query[list[FoundLibrary]], tag="exchange.find_libraries", frozen=True):
    """Other programs' libraries on this machine. A cluster has none."""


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

    @property
    def severity(self) -> int:
        return list(Verdict).index(self)


class Finding(Struct, frozen=True):
    """One thing to know about a track. With the verdict `plays`, it is only a warning."""

    verdict: Verdict
    code: str
    reason: str
    fix: str
    mended: bool = False
    """An export puts it right by itself."""


class FindingGroup(Struct, frozen=True, kw_only=True):
    """The tracks that have one kind of finding."""

    action: Literal["needed", "none", "advised"]
    """What a person has to do. It is `none` for what an export mends, and `advised` for a warning."""
    verdict: Verdict
    code: str
    reason: str
    fix: str
    track_ids: list[str]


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
    needs_you: int = 0
    """How many tracks fail or are in doubt for a cause that no export mends."""
    mended: int = 0
    """How many others do, and will play once they are exported."""
    warnings: int
    """How many tracks have one."""


class Readiness(Struct, frozen=True, kw_only=True):
    summary: ReadinessSummary
    drive: list[Finding] = []
    groups: list[FindingGroup] = []
    tracks: list[TrackReadiness]


class ExportSummary(Struct, kw_only=True):
    folder: str | None
    to: ExportKind = "bundle"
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
    next_step: str = ""
    """What the DJ has to do with it."""


class Remark(Struct, frozen=True):
    """About one entry of another program's file."""

    location: str
    reason: str


class ImportSummary(Struct, kw_only=True):
    preview: bool
    source: str = ""
    """The program, as in `rekordbox` or `traktor`."""
    source_name: str = ""
    entries: int = 0
    """Like the next three, it counts what was read, whether or not that matched a track."""
    playlists: int = 0
    playlist_entries: int = 0
    plays: int = 0
    matched_by_path: int = 0
    matched_by_name: int = 0
    unmatched: int = 0
    own_copies: int = 0
    """Matched entries that are copies which Slipmat exported."""
    grids: int = 0
    cues: int = 0
    tracks_changed: int = 0
    reviews_kept: int = 0
    """Matched tracks that have a review or cues that were made here."""
    conflicts: int = 0
    crates_created: int = 0
    crates_changed: int = 0
    crates_removed: int = 0
    gigs_added: int = 0
    gigs_changed: int = 0
    action: str | None = None
    """What to undo, to undo the whole import. None if it changed nothing."""


class ImportChange(Struct, frozen=True, kw_only=True):
    """A sentence about one track or crate."""

    track_id: str | None = None
    crate_id: str | None = None
    name: str
    what: str


class ImportReport(Struct, frozen=True, kw_only=True):
    summary: ImportSummary
    changes: list[ImportChange] = []
    not_applied: list[ImportChange] = []
    """What was changed there, and was left because it was changed here too."""
    unmatched: list[Remark]
    notes: list[Remark]


class ExportReport(Struct, frozen=True, kw_only=True):
    summary: ExportSummary
    left_out: list[TrackReadiness]
    readiness: Readiness | None
    """Of the copies. An export that points at the originals has none."""
    notes: list[Remark] = []
    """What the other program has no place for."""
    verification: Verification | None = None
    """The check of a stick, after it was written."""
    taken_in: ImportSummary | None = None
    """What had been done on the drive since the last export, and was imported first."""
