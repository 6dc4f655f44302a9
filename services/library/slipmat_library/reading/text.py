"""Tag text, made fit to show and to store."""

import re
import unicodedata
from collections.abc import Mapping

from slipmat_shared.contracts.tracks import MAX_TEXT

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufeff]")


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", _CONTROLS.sub("", text[:MAX_TEXT])).strip()[:MAX_TEXT]


def from_latin_1(text: str) -> str:
    """Text that was stored as 8-bit bytes. Programs write Windows-1252 and UTF-8 where Latin-1 is prescribed."""
    if text.isascii():
        return text
    import ftfy  # most scans never need it, and it is slow to import

    return ftfy.fix_encoding(text[:MAX_TEXT])


def from_bytes(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return from_latin_1(raw.decode("latin-1"))


def from_ffmpeg(metadata: Mapping[str, str]) -> dict[str, str]:
    """By lower-case name. PyAV hands over the bytes that are not UTF-8 as surrogates."""
    return {name.lower(): from_bytes(value.encode(errors="surrogateescape")) for name, value in metadata.items()}
