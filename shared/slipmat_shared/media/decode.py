"""Decoding in blocks, on the timeline that FFmpeg decodes by default."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import groupby
from operator import attrgetter
from typing import Any, BinaryIO, Self

import av
import numpy as np
import soundfile
from av.audio.frame import AudioFrame
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from slipmat_shared.media import UndecodableAudio, containers, mp3
from slipmat_shared.media.probe import NO_AUDIO, TOO_LONG, probe_file
from slipmat_shared.media.source import AudioPath, audio_offset, open_file, open_stream, size_of
from slipmat_shared.music.grid import MAX_SECONDS

__all__ = ["Block", "Decoder", "UndecodableAudio"]

Block = NDArray[np.float32]
"""Samples shaped (frames, channels), where full scale is 1. They lie in memory as their decoder gives them."""

BLOCK_FRAMES = 131_072

_LENGTH_TOLERANCE_SECONDS = 0.25  # stated lengths may include the codec's padding
_PLAIN_CODECS = ("pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be")
_OGG_PAGE_BYTES = 65_307


class Decoder:
    """Decodes a file once, from start to end. Damage is counted, and decoding goes on after it.

        with Decoder(path) as decoder:
            for block in decoder.blocks():
                ...

    Raises UndecodableAudio if there is no audio or it is past a limit, and OSError if the file cannot be read.
    """

    def __init__(self, path: AudioPath) -> None:
        with ExitStack() as stack:
            self._file = stack.enter_context(open_file(path))
            self.info = probe_file(self._file)
            self._resources = stack.pop_all()
        self.frames = 0
        """How many have been decoded so far."""
        self.errors = 0
        """How many packets could not be read or decoded."""
        self.truncated = False
        """Whether the audio ends before the file says it should. Known once every block is read."""
        self.can_seek = False
        """Whether a late start costs little. If not, all that comes before is decoded. Known after the first block."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def blocks(self, start_frame: int = 0) -> Iterator[Block]:
        """The audio at `info.sample_rate` with `info.channels`. The next block may overwrite the one before."""
        self.frames = start_frame
        for block in self._decode():
            self.frames += len(block)
            if self.frames > MAX_SECONDS * self.info.sample_rate:
                raise UndecodableAudio(TOO_LONG)
            yield block
        if not self.frames:
            raise UndecodableAudio(NO_AUDIO)
        self.truncated = self._ends_early()

    def _decode(self) -> Iterator[Block]:
        """libsndfile is quicker, so it goes first where it agrees with FFmpeg. FFmpeg takes over at any trouble."""
        offset = audio_offset(self._file)
        kind = self.info.container, self.info.codec
        opened = damaged = False
        is_plain = kind[0] in ("wav", "aiff") and kind[1] in _PLAIN_CODECS
        if is_plain or kind == ("flac", "flac") or (kind == ("mp3", "mp3") and _is_regular_mp3(self._file, offset)):
            try:
                self._file.seek(offset)
                with _ForwardSoundFile(self._file.fileno(), closefd=False) as sound:
                    opened = True
                    # Where a header misstates its length, the two mend it differently.
                    stated_frames = round((self.info.duration_seconds or 0) * sound.samplerate)
                    alike = (sound.samplerate, sound.channels) == (self.info.sample_rate, self.info.channels)
                    if alike and not (is_plain and sound.frames != stated_frames):
                        self.can_seek = True
                        if self.frames and self.frames >= sound.frames:
                            return
                        if self.frames:
                            sound.seek(self.frames)
                        buffer = np.empty((BLOCK_FRAMES, sound.channels), np.float32)
                        while len(block := sound.read(out=buffer[: sound.frames - self.frames])):
                            yield block
                        if self.frames == sound.frames:
                            return
            except soundfile.LibsndfileError:
                damaged = opened
        self.can_seek, delivered = False, self.frames
        for block in self._decode_with_ffmpeg():
            if delivered < len(block):
                yield block[delivered:]
            delivered = max(delivered - len(block), 0)
        self.errors = max(self.errors, int(damaged))  # FFmpeg plays through a FLAC frame's bad checksum

    def _decode_with_ffmpeg(self) -> Iterator[Block]:
        layout = None
        # Joined files and chained streams change their format part of the way through.
        for _, frames in groupby(self._ffmpeg_frames(), attrgetter("sample_rate", "format.name", "layout")):
            converter = None
            for joined in _join(frames):
                layout = layout or joined.layout
                unchanged = (joined.layout, joined.sample_rate) == (layout, self.info.sample_rate)
                if unchanged and joined.format.name == "fltp" and self.info.channels <= 2:
                    yield _view_of_planes(joined)
                    continue
                converter = converter or av.AudioResampler("flt", layout, self.info.sample_rate)
                yield from self._as_blocks(converter.resample(joined))
            if converter:
                yield from self._as_blocks(converter.resample(None))

    def _as_blocks(self, frames: list[AudioFrame]) -> Iterator[Block]:
        return (np.asarray(frame.to_ndarray(), np.float32).reshape(-1, self.info.channels) for frame in frames)

    def _ffmpeg_frames(self) -> Iterator[AudioFrame]:
        with open_stream(self._file) as (container, stream):
            decode = stream.codec_context.decode
            try:
                for packet in container.demux(stream):
                    try:
                        yield from decode(packet)
                    except av.FFmpegError:
                        self.errors += 1
            except av.FFmpegError:
                self.errors += 1

    def _ends_early(self) -> bool:
        """Where FFmpeg takes the length from the file's size, the container's own markers have to tell."""
        match self.info.container:
            case "ogg":
                self._file.seek(max(size_of(self._file) - _OGG_PAGE_BYTES, 0))
                _, found, page = self._file.read().rpartition(b"OggS\0")
                return bool(found) and not int.from_bytes(page[:1]) & 4  # the flag of a stream's last page
            case "wav" | "aiff":
                return containers.is_cut_short(self._file)
            case "mp3":
                header = mp3.xing_header(self._file, audio_offset(self._file))
                stated_seconds = header.seconds if header else 0
            case _:
                stated_seconds = self.info.duration_seconds or 0
        missing_seconds = stated_seconds - self.frames / self.info.sample_rate
        # Each damaged packet takes some time out of the middle, which is no sign of a lost end.
        return missing_seconds > _LENGTH_TOLERANCE_SECONDS * (1 + self.errors)


class _ForwardSoundFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which makes the decoder do some of its work twice."""
        return False


def _join(frames: Iterator[AudioFrame]) -> Iterator[AudioFrame]:
    """Converting each of a codec's small frames by itself would cost as much as decoding it."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= BLOCK_FRAMES and (joined := queue.read()):
            yield joined
    if queue.samples and (joined := queue.read()):
        yield joined


def _view_of_planes(frame: AudioFrame) -> Block:
    """Most lossy codecs give a plane of floats for each channel. One or two make a block without being copied."""
    planes: list[Any] = list(frame.planes)  # they are buffers, which their annotations do not say
    first = np.frombuffer(planes[0], np.float32)
    strides = first.itemsize, planes[-1].buffer_ptr - planes[0].buffer_ptr
    return as_strided(first, (frame.samples, len(planes)), strides)


def _is_regular_mp3(file: BinaryIO, offset: int) -> bool:
    """Whether the frames are unbroken and as many as stated. mpg123 hides damage, and trims by its own rules."""
    header = mp3.xing_header(file, offset)
    if header and not header.gapless:
        return False
    frames = list(mp3.frame_chain(file, offset))
    end = offset + sum(frame.size for frame in frames)
    kinds = set(frames)
    if len({frame.sample_rate for frame in kinds}) != 1 or end > size_of(file):
        return False
    file.seek(end)
    if not (rest := file.read(8)).startswith((b"TAG", b"APETAGEX", b"LYRICS")) and rest:
        return False
    return header.frames == len(frames) - 1 if header else len({frame.kbps for frame in kinds}) == 1
