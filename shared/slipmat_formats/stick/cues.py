"""Hot cues, memory cues and loops. Each is written twice: plainly in PCOB, and with its name and colour in PCO2."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from slipmat_formats.colours import nearest_hue
from slipmat_formats.rekordbox.vocabulary import COLOURS
from slipmat_formats.stick.layouts import Damaged, Fields
from slipmat_formats.stick.sections import (
    BASIC_CUE,
    CUE_NAME,
    HOT_LIST,
    LOOP,
    MEMORY_LIST,
    NO_CUE,
    NO_TIME,
    PAD_COLOUR,
    POINT,
    RICH_CUE,
    RICH_CUE_BYTES,
    Section,
    terminated,
    unterminated,
    write_section,
)
from slipmat_formats.stick.text import displayable
from slipmat_shared.contracts.tracks import Cue

PADS = 8
PADS_IN_DAT = 3
"""The first players had only A to C, so the others are in the .EXT file."""
MEMORY_CUES = 10
CUE_TAGS = ("PCOB", "PCO2")

# Each code's colour on a screen, and the one that lights its pad.
HOT_CUE_COLOURS = {
    0x01: (0x305AFF, 0x0000FF),
    0x05: (0x50B4FF, 0x0070FF),
    0x09: (0x00E0FF, 0x00E0FF),
    0x0E: (0x1FA392, 0x00FFA3),
    0x12: (0x10B176, 0x00FF47),
    0x16: (0x28E214, 0x1AFF00),
    0x1A: (0xA5E116, 0x80FF00),
    0x1E: (0xB4BE04, 0xE6FF00),
    0x20: (0xC3AF04, 0xFFE800),
    0x26: (0xE0641B, 0xFF5E00),
    0x2A: (0xE62828, 0xFF0000),
    0x2D: (0xFF127B, 0xFF0045),
    0x31: (0xDE44CF, 0xFF00A1),
    0x38: (0xB432FF, 0xB300FF),
    0x3C: (0xAA72FF, 0x4D00FF),
    0x3E: (0x6473FF, 0x1A00FF),
}
_DEFAULT_PAD = 0x1AFF00
_SCREEN_COLOURS = {code: screen for code, (screen, _) in HOT_CUE_COLOURS.items()}
_MEMORY_COLOURS = dict(enumerate(COLOURS.values(), 1))


class StickCue(Struct, frozen=True, omit_defaults=True):
    """A cue as a stick holds it: in whole milliseconds on rekordbox's timeline, in one of a player's colours."""

    milliseconds: int
    end_milliseconds: int | None = None
    pad: int | None = None
    name: str = ""
    rgb: int | None = None

    @property
    def place(self) -> tuple[int, int | None, int | None]:
        """All that PCOB knows of it."""
        return self.milliseconds, self.end_milliseconds, self.pad

    @property
    def colour(self) -> str | None:
        return None if self.rgb is None else f"#{self.rgb:06x}"


def stick_cue(cue: Cue) -> StickCue:
    start, end = round(cue.seconds * 1000), round((cue.end_seconds or 0) * 1000)
    palette = _MEMORY_COLOURS if cue.pad is None else _SCREEN_COLOURS
    rgb = nearest_hue(int(cue.colour[1:], 16), palette.values()) if cue.colour else None
    return StickCue(start, end if end > start else None, cue.pad, displayable(cue.name), rgb)


def fitting(cues: Iterable[Cue]) -> tuple[StickCue, ...]:
    """The cues that a player has room for: pads A to H, then the first ten memory cues."""
    converted = sorted(map(stick_cue, cues), key=lambda cue: cue.milliseconds)
    pads = {cue.pad: cue for cue in reversed(converted) if cue.pad is not None and cue.pad < PADS}
    memory = [cue for cue in converted if cue.pad is None]
    return (*(pads[pad] for pad in sorted(pads)), *memory[:MEMORY_CUES])


def write_cues(cues: Sequence[StickCue], bpm: float | None) -> tuple[bytes, bytes]:
    """The cue sections of the .DAT file and of the .EXT file."""
    hot, memory = [cue for cue in cues if cue.pad is not None], [cue for cue in cues if cue.pad is None]
    early = [cue for cue in hot if cue.pad in range(PADS_IN_DAT)]
    late = [cue for cue in hot if cue not in early]
    return (
        _basic_list(HOT_LIST, early) + _basic_list(MEMORY_LIST, memory),
        _basic_list(HOT_LIST, late)
        + _basic_list(MEMORY_LIST, [])
        + _rich_list(HOT_LIST, hot, bpm)
        + _rich_list(MEMORY_LIST, memory, bpm),
    )


def read_cues(sections: Sequence[Section], written: Sequence[StickCue] = ()) -> tuple[StickCue, ...]:
    """From the sections of both files. `written` is what they held before a player had the stick, if that is known.

    An older player saves a cue only in PCOB. So a cue counts if either list has gained it, and is gone if either
    has lost it. Where two are on one pad, the one that was not written there wins.
    """
    basic, rich = cues_in(sections, "PCOB"), cues_in(sections, "PCO2")
    before = {cue.place for cue in written}
    basic_places, rich_places = {cue.place for cue in basic}, {cue.place for cue in rich}
    lost = before - basic_places
    if any(section.tag == "PCO2" for section in sections):
        lost |= before - rich_places
    found = [cue for cue in (*rich, *(cue for cue in basic if cue.place not in rich_places)) if cue.place not in lost]
    by_identity: dict[object, StickCue] = {}
    for cue in sorted(found, key=lambda cue: cue.place in before):
        by_identity.setdefault(cue if cue.pad is None else cue.pad, cue)
    return tuple(sorted(by_identity.values(), key=lambda cue: (cue.pad is None, cue.pad or 0, cue.milliseconds)))


def cue_checksum(sections: Iterable[Section]) -> int:
    """Tells whether a file's cues have changed, without reading them. Players have no clock to set its time by."""
    return zlib.crc32(b"".join(section.data for section in sections if section.tag in CUE_TAGS))


def cues_in(sections: Iterable[Section], tag: str) -> list[StickCue]:
    return [_cue(entry) for section in sections if section.tag == tag for entry in entries_of(section)]


def entries_of(section: Section) -> Iterator[Fields]:
    body, at = section.body, 0
    layout = BASIC_CUE if section.tag == "PCOB" else RICH_CUE
    for _ in range(section.header["count"]):
        entry = layout.read(body, at)
        if not layout.size <= entry["size"] <= len(body) - at:
            raise Damaged(f"A cue in {section.tag} has an impossible length.")
        rest = body[at + layout.size : at + entry["size"]]
        if layout is RICH_CUE and len(rest) >= CUE_NAME.size:
            entry |= CUE_NAME.read(rest)
            name_end = CUE_NAME.size + entry["name_size"]
            entry["name"] = rest[CUE_NAME.size : name_end]
            if len(rest) >= name_end + PAD_COLOUR.size:
                entry |= PAD_COLOUR.read(rest, name_end)
        at += entry["size"]
        yield entry


def _cue(entry: Fields) -> StickCue:
    start, end = entry["milliseconds"], entry["end_milliseconds"]
    if not entry["hot_cue"]:
        pad, rgb = None, _MEMORY_COLOURS.get(entry.get("colour_id", 0))
    else:
        pad, pad_rgb = entry["hot_cue"] - 1, entry.get("pad_rgb")
        rgb = _SCREEN_COLOURS.get(entry.get("colour_code", 0), None if pad_rgb in (0, _DEFAULT_PAD) else pad_rgb)
    is_loop = entry["kind"] == LOOP and start < end != NO_TIME
    return StickCue(start, end if is_loop else None, pad, unterminated(entry.get("name", b"")), rgb)


def _basic_list(kind: int, cues: Sequence[StickCue]) -> bytes:
    # Memory cues are linked to their neighbours in the list, and hot cues are not.
    links = [NO_CUE, *(range(len(cues)) if kind == MEMORY_LIST else [NO_CUE] * len(cues)), NO_CUE]
    entries = b"".join(
        BASIC_CUE.write(**_place(cue), status=0, previous=links[index], next=links[index + 2], tail=bytes(16))
        for index, cue in enumerate(cues)
    )
    last = len(cues) - 1 if kind == MEMORY_LIST and cues else NO_TIME
    return write_section("PCOB", entries, list=kind, count=len(cues), last_memory_cue=last)


def _rich_list(kind: int, cues: Sequence[StickCue], bpm: float | None) -> bytes:
    return write_section("PCO2", b"".join(_rich_entry(cue, bpm) for cue in cues), list=kind, count=len(cues))


def _rich_entry(cue: StickCue, bpm: float | None) -> bytes:
    name = terminated(cue.name) if cue.name else b""
    colour_id = colour_code = pad_rgb = 0
    if cue.pad is None:
        colour_id = _key_of(_MEMORY_COLOURS, cue.rgb)
    else:
        colour_code = _key_of(_SCREEN_COLOURS, cue.rgb)
        pad_rgb = HOT_CUE_COLOURS[colour_code][1] if colour_code else _DEFAULT_PAD
    numerator, denominator = _beats_in_loop(cue, bpm)
    size = RICH_CUE_BYTES + len(name)
    head = RICH_CUE.write(
        **_place(cue),
        size=size,
        colour_id=colour_id,
        mark=b"\1".ljust(7, b"\0"),
        loop_numerator=numerator,
        loop_denominator=denominator,
    )
    colour = PAD_COLOUR.write(colour_code=colour_code, pad_rgb=pad_rgb)
    return (head + CUE_NAME.write(name_size=len(name)) + name + colour).ljust(size, b"\0")


def _place(cue: StickCue) -> Fields:
    return {
        "hot_cue": 0 if cue.pad is None else cue.pad + 1,
        "kind": LOOP if cue.end_milliseconds else POINT,
        "milliseconds": cue.milliseconds,
        "end_milliseconds": cue.end_milliseconds or NO_TIME,
    }


def _beats_in_loop(cue: StickCue, bpm: float | None) -> tuple[int, int]:
    """The fraction that a player shows on a loop, such as 8/1 or 1/2. It is 0/0 for any other length."""
    if cue.end_milliseconds and bpm:
        beats = (cue.end_milliseconds - cue.milliseconds) * bpm / 60_000
        for denominator in (1, 2, 4, 8):
            numerator = round(beats * denominator)
            if 0 < numerator <= 0xFFFF and abs(beats - numerator / denominator) < 0.01:
                return numerator, denominator
    return 0, 0


def _key_of(palette: dict[int, int], rgb: int | None) -> int:
    return next((key for key, colour in palette.items() if colour == rgb), 0)
