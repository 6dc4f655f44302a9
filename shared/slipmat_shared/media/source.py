"""Opening one file with FFmpeg, which gets its bytes and nothing else: no name, no other file, no network."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from slipmat_shared.media import UndecodableAudio, mp3

AudioPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_REFERRING_FORMATS = {"concat", "dash", "hls", "image2", "imf", "lavfi", "rtp", "rtsp", "sap", "sdp", "vobsub"}
_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": ",".join(sorted(av.formats_available - _REFERRING_FORMATS)),
}
# Before version 19, PyAV refuses a file with a tag that is not UTF-8 unless it is told to do what 19 always does.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}


@contextmanager
def open_file(path: AudioPath) -> Iterator[BinaryIO]:
    """Raises OSError for anything but a readable regular file. A named pipe would otherwise block for ever."""
    with open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
        yield file


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def audio_offset(file: BinaryIO) -> int:
    """Where the bytes after any leading ID3v2 tags begin. Large artwork there hides the format from FFmpeg's probe."""
    offset = 0
    for _ in range(16):
        file.seek(offset)
        header = file.read(10)
        if len(header) < 10 or header[:3] != b"ID3":
            break
        footer = 10 if header[5] & 0x10 else 0
        offset += (
            10 + footer + sum((byte & 0x7F) << shift for byte, shift in zip(header[6:], (21, 14, 7, 0), strict=True))
        )
    return offset


def open_container(file: BinaryIO, options: dict[str, str], kind: str | None = None) -> InputContainer:
    container: InputContainer = av.open(file, "r", kind, container_options=dict(options), **_LENIENT_TAGS)
    return container


@contextmanager
def open_stream(file: BinaryIO) -> Iterator[tuple[InputContainer, AudioStream]]:
    """The container, recognised by content alone, and its first audio stream that has a decoder."""
    if size_of(file) == 0:
        raise UndecodableAudio("The file is empty.")
    try:
        offset = audio_offset(file)
        # Trying every format is half the cost of opening a file, and this header leaves no doubt.
        kind = "mp3" if mp3.xing_header(file, offset) else None
        container = open_container(cast(BinaryIO, _Window(file, offset)), _OPTIONS, kind)
    except av.FFmpegError as error:
        raise UndecodableAudio("The file is not in a known audio format, or its header is damaged.") from error
    with container:
        if not container.streams.audio:
            raise UndecodableAudio("The file holds no audio stream.")
        stream = next((stream for stream in container.streams.audio if stream.codec_context is not None), None)
        if stream is None:
            raise UndecodableAudio("The file's audio is copy-protected, or in a codec that cannot be decoded.")
        stream.codec_context.thread_count = 1
        yield container, stream


class _Window:
    """A nameless view of a file from an offset on, with a position of its own."""

    def __init__(self, file: BinaryIO, offset: int) -> None:
        self._descriptor, self._offset = file.fileno(), offset
        self._size, self._position = max(size_of(file) - offset, 0), 0

    def read(self, size: int) -> bytes:
        if self._position >= self._size:
            return b""
        data = os.pread(self._descriptor, size, self._offset + self._position)
        self._position += len(data)
        return data

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        position += (0, self._position, self._size)[whence]
        if position < 0:
            return -errno.EINVAL
        self._position = position
        return position

    def tell(self) -> int:
        return self._position
