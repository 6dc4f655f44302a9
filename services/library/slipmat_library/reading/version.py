"""Names the code that reads files, so that what one version could not read is tried again by the next."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

from slipmat_shared import media


@cache
def readers_version() -> str:
    """It is taken from the source itself, since a checkout changes between releases without a new number."""
    digest = hashlib.sha256(f"{metadata.version('av')} {metadata.version('mutagen')}".encode())
    for package in (Path(__file__).parent, Path(media.__file__).parent):
        for source in sorted(package.glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:8]
