"""MP3 and raw AAC files: an ID3v2 tag before the audio, and perhaps an ID3v1 tag after it."""

from typing import BinaryIO

from mutagen.id3 import TCON

from slipmat_formats.tag_fields import Tags
from slipmat_library.writing.formats import id3
from slipmat_library.writing.formats.editor import Splice, copy_spliced, read_tag
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import size_of

_V1_BYTES = 128
_V1_TEXTS = {"title": (3, 33), "artist": (33, 63), "album": (63, 93), "year": (93, 97), "comments": (97, 127)}
_V1_TRACK, _V1_GENRE, _V1_NO_GENRE = 126, 127, 255


class Mp3Editor(id3.Id3Editor):
    def __init__(self, file: BinaryIO) -> None:
        header = read_at(file, 0, id3.HEADER_BYTES)
        self._tag_end = id3.tag_size(header) if header.startswith(b"ID3") else 0
        super().__init__(file, read_tag(file, 0, self._tag_end) or id3.EMPTY_TAG)

    def save(self, draft: BinaryIO) -> None:
        copy_spliced(self.file, draft, [Splice(0, self._tag_end, self.new_tag()), *version_1(self.file, self.values)])


def version_1(file: BinaryIO, values: Tags) -> list[Splice]:
    """An ID3v1 tag gets the same changes, or a cleared field would show its old text again. None is ever added."""
    start = size_of(file) - _V1_BYTES
    tag = bytearray(read_at(file, start, _V1_BYTES))
    if not tag.startswith(b"TAG") or tag.startswith(b"TAGEX"):
        return []
    has_track = tag[_V1_TRACK - 1] == 0
    for name, value in values.items():
        if name in _V1_TEXTS:
            first, last = _V1_TEXTS[name]
            room = last - first - (2 if name == "comments" and has_track else 0)
            tag[first : first + room] = _latin_1(str(value or ""))[:room].ljust(room, b"\0")
        elif name == "track" and has_track:
            tag[_V1_TRACK] = value if value and value < 256 else 0
        elif name == "genre":
            tag[_V1_GENRE] = TCON.GENRES.index(value) if value in TCON.GENRES else _V1_NO_GENRE
    return [Splice(start, start + _V1_BYTES, bytes(tag))]


def _latin_1(text: str) -> bytes:
    """Nothing is better than a row of question marks."""
    return text.encode("latin-1") if all(ord(letter) < 256 for letter in text) else b""
