"""The tables that a player seeks by, and the length of a file as rekordbox counts it. Nothing here decodes."""

import re
from typing import BinaryIO, NamedTuple

import numpy as np

from slipmat_formats.stick.library import FileType
from slipmat_formats.stick.sections import FLAC_SEEK_POINT, MP3_SEEK_TABLE, SEEK_POINTS, write_section
from slipmat_shared.contracts.reports import PlayerColumns
from slipmat_shared.media import mp3
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import audio_offset, size_of

_MP3_DECODER_DELAY = 529
_FLAC_SYNC = re.compile(rb"\xff[\xf8\xf9]")
_SEARCH_BYTES = 16_384
_LONGEST_FRAME_HEADER = 16
_BLOCK_SIZES = (0, 192, 576, 1152, 2304, 4608, 0, 0, *(256 << shift for shift in range(8)))


class SeekTables(NamedTuple):
    samples: int
    mp3: bytes
    """PVBR. Every track needs one, or a player skips its grid and waveform."""
    flac: bytes = b""
    """PVB2."""


class Frame(NamedTuple):
    sample: int
    offset: int
    block_size: int


def seek_tables(file: BinaryIO, file_type: int, measured: PlayerColumns) -> SeekTables:
    samples = measured.lead_in_samples + measured.frames
    table = np.zeros(1, MP3_SEEK_TABLE)
    if file_type == FileType.MP3:
        # rekordbox fills in offsets for a variable bitrate by a rule that is not known. Players accept zeros.
        samples += _mp3_end_padding(file)
        table["samples"] = samples
    flac = _flac_table(file, samples) if file_type == FileType.FLAC else b""
    return SeekTables(samples, write_section("PVBR", table.tobytes()), flac)


def seek_targets(samples: int) -> list[int]:
    """The sample that each entry of PVB2 leads to."""
    return [index * (samples // SEEK_POINTS) for index in range(SEEK_POINTS)]


def _mp3_end_padding(file: BinaryIO) -> int:
    """What fills the last frames. FFmpeg leaves it out, and rekordbox counts it."""
    xing = mp3.xing_header(file, audio_offset(file))
    if not xing or not xing.gapless:
        return 0
    return max((int.from_bytes(xing.encoder_tag[22:24]) & 0xFFF) - _MP3_DECODER_DELAY, 0)


def _flac_table(file: BinaryIO, samples: int) -> bytes:
    frames = FlacFrames(file)
    found = [frames.first] if frames.first else []
    bytes_per_sample = (size_of(file) - frames.start) / max(samples, 1)
    for target in seek_targets(samples) if found else ():
        last = found[-1]
        if (frame := frames.holding(target, last, bytes_per_sample)) != last:
            bytes_per_sample = (frame.offset - last.offset) / (frame.sample - last.sample)
            found.append(frame)
    body = np.array([tuple(frame) for frame in found], FLAC_SEEK_POINT).tobytes()
    return write_section("PVB2", body, samples=samples, count=len(found))


class FlacFrames:
    """Finds frames by their headers, reading only the bytes near them. Offsets count from the first frame."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.start, is_last = audio_offset(file) + len(b"fLaC"), False
        self._fixed_block_size = int.from_bytes(read_at(file, self.start + 6, 2))
        while not is_last and len(block := read_at(file, self.start, 4)) == 4:
            self.start, is_last = self.start + 4 + int.from_bytes(block[1:]), block[0] >= 0x80
        self._opening = read_at(file, self.start, 4)
        self.first = self.at(0)

    def at(self, offset: int) -> Frame | None:
        return self._frame(read_at(self._file, self.start + offset, _LONGEST_FRAME_HEADER), offset)

    def holding(self, sample: int, earlier: Frame, bytes_per_sample: float) -> Frame:
        """Jumps to a little before where the frame should be, and goes on from there a frame at a time."""
        frame = earlier
        jump = int((sample - earlier.sample - earlier.block_size) * bytes_per_sample)
        while jump > earlier.block_size * bytes_per_sample:
            if landed := self._next(earlier.offset + jump, earlier.sample + 1, sample, tries=4):
                frame = landed
                break
            jump = jump * 3 // 4
        while (following := frame.sample + frame.block_size) <= sample:
            if not (found := self._next(frame.offset + 1, following, following, tries=64)):
                break
            frame = found
        return frame

    def _next(self, offset: int, least_sample: int, most_sample: int, tries: int) -> Frame | None:
        """The first frame from here on, if it begins within those samples."""
        for start in range(offset, offset + tries * _SEARCH_BYTES, _SEARCH_BYTES):
            data = read_at(self._file, self.start + start, _SEARCH_BYTES + _LONGEST_FRAME_HEADER)
            for match in _FLAC_SYNC.finditer(data, 0, _SEARCH_BYTES + 1):
                frame = self._frame(data[match.start() : match.start() + _LONGEST_FRAME_HEADER], start + match.start())
                if frame and least_sample <= frame.sample <= most_sample:
                    return frame
                if frame and least_sample < most_sample:
                    return None
        return None

    def _frame(self, header: bytes, offset: int) -> Frame | None:
        """Audio can look like a header by chance, so all that must stay the same in a file is checked too."""
        opening = self._opening
        if len(header) < 6 or not _FLAC_SYNC.match(opening) or header[:2] != opening[:2]:
            return None
        if (header[2] ^ opening[2]) & 0x0F or (header[3] ^ opening[3]) & 0x0F:
            return None
        # The frame's number is coded like a character in UTF-8.
        length = 8 - (header[4] ^ 0xFF).bit_length()
        number, at = header[4] & 0x7F >> length, 4 + max(length, 1)
        for byte in header[5:at]:
            number = number << 6 | byte & 0x3F
        size_code, rate_code = divmod(header[2], 16)
        size_bytes = {6: 1, 7: 2}.get(size_code, 0)
        block_size = int.from_bytes(header[at : at + size_bytes]) + 1 if size_bytes else _BLOCK_SIZES[size_code]
        at += size_bytes + {12: 1, 13: 2, 14: 2}.get(rate_code, 0)
        if not block_size or _crc8(header[: at + 1]):
            return None
        return Frame(number if header[1] & 1 else number * self._fixed_block_size, offset, block_size)


def _crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        # Multiplies by x^8 modulo x^8 + x^2 + x + 1.
        crc ^= crc << 1 ^ crc << 2
        overflow = crc >> 8
        crc = (crc ^ overflow ^ overflow << 1 ^ overflow << 2) & 0xFF
    return crc
