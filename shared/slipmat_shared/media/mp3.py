"""The framing of MPEG Layer III files, which decides how far their stated length can be trusted."""

from collections.abc import Iterator
from itertools import product
from typing import BinaryIO, NamedTuple

_KBPS = {
    True: (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    False: (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}  # by the version bits: MPEG-1, 2 and 2.5
_CHUNK_BYTES = 1 << 18


class Frame(NamedTuple):
    size: int
    kbps: int
    sample_rate: int
    samples: int


class XingHeader(NamedTuple):
    """A first frame that holds facts about the stream instead of audio."""

    frame: Frame
    frames: int
    """0 if it does not say, and likewise the bytes."""
    stream_bytes: int = 0
    before_tag: bytes = b""
    encoder_tag: bytes = b""

    @property
    def seconds(self) -> float:
        return self.frames * self.frame.samples / self.frame.sample_rate

    @property
    def gapless(self) -> bool:
        """Whether it states the encoder's padding in a form that FFmpeg trims."""
        return self.encoder_tag.startswith((b"LAME", b"Lavf", b"Lavc"))


def _frames_by_header() -> dict[bytes, Frame]:
    frames = {}
    for version, bitrate, rate, padding in product(_RATE_DIVISORS, range(14), range(3), (0, 1)):
        kbps, samples = _KBPS[version == 3][bitrate], 1152 if version == 3 else 576
        sample_rate = (44_100, 48_000, 32_000)[rate] // _RATE_DIVISORS[version]
        frame = Frame(samples * kbps * 125 // sample_rate + padding, kbps, sample_rate, samples)
        for unprotected, private in product((0, 1), repeat=2):
            third = (bitrate + 1) << 4 | rate << 2 | padding << 1 | private
            frames[bytes([0xFF, 0xE2 | version << 3 | unprotected, third])] = frame
    return frames


_FRAMES = _frames_by_header()


def frame_of(header: bytes) -> Frame | None:
    return _FRAMES.get(header[:3])


def frame_chain(file: BinaryIO, offset: int) -> Iterator[Frame]:
    """The frames that follow one another from `offset`, up to the first bytes that do not begin one."""
    while True:
        file.seek(offset)
        chunk, at = file.read(_CHUNK_BYTES), 0
        while frame := _FRAMES.get(chunk[at : at + 3]):
            yield frame
            at += frame.size
        if at == 0 or at + 3 <= len(chunk):
            return
        offset += at


def xing_header(file: BinaryIO, offset: int) -> XingHeader | None:
    file.seek(offset)
    data = file.read(200)
    if not (frame := _FRAMES.get(data[:3])):
        return None
    mono = data[3:4] >= b"\xc0"
    at = {(1152, False): 36, (1152, True): 21, (576, False): 21, (576, True): 13}[frame.samples, mono]
    if data[36:40] == b"VBRI":
        return XingHeader(frame, int.from_bytes(data[50:54]))
    if data[at : at + 4] not in (b"Xing", b"Info"):
        return None
    flags, at, fields = int.from_bytes(data[at + 4 : at + 8]), at + 8, {}
    for flag, size in ((1, 4), (2, 4), (4, 100), (8, 4)):
        if flags & flag:
            fields[flag], at = int.from_bytes(data[at : at + size]), at + size
    return XingHeader(frame, fields.get(1, 0), fields.get(2, 0), data[:at], data[at : at + 36])
