"""Cover art, in the two sizes that players show."""

import io
from pathlib import Path

from PIL import Image, ImageOps

from slipmat_formats.stick.places import Stick

SIDES = {"": 80, "_m": 240}
"""In pixels, by the end of the file's name."""
PDB_LETTER, ONE_LIBRARY_LETTER = "a", "b"


def write_artwork(stick: Stick, id: int, picture: Path, letters: str) -> dict[str, bytes]:
    """Baseline JPEGs, fitted on black, by their paths. Each database has its own pair, told apart by a letter."""
    files: dict[str, bytes] = {}
    with Image.open(picture, formats=("JPEG",)) as original:
        original.draft("RGB", (max(SIDES.values()),) * 2)
        image = original.convert("RGB")
    for suffix, side in sorted(SIDES.items(), reverse=True):
        image, encoded = ImageOps.pad(image, (side, side), color="black"), io.BytesIO()
        image.save(encoded, "JPEG", quality=85)
        files |= {stick.artwork_path(id, letter, suffix): encoded.getvalue() for letter in letters}
    return files
