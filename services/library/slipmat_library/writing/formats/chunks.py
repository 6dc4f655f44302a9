"""WAV and AIFF files: an ID3v2 tag in a chunk. A WAV file also gets its INFO list, which is all that some read."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import BinaryIO

from slipmat_library.reading.tags import INFO_NAMES
from slipmat_library.writing.formats import id3, mp3
from slipmat_library.writing.formats.editor import Splice, Unwritable, copy_spliced, damaged, read_tag
from slipmat_shared.media import containers
from slipmat_shared.media.containers import Part, read_at
from slipmat_shared.media.source import size_of

_HEADER_BYTES = 8
_MAX_FORM_BYTES = 0xFFFF_FFFF
_FIELDS_BY_INFO_NAME = {"comment": "comments", "date": "year"}


class ChunksEditor(id3.Id3Editor):
    def __init__(self, file: BinaryIO) -> None:
        header, self._order = read_at(file, 0, _HEADER_BYTES), containers.byte_order(file)
        self._is_wav = header.startswith(b"RIFF")
        self._form_end = _HEADER_BYTES + int.from_bytes(header[4:], self._order)
        chunks = list(takewhile(lambda chunk: chunk.start <= self._form_end, containers.chunks(file)))
        # A last chunk of an odd length may lack its padding byte, or have it outside the form.
        adds_up = chunks and 0 <= self._form_end - chunks[-1].end <= 1 and chunks[-1].end <= size_of(file)
        if header[:4] not in (b"RIFF", b"FORM") or not adds_up:
            raise damaged("The file's list of chunks")
        self._last = chunks[-1]
        self._id3 = next((chunk for chunk in chunks if chunk.name.lower() == b"id3 "), None)
        lists = (chunk for chunk in chunks if chunk.name == b"LIST")
        self._info = next((chunk for chunk in lists if read_at(file, chunk.start, 4) == b"INFO"), None)
        self._info_items = list(_items(read_tag(file, self._info.start + 4, self._info.end))) if self._info else []
        tag = read_tag(file, self._id3.start, self._id3.end) if self._id3 else b""
        super().__init__(file, tag if len(tag) >= id3.HEADER_BYTES else id3.EMPTY_TAG)

    def save(self, draft: BinaryIO) -> None:
        name = self._id3.name if self._id3 else b"id3 " if self._is_wav else b"ID3 "
        new_chunks = [(self._id3, self._chunk(name, self.new_tag()))]
        if self._is_wav and (items := self._new_info_items()) != self._info_items:
            new_chunks.insert(0, (self._info, self._chunk(b"LIST", b"".join((b"INFO", *items)))))
        splices = [Splice(old.start - _HEADER_BYTES, self._padded_end(old), new) for old, new in new_chunks if old]
        end, is_last_replaced = self._padded_end(self._last), any(old == self._last for old, _ in new_chunks)
        padding = b"" if is_last_replaced else bytes(end % 2)
        splices.append(Splice(end, end, b"".join((padding, *(new for old, new in new_chunks if not old)))))
        form_bytes = end - _HEADER_BYTES + sum(len(new) - (stop - start) for start, stop, new in splices)
        if form_bytes > _MAX_FORM_BYTES:
            raise Unwritable("too_large", "With these tags, the file would be larger than its format allows.")
        splices.append(Splice(4, _HEADER_BYTES, form_bytes.to_bytes(4, self._order)))
        splices += [old_tag for old_tag in mp3.version_1(self.file, self.values) if old_tag.start >= end]
        copy_spliced(self.file, draft, splices)

    def _new_info_items(self) -> list[bytes]:
        fields = {code: _FIELDS_BY_INFO_NAME.get(name, name) for code, name in INFO_NAMES.items()}
        kept = [item for item in self._info_items if fields.get(item[:4]) not in self.values]
        codes = {field: code for code, field in reversed(fields.items())}
        texts = {codes[field]: str(value) for field, value in self.values.items() if value and field in codes}
        return [*(self._chunk(code, _eight_bit(text) + b"\0") for code, text in texts.items()), *kept]

    def _chunk(self, name: bytes, content: bytes) -> bytes:
        return name + len(content).to_bytes(4, self._order) + content + bytes(len(content) % 2)

    def _padded_end(self, chunk: Part) -> int:
        is_padded = chunk != self._last or read_at(self.file, chunk.end, 1) == b"\0" or chunk.end < self._form_end
        return min(chunk.end + (chunk.end % 2 if is_padded else 0), size_of(self.file))


def _items(content: bytes) -> Iterator[bytes]:
    """Of an INFO list, each with its header and padding."""
    at = 0
    while at < len(content):
        length = int.from_bytes(content[at + 4 : at + _HEADER_BYTES], "little")
        if at + _HEADER_BYTES + length > len(content):
            raise damaged("Its INFO list")
        end = at + _HEADER_BYTES + length + length % 2
        yield content[at:end].ljust(end - at, b"\0")
        at = end


def _eight_bit(text: str) -> bytes:
    """An INFO list states no encoding. Windows reads it in its own code page, and most other programs try UTF-8."""
    with suppress(UnicodeEncodeError):
        return text.encode("cp1252")
    return text.encode()
