"""The features that the native stage leaves for the neural one, so that a file is decoded only once."""

from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from slipmat_shared.files import replacing

if TYPE_CHECKING:  # the ledger discards handovers, and has no need of the numeric libraries
    from slipmat_analysis.features import Features


class Handover:
    """Too large to keep, and not needed: without it the neural stage decodes the file itself."""

    def __init__(self, workspace_dir: Path, track_id: str) -> None:
        self._path = workspace_dir / "cache" / "features" / track_id

    def leave(self, address: str, features: "Features") -> None:
        with replacing(self._path, durable=False) as file:
            features.save(file, address=address)

    def collect(self, address: str) -> "Features | None":
        """None unless they are whole, and were made from the same audio by the same pipeline."""
        from numpy.lib.npyio import NpzFile

        from slipmat_analysis.features import Features

        try:
            with self._path.open("rb") as file, NpzFile(file) as archive:
                return Features.load(archive) if archive["address"] == address else None
        except (FileNotFoundError, BadZipFile, ValueError, KeyError):
            return None

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
