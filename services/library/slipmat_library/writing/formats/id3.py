"""An ID3v2 tag, frame by frame. It keeps its version, and a new one is 2.3, which every player reads."""

# mypy: allow-untyped-calls

import io
import re
from collections.abc import Collection, Iterator
from typing import Any, BinaryIO

from mutagen import id3

from slipmat_formats.tag_fields import DATE_FRAMES
from slipmat_library.reading.tags import is_comment
from slipmat_library.writing.formats.editor import FRONT_COVER, PADDING_BYTES, Editor, damaged

EMPTY_TAG = b"ID3\x03\0\0\0\0\0\0"
HEADER_BYTES = 10

_UNSYNCHRONISED, _EXTENDED, _FOOTER = 0x80, 0x40, 0x10
_FRAME_UNSYNCHRONISED = 0x02
_FRAME_ID = re.compile(rb"[A-Z0-9]{3}[A-Z0-9 \0]?")
_OLD_IDS = {kind.__mro__[1].__name__: name for name, kind in id3.Frames_2_2.items()}
"""Version 2.2 has three letters for each frame."""
_RENAMED_ON_LOADING = dict.fromkeys(DATE_FRAMES, "TDRC") | {"TORY": "TDOR"}


class MP3(id3.ID3FileType):
    """A tag without its audio. mediafile goes by the name of the class to choose ID3's frames."""


class Id3Editor(Editor):
    def __init__(self, file: BinaryIO, tag: bytes) -> None:
        self._version, self._old_size = tag[3], len(tag)
        self._frames, self._padding = _split(tag)
        super().__init__(file, MP3(io.BytesIO(_join(self._version, self._frames)), load_v1=False))

    def set(self, name: str, value: object, rivals: Collection[str]) -> None:
        if name == "grouping" and value and "GRP1" in self.tags:
            # iTunes keeps the grouping here, and the name of a classical work where others keep the grouping.
            self.tags.add(id3.GRP1(encoding=id3.Encoding.UTF8, text=[value]))
        else:
            super().set(name, value, rivals)

    def scanned_name(self, key: str) -> str:
        return "comm" if is_comment(self.tags[key]) else key.lower()

    def new_tag(self) -> bytes:
        changed = self.changed_keys()
        kept = [frame for frame in self._frames if not self._is_replaced(frame, changed)]
        ours = [self.tags[key] for key in sorted(changed) if key in self.tags]
        if self.cover:
            ours.append(id3.APIC(id3.Encoding.LATIN1, "image/jpeg", FRONT_COVER, "Cover", self.cover))
        # Ours come first, since some players read only the start of a tag, and a picture can be large.
        frames = [*self._rendered(ours), *kept]
        room = self._old_size - HEADER_BYTES - sum(map(len, frames))
        padding = self._padding if any(self._padding) else bytes(room if room >= 0 else PADDING_BYTES)
        return _join(self._version, [*frames, padding])

    def _is_replaced(self, frame: bytes, changed: Collection[str]) -> bool:
        alone = id3.ID3(io.BytesIO(_join(self._version, [frame])), translate=False, load_v1=False)
        for parsed in alone.values():
            if parsed.FrameID == "APIC":
                return bool(self.cover) and parsed.type == FRONT_COVER
            return _RENAMED_ON_LOADING.get(parsed.FrameID, parsed.HashKey) in changed
        return False

    def _rendered(self, frames: list[Any]) -> list[bytes]:
        tag, saved = id3.ID3(), io.BytesIO()
        for frame in frames:
            tag.add(frame)
        if self._version < 4:
            tag.update_to_v23()
        tag.save(saved, v1=0, v2_version=max(self._version, 3), padding=lambda _: 0)
        rendered, _ = _split(saved.getvalue())
        return list(map(_as_version_2, rendered)) if self._version == 2 else rendered


def tag_size(header: bytes) -> int:
    """With its header and any footer."""
    has_footer = header[3] == 4 and header[5] & _FOOTER
    return HEADER_BYTES + _from_seven_bits(header[6:10]) + (HEADER_BYTES if has_footer else 0)


def _split(tag: bytes) -> tuple[list[bytes], bytes]:
    """The frames, each with its header, and the padding. An extended header goes, since it describes the old tag."""
    version, flags = tag[3], tag[5]
    if not tag.startswith(b"ID3") or version not in (2, 3, 4) or tag_size(tag) > len(tag):
        raise damaged("Its ID3 tag")
    body = tag[HEADER_BYTES : HEADER_BYTES + _from_seven_bits(tag[6:10])]
    if flags & _UNSYNCHRONISED and version < 4:
        body = body.replace(b"\xff\0", b"\xff")
    if flags & _EXTENDED and not _FRAME_ID.fullmatch(body[:4]):  # some taggers set the flag, and write no header
        body = body[_from_seven_bits(body[:4]) if version == 4 else 4 + int.from_bytes(body[:4]) :]
    frames = list(_frames(body, version))
    if version == 4 and flags & _UNSYNCHRONISED and not all(frame[9] & _FRAME_UNSYNCHRONISED for frame in frames):
        raise damaged("Its ID3 tag")
    return frames, body[sum(map(len, frames)) :]


def _frames(body: bytes, version: int) -> Iterator[bytes]:
    at, width = 0, 3 if version == 2 else 4
    while at < len(body) and body[at]:
        stated = body[at + width : at + 2 * width]
        size = _from_seven_bits(stated) if version == 4 else int.from_bytes(stated)
        end = at + (6 if version == 2 else 10) + size
        has_eighth_bit = version == 4 and not stated.isascii()
        if not _FRAME_ID.fullmatch(body[at : at + width]) or end > len(body) or has_eighth_bit:
            raise damaged("Its ID3 tag")
        yield body[at:end]
        at = end


def _join(version: int, parts: list[bytes]) -> bytes:
    body = b"".join(parts)
    return b"ID3" + bytes([version, 0, 0, *(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0))]) + body


def _as_version_2(frame: bytes) -> bytes:
    name, content = frame[:4].decode(), frame[HEADER_BYTES:]
    if name == "APIC":
        content = content.replace(b"image/jpeg\0", b"JPG", 1)
    return _OLD_IDS[name].encode() + len(content).to_bytes(3) + content


def _from_seven_bits(number: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(number)))
