"""Vorbis comments, in FLAC, Ogg Vorbis and Opus files."""

# mypy: allow-untyped-calls

import base64
import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from mutagen import flac, oggopus, oggvorbis
from mutagen.ogg import OggPage
from PIL import Image

from slipmat_library.writing.formats.editor import (
    FRONT_COVER,
    PADDING_BYTES,
    Editor,
    Splice,
    Unwritable,
    copy_spliced,
    damaged,
    read_tag,
)
from slipmat_shared.media import containers
from slipmat_shared.media.source import audio_offset

_PADDING, _COMMENTS, _PICTURE, _LAST = 1, 4, 6, 0x80
_MAX_BLOCK_BYTES = 0xFF_FFFF
_NO_COMMENTS = bytes(8)
_PICTURE_KEY = "METADATA_BLOCK_PICTURE"


class Comments(NamedTuple):
    vendor: bytes
    entries: list[bytes]
    rest: bytes
    """Padding, or another program's data."""

    @classmethod
    def parse(cls, content: bytes) -> "Comments":
        stream = io.BytesIO(content)

        def take(size: int) -> bytes:
            if size > len(content) - stream.tell():
                raise damaged("Its list of Vorbis comments")
            return stream.read(size)

        def number() -> int:
            return int.from_bytes(take(4), "little")

        return cls(take(number()), [take(number()) for _ in range(number())], stream.read())

    def edited(self, editor: Editor) -> "Comments":
        changed = editor.changed_keys()
        kept = [entry for entry in self.entries if _key(entry) not in changed]
        ours = [f"{key}={value}".encode() for key, value in editor.tags if key.lower() in changed]
        return self._replace(entries=[*ours, *kept])

    def __bytes__(self) -> bytes:
        vendor, *entries = (len(text).to_bytes(4, "little") + text for text in (self.vendor, *self.entries))
        return b"".join((vendor, len(entries).to_bytes(4, "little"), *entries, self.rest))


class FlacEditor(Editor):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, flac.FLAC(file))
        self._start = self._end = audio_offset(file) + 4
        self._blocks: list[tuple[int, bytes]] = []
        for _ in range(containers.MAX_PARTS):
            header = read_tag(file, self._end, self._end + 4)
            start, self._end = self._end + 4, self._end + 4 + int.from_bytes(header[1:])
            self._blocks.append((header[0] & ~_LAST, read_tag(file, start, self._end)))
            if header[0] & _LAST:
                break
        comments = [content for kind, content in self._blocks if kind == _COMMENTS]
        if len(comments) > 1 or not header[0] & _LAST:
            raise damaged("Its list of blocks")
        self._comments = Comments.parse(comments[0] if comments else _NO_COMMENTS)

    def save(self, draft: BinaryIO) -> None:
        first, *others = (block for block in self._blocks if not self._is_replaced(*block))
        blocks = [first, (_COMMENTS, bytes(self._comments.edited(self))), *others]
        if self.cover:
            blocks.append((_PICTURE, _picture(self.cover)))
        room = self._end - self._start - sum(4 + len(content) for _, content in blocks) - 4
        blocks.append((_PADDING | _LAST, bytes(room if 0 <= room <= _MAX_BLOCK_BYTES else PADDING_BYTES)))
        if any(len(content) > _MAX_BLOCK_BYTES for _, content in blocks):
            raise Unwritable("too_large", "These tags would be larger than a FLAC file allows.")
        head = b"".join(bytes([kind]) + len(content).to_bytes(3) + content for kind, content in blocks)
        copy_spliced(self.file, draft, [Splice(self._start, self._end, head)])

    def _is_replaced(self, kind: int, content: bytes) -> bool:
        if kind == _PICTURE:
            return bool(self.cover) and _is_front_cover(content)
        return kind == _COMMENTS or (kind == _PADDING and not any(content))


class _OggEditor(Editor):
    """The comments are the stream's second packet. If they need more or fewer pages, all later ones are renumbered."""

    holds_serato = False
    load: Callable[[BinaryIO], Any]
    signature: bytes

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, type(self).load(file))
        file.seek(0)
        serial, self._pages = OggPage(file).serial, list[OggPage]()
        while not (self._pages and (self._pages[-1].complete or len(self._pages[-1].packets) > 1)):
            if (page := OggPage(file)).serial == serial:
                self._pages.append(page)
        packet, *self._further_packets = OggPage.to_packets(self._pages)
        if not packet.startswith(self.signature):
            raise damaged("The start of its Ogg stream")
        self._comments = Comments.parse(packet.removeprefix(self.signature))

    def save(self, draft: BinaryIO) -> None:
        comments = self._comments.edited(self)
        if self.cover:
            ours = f"{_PICTURE_KEY}=".encode() + base64.b64encode(_picture(self.cover))
            comments = comments._replace(entries=[*(e for e in comments.entries if not _holds_front_cover(e)), ours])
        packets = [self.signature + bytes(comments), *self._further_packets]
        copy_spliced(self.file, draft)
        OggPage.replace(draft, self._pages, OggPage.from_packets(packets, self._pages[0].sequence))


class VorbisEditor(_OggEditor):
    load, signature = oggvorbis.OggVorbis, b"\x03vorbis"


class OpusEditor(_OggEditor):
    load, signature = oggopus.OggOpus, b"OpusTags"


def _key(entry: bytes) -> str:
    return entry.partition(b"=")[0].decode("latin-1").lower()


def _picture(jpeg: bytes) -> bytes:
    picture = flac.Picture()
    picture.type, picture.mime, picture.depth, picture.data = FRONT_COVER, "image/jpeg", 24, jpeg
    with Image.open(io.BytesIO(jpeg)) as image:
        picture.width, picture.height = image.size
    return bytes(picture.write())


def _is_front_cover(picture: bytes) -> bool:
    return int.from_bytes(picture[:4]) == FRONT_COVER


def _holds_front_cover(entry: bytes) -> bool:
    with suppress(ValueError):
        return _key(entry) == _PICTURE_KEY.lower() and _is_front_cover(base64.b64decode(entry.partition(b"=")[2][:8]))
    return False
