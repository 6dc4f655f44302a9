"""Settings, from `SLIPMAT_*` variables."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import platformdirs
from msgspec import Meta, Struct, field

from slipmat_shared.errors import invalid

S = TypeVar("S", bound=Struct)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class RunMode(StrEnum):
    EMBEDDED = "embedded"
    CLUSTER = "cluster"


class Settings(Struct, frozen=True, kw_only=True):
    """What both modes need."""

    mode: RunMode = RunMode.EMBEDDED
    """Set by the command that starts the process."""
    data_dir: Path = field(default_factory=lambda: platformdirs.user_data_path("slipmat", appauthor=False))
    """Everything that embedded mode stores. In a cluster, the shared volume."""
    token: str | None = None
    port: Annotated[int, Meta(ge=0, le=65535)] = 8765
    workers: Annotated[int, Meta(ge=1)] = field(default_factory=usable_cores)
    watch: bool = True
    """Notice new music, and disks that go away, without being asked."""
    rescan_minutes: Annotated[float, Meta(ge=0)] | None = None
    """How often every library is scanned again; 0 for never. By default it suits each watched library's size."""
    reanalyse: bool = True
    """After an upgrade, analyse every track again, behind all other work."""
    old_tags_days: Annotated[float, Meta(ge=0)] = 0
    """How long a write of tags can be undone; 0 for ever."""
    allowed_roots: tuple[Path, ...] = ()
    """Where server folders may be registered. If none are named, embedded mode allows any and a cluster none."""
    quota_bytes: Annotated[int, Meta(ge=0)] | None = None
    """How much a workspace may upload."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_json: bool = False

    def workspace_dir(self, workspace: str) -> Path:
        """Holds all of one workspace's files: uploads, art, reports and exports."""
        return self.data_dir / "workspaces" / workspace


def from_environment(kind: type[S], **options: object) -> S:
    """Each field is read from `SLIPMAT_` and its name in capitals. Options that are not None win."""
    values: dict[str, object] = {
        name: value for name in kind.__struct_fields__ if (value := os.environ.get(f"SLIPMAT_{name.upper()}"))
    }
    if roots := values.get("allowed_roots"):
        values["allowed_roots"] = str(roots).split(os.pathsep)
    values |= {name: value for name, value in options.items() if value is not None}
    try:
        return msgspec.convert(values, kind, strict=False, dec_hook=lambda _, text: Path(text).expanduser().absolute())
    except msgspec.ValidationError as error:
        raise invalid("bad_setting", f"A SLIPMAT_ setting is not valid: {error}") from error
