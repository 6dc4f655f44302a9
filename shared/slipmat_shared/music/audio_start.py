"""How an audio file starts, which decides where each program's decoder puts time zero."""

from enum import StrEnum
from typing import NamedTuple


class Opening(StrEnum):
    PLAIN = "plain"
    """Every decoder starts at the same sample, as in WAV, AIFF and FLAC."""
    MP3_NO_HEADER = "mp3_no_header"
    MP3_HEADER = "mp3_header"
    """A Xing, Info or VBRI frame without a sound LAME tag, such as FFmpeg writes."""
    MP3_LAME = "mp3_lame"
    """A header frame whose LAME tag has the right checksum."""
    MP4 = "mp4"


class AudioStart(NamedTuple):
    opening: Opening = Opening.PLAIN
    padding_samples: int = 0
    """What the encoder put before the music, and FFmpeg leaves out. It is usually 1,105 in an MP3 with a header."""
    frame_samples: int = 0
    """The length of one frame of an MP3, usually 1,152."""
