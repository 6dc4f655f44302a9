"""The cues, loops, grid and colour that Serato keeps inside an audio file."""

from typing import Any, BinaryIO

from slipmat_shared.contracts.tracks import Details, SourceWork
from slipmat_shared.media.probe import AudioInfo

_ITEM_PREFIXES = ("geob:serato", "serato_", "----:com.serato.dj")


def is_in(tags: Any) -> bool:
    """Whether tags that mutagen has loaded hold anything of Serato's."""
    return any(name.lower().startswith(_ITEM_PREFIXES) for name in (tags.keys() if tags else ()))


def read(tags: Any, file: BinaryIO, info: AudioInfo) -> SourceWork | None:
    """On Slipmat's timeline."""
    from slipmat_formats import offsets, serato, timeline  # most scans never need them

    if not (found := serato.audio_tags.read(tags, info.duration_seconds or 0)):
        return None
    lead_in = serato.PROGRAM.lead_in(offsets.read_start(file, info.container))
    work = timeline.shifted(found.work, -timeline.lead_in_seconds(lead_in, info.sample_rate))
    return SourceWork(details=found.details or Details(), work=work)
