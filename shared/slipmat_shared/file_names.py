"""Which names a scan or an upload takes for music, for a video or for a cover, and which it passes over."""

import os
import re

AUDIO_SUFFIXES = frozenset(
    b"aac ac3 adts aif aifc aiff alac amr ape asf au bwf caf dff dsf dts eac3 flac m4a m4b m4p m4r mka mp+ mp1 mp2 mp3 "
    b"mp4 mpc mpga oga ogg oma opus ra rf64 shn snd spx tak tta voc w64 wav wave weba webm wma wv".split()
)
VIDEO_SUFFIXES = frozenset(b"3gp asf avi divx flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv".split())
COVER_NAMES = [
    stem + suffix
    for stem in (b"cover", b"folder", b"front", b"album", b"artwork")
    for suffix in (b".jpg", b".jpeg", b".png", b".webp")
]
"""In order of preference."""

_HIDDEN = re.compile(rb"\.[^.0-9]")
_HOUSEKEEPING = frozenset(
    (b"@eadir", b"@recycle", b"@recently-snapshot", b"#recycle", b"#snapshot", b"$recycle.bin", b"recycler")
) | {b"system volume information", b"lost+found", b"__macosx"}


def passed_over(lower_name: bytes) -> bool:
    """Hidden and system names. "...And Justice for All" and ".38 Special" are neither."""
    return bool(_HIDDEN.match(lower_name)) or lower_name in _HOUSEKEEPING


def has_audio_suffix(name: bytes) -> bool:
    return os.path.splitext(name)[1][1:].lower() in AUDIO_SUFFIXES


def is_cover(name: bytes) -> bool:
    return os.path.basename(name).lower() in COVER_NAMES
