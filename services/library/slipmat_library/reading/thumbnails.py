"""Cover art is always decoded and encoded again, so that no byte of a user's file is ever served as an image."""

import io
import os
import struct
from pathlib import Path

from PIL import Image, ImageOps

from slipmat_library.reading import tags
from slipmat_library.reading.tasks import Made, MakeThumbnail, Rejected
from slipmat_shared import paths
from slipmat_shared.errors import Refusal
from slipmat_shared.files import write_atomically
from slipmat_shared.media.probe import probe_file
from slipmat_shared.media.source import open_file

SIDE_PIXELS = 500
MAX_PIXELS = 50_000_000
MAX_BYTES = 64 << 20
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP")


def make_thumbnail(task: MakeThumbnail) -> Made | Rejected:
    try:
        source = paths.locate(task.root, task.path)
    except Refusal as refusal:
        return Rejected(refusal.detail)
    with open_file(source) as file:
        picture = tags.read(file, probe_file(file)).picture if task.from_tags else file.read(MAX_BYTES)
    if not picture:
        return Rejected("There is no picture.")
    thumbnail = io.BytesIO()
    try:
        with Image.open(io.BytesIO(picture), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                return Rejected("The picture is too large.")
            image.thumbnail((SIDE_PIXELS, SIDE_PIXELS), reducing_gap=1)
            plain = ImageOps.exif_transpose(image).convert("RGB")
            plain.info.clear()
            plain.save(thumbnail, "JPEG", quality=85)
    except (OSError, ValueError, SyntaxError, EOFError, struct.error, Image.DecompressionBombError):
        # Pillow reports damage in all these ways. The bytes are in memory, so no disk is at fault.
        return Rejected("The picture is damaged.")
    write_atomically(Path(os.fsdecode(task.destination)), thumbnail.getvalue(), durable=False)
    return Made()
