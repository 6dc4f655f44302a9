"""The features that the native stage leaves for the neural one, so that a file is decoded only once."""

import zlib
from pathlib import Path

from slipmat_shared.files import write_atomically


class Handover:
    """Too large to keep, and not needed: without it the neural stage decodes the file itself."""

    def __init__(self, workspace_dir: Path, track_id: str) -> None:
        self._path = workspace_dir / "cache" / "features" / track_id

    def leave(self, address: str, features: bytes) -> None:
        write_atomically(self._path, _checksum(address, features) + features, durable=False)

    def collect(self, address: str) -> bytes | None:
        """None unless they are whole, and were made from the same audio by the same pipeline."""
        try:
            content = self._path.read_bytes()
        except FileNotFoundError:
            return None
        return content[4:] if content[:4] == _checksum(address, content[4:]) else None

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def _checksum(address: str, features: bytes) -> bytes:
    return zlib.crc32(features, zlib.crc32(address.encode())).to_bytes(4)
