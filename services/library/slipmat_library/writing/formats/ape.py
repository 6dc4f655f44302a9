"""The APEv2 tag at the end of a WavPack file."""

# mypy: allow-untyped-calls

import struct
from collections.abc import Iterator
from typing import BinaryIO

from mutagen import apev2

from slipmat_library.writing.formats import mp3
from slipmat_library.writing.formats.editor import Editor, Splice, copy_spliced, damaged, read_tag
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import size_of

_FRAME = struct.Struct("<8s4I8x")
"""A tag's header or footer: its signature, version, size without the header, number of items, and flags."""
_SIGNATURE, _VERSION = b"APETAGEX", 2000
_HAS_HEADER, _IS_HEADER = 1 << 31, 1 << 29


class ApeEditor(Editor):
    holds_serato = False

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, apev2.APEv2File(file))
        self._start = self._end = next((old_tag.start for old_tag in mp3.version_1(file, {})), size_of(file))
        self._items: list[bytes] = []
        footer = read_at(file, self._end - _FRAME.size, _FRAME.size)
        if footer.startswith(_SIGNATURE):
            _, version, size, _, flags = _FRAME.unpack(footer)
            self._items = list(_items(read_tag(file, self._end - size, self._end - _FRAME.size)))
            self._start = self._end - size - (_FRAME.size if flags & _HAS_HEADER else 0)
            if version != _VERSION:
                raise damaged("Its APE tag")
        elif self.tags:
            raise damaged("The place of its APE tag")

    def save(self, draft: BinaryIO) -> None:
        if self.cover:
            self.tags["Cover Art (Front)"] = apev2.APEValue(b"cover.jpg\0" + self.cover, apev2.BINARY)
        changed = {key.lower() for key in self.changed_keys()}
        items = [item for item in self._items if _key(item).decode("latin-1").lower() not in changed]
        for key, value in self.tags.items():
            if key.lower() in changed:
                content = value.value if value.kind == apev2.BINARY else value.value.encode()
                items.append(struct.pack("<2I", len(content), value.kind << 1) + key.encode() + b"\0" + content)
        body = b"".join(items)
        header, footer = (
            _FRAME.pack(_SIGNATURE, _VERSION, len(body) + _FRAME.size, len(items), _HAS_HEADER | flag)
            for flag in (_IS_HEADER, 0)
        )
        tag = Splice(self._start, self._end, header + body + footer)
        copy_spliced(self.file, draft, [tag, *mp3.version_1(self.file, self.values)])


def _key(item: bytes) -> bytes:
    return item[8:264].partition(b"\0")[0]


def _items(body: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(body):
        end = at + 8 + len(_key(body[at : at + 264])) + 1 + int.from_bytes(body[at : at + 4], "little")
        if end > len(body):
            raise damaged("Its APE tag")
        yield body[at:end]
        at = end
