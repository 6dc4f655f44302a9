"""What each player's manual says that it plays. A new player is a new row, and a new name in `PlayerName`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum


class Format(StrEnum):
    MP3 = "MP3"
    AAC = "AAC"
    WAV = "WAV"
    AIFF = "AIFF"
    FLAC = "FLAC"
    ALAC = "ALAC"


@dataclass(frozen=True)
class Player:
    label: str
    sample_rates: Mapping[Format, Collection[int]]
    """A format with no entry does not play."""
    firmware: Mapping[Format, str] = field(default_factory=dict)
    """Formats that came with an update, and its version."""
    bit_depths: Collection[int] = (16, 24)
    hot_cues: int = 8
    memory_cues: int = 10
    exfat: bool | None = None
    """None where it takes recent firmware, or is not confirmed."""
    mono: bool = False
    one_library: bool = False
    """It reads only the newer database, `exportLibrary.db`."""


_UP_TO_48 = (44_100, 48_000)
_UP_TO_96 = (*_UP_TO_48, 88_200, 96_000)
_FROM_32 = (32_000, *_UP_TO_48)
_FROM_16 = (16_000, 22_050, 24_000, *_FROM_32)

_LOSSY = (Format.MP3, Format.AAC)
_PCM = (Format.WAV, Format.AIFF)
_LOSSLESS = (*_PCM, Format.FLAC, Format.ALAC)
_XDJ = dict.fromkeys(_LOSSY, _FROM_32) | dict.fromkeys((*_PCM, Format.FLAC), _UP_TO_48)
_CDJ_3000 = dict.fromkeys(_LOSSY, _UP_TO_48) | dict.fromkeys(_LOSSLESS, _UP_TO_96)
_NEXUS_LOSSY = dict.fromkeys(_LOSSY, _FROM_16)

PLAYERS = {
    "cdj-2000nxs": Player("CDJ-2000NXS", _NEXUS_LOSSY | dict.fromkeys(_PCM, _UP_TO_48), exfat=False),
    "cdj-2000nxs2": Player("CDJ-2000NXS2", _NEXUS_LOSSY | dict.fromkeys(_LOSSLESS, _UP_TO_96), exfat=False),
    "cdj-3000": Player("CDJ-3000", _CDJ_3000, exfat=True),
    "xdj-rx3": Player("XDJ-RX3", _XDJ),
    "xdj-xz": Player("XDJ-XZ", _XDJ, firmware={Format.FLAC: "1.10"}),
    "cdj-3000x": Player("CDJ-3000X", _CDJ_3000, exfat=True, one_library=True),
    "xdj-az": Player("XDJ-AZ", _CDJ_3000, exfat=True, one_library=True),
    "opus-quad": Player("OPUS-QUAD", _CDJ_3000, exfat=True, one_library=True),
    "omnis-duo": Player("OMNIS-DUO", dict.fromkeys(Format, _UP_TO_48), one_library=True),
}


def named(names: Collection[str]) -> list[Player]:
    """`any` means that the venue could have any of them, so a track has to play on all."""
    return [player for name, player in PLAYERS.items() if name in names or "any" in names]


def for_stick(names: Collection[str]) -> list[Player]:
    """The manuals are silent on mono, but rekordbox itself puts mono files on a stick as they are."""
    return [replace(player, mono=True) for player in named(names)]


def labels(players: Iterable[Player]) -> str:
    """As in `CDJ-3000, XDJ-XZ or XDJ-AZ`."""
    names = [player.label for player in players]
    return " or ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
