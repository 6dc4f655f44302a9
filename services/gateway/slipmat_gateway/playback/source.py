"""The file that is being played."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from slipmat_shared import paths


class Source(NamedTuple):
    path: Path
    version: str
    """Changes whenever the file does."""


def find_source(root: bytes, path: bytes) -> Source:
    file = paths.locate(root, path)
    stat = file.stat()
    return Source(file, hashlib.sha256(b"%d %d %s" % (stat.st_size, stat.st_mtime_ns, bytes(file))).hexdigest())
