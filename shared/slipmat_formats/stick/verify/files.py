"""The rules for the rest of a stick: audio, artwork and settings."""

from binascii import crc_hqx
from collections.abc import Iterator
from pathlib import Path

from construct import Bytes, Default, Int16ul, Int32ul
from PIL.JpegImagePlugin import JpegImageFile

from slipmat_formats.stick.artwork import SIDES
from slipmat_formats.stick.layouts import Layout
from slipmat_formats.stick.library import StickTrack
from slipmat_formats.stick.places import MAX_NAME, Stick
from slipmat_formats.stick.verify.report import Breach
from slipmat_shared.media.source import open_file

SETTINGS = ("MYSETTING.DAT", "MYSETTING2.DAT", "DJMMYSETTING.DAT", "DEVSETTING.DAT")

_SETTINGS_HEADER = Layout(names_size=Default(Int32ul, 96), names=Bytes(96), size=Int32ul)
_SETTINGS_END = Layout(checksum=Int16ul, end=Default(Int16ul, 0))


def names(track: StickTrack) -> Iterator[Breach]:
    if not track.path.startswith("/"):
        yield "path-form", "Its path must start at the top of the stick."
    if any(len(name) > MAX_NAME for name in track.path.split("/")):
        yield "name-length", f"A name in its path has more than {MAX_NAME} characters."


def audio(track: StickTrack, file: Path | None) -> Iterator[Breach]:
    if not file:
        yield "audio-missing", "The file is not on the stick."
    elif (size_bytes := file.stat().st_size) != track.size_bytes:
        yield "audio-size", f"The file has {size_bytes:,} bytes, and the database says {track.size_bytes:,}."


def artwork(stick: Stick, id: int, path: str, letter: str) -> Iterator[Breach]:
    if path != stick.artwork_path(id, letter):
        yield "artwork-path", f"Picture {id} must be {stick.artwork_path(id, letter)}."
        return
    for suffix, side in SIDES.items():
        if not (file := stick.file(name := stick.artwork_path(id, letter, suffix))):
            yield "artwork-missing", f"{name} is not on the stick."
            continue
        if _baseline_jpeg_size(file) != (side, side):
            yield "artwork-form", f"{name} must be a baseline JPEG of {side} by {side} pixels."


def _baseline_jpeg_size(file: Path) -> tuple[int, int] | None:
    """Only the header is read. `Image.open` would try every format, and raise an error of its own for a vast size."""
    try:
        with JpegImageFile(file) as picture:
            return None if picture.info.get("progressive") else picture.size
    except (SyntaxError, ValueError):
        return None


def settings(path: Path) -> Iterator[Breach]:
    with open_file(path) as file:
        data = file.read(1 << 16)
    header = _SETTINGS_HEADER.read(data)
    end_at = _SETTINGS_HEADER.size + header["size"]
    end = _SETTINGS_END.read(data, end_at)
    for surprise in (*_SETTINGS_HEADER.surprises(header), *_SETTINGS_END.surprises(end)):
        yield "settings", surprise
    # A mixer's checksum covers the header too.
    start = 0 if path.name.startswith("DJM") else _SETTINGS_HEADER.size
    if crc_hqx(data[start:end_at], 0) != end["checksum"]:
        yield "settings", "Its checksum is wrong."
