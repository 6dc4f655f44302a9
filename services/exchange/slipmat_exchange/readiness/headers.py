"""The details of a file's header that players care about. Nothing here decodes, so nothing can crash."""

from itertools import islice
from typing import BinaryIO, NamedTuple

from slipmat_exchange.readiness.format_changes import format_changes
from slipmat_shared.media import containers, mp3
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import audio_offset, size_of

WAVE_FORMAT_EXTENSIBLE = 0xFFFE


class Header(NamedTuple):
    extensible_wav: bool = False
    rf64: bool = False
    aiff_c: bool = False
    unindexed_vbr: bool = False
    cut_short: bool = False
    """The header promises more audio than the file holds."""
    format_changes: bool = False


def read_header(file: BinaryIO, container: str) -> Header:
    if container == "mp3":
        return _mp3(file)._replace(format_changes=format_changes(file, container))
    if container == "aac":
        return Header(format_changes=format_changes(file, container))
    if container in ("wav", "aiff"):
        return _pcm(file)
    return Header()


def _pcm(file: BinaryIO) -> Header:
    opening = read_at(file, audio_offset(file), 12)
    tag = next((read_at(file, chunk.start, 2) for chunk in containers.chunks(file) if chunk.name == b"fmt "), b"")
    return Header(
        extensible_wav=int.from_bytes(tag, containers.byte_order(file)) == WAVE_FORMAT_EXTENSIBLE,
        rf64=opening[:4] in (b"RF64", b"BW64"),
        aiff_c=opening[8:] == b"AIFC",
        cut_short=containers.is_cut_short(file),
    )


def _mp3(file: BinaryIO) -> Header:
    start = _first_frame(file)
    if xing := mp3.xing_header(file, start):
        return Header(cut_short=bool(xing.frames) and xing.stream_bytes > size_of(file) * 1.01)
    return Header(unindexed_vbr=len({frame.kbps for frame in islice(mp3.frame_chain(file, start), 2000)}) > 1)


def _first_frame(file: BinaryIO) -> int:
    """Some taggers leave padding that their tag's length does not count."""
    start = audio_offset(file)
    opening = read_at(file, start, 4096)
    return start + len(opening) - len(opening.lstrip(b"\0"))
