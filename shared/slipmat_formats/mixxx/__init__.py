"""Mixxx's `mixxxdb.sqlite`."""

from slipmat_formats.mixxx import reader
from slipmat_formats.program import Program
from slipmat_shared.music.audio_start import AudioStart, Opening


def lead_in(start: AudioStart) -> int:
    """As on Linux and Windows, where Mixxx keeps an MP3's padding and always skips its first frame."""
    if start.opening is Opening.MP3_NO_HEADER:
        return -start.frame_samples
    return 0 if start.opening is Opening.MP4 else start.padding_samples


PROGRAM = Program(
    key="mixxx",
    name="Mixxx",
    recognises=reader.recognises,
    read=reader.read,
    lead_in=lead_in,
    marks_bars=False,
    files=reader.files,
    usual_places=(
        ".mixxx",
        ".var/app/org.mixxx.Mixxx/.mixxx",
        "Library/Containers/org.mixxx.mixxx/Data/Library/Application Support/Mixxx",
        "Library/Application Support/Mixxx",
        "AppData/Local/Mixxx",
    ),
)
