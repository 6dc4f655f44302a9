"""The rules for the cue lists of analysis files."""

from collections.abc import Iterator, Sequence

from slipmat_formats.rekordbox.vocabulary import COLOURS
from slipmat_formats.stick.cues import CUE_TAGS, PADS, PADS_IN_DAT, cues_in, entries_of
from slipmat_formats.stick.layouts import Fields
from slipmat_formats.stick.sections import (
    ACTIVE_LOOP,
    BASIC_CUE,
    HOT_LIST,
    LOOP,
    MEMORY_LIST,
    NO_CUE,
    NO_TIME,
    POINT,
    RICH_CUE,
    RICH_CUE_BYTES,
    Section,
)
from slipmat_formats.stick.verify.report import Breach

_LAST_COLOUR_CODE = 0x3E
_PADS_IN_REKORDBOX = 16


def cue_lists(suffix: str, sections: Sequence[Section]) -> Iterator[Breach]:
    for tag in CUE_TAGS:
        lists = [section for section in sections if section.tag == tag]
        if lists and [section.header["list"] for section in lists] != [HOT_LIST, MEMORY_LIST]:
            yield "cue-lists", f"{tag} must hold the hot cues first, as list 1, and then the memory cues, as list 0."
            continue
        for section in lists:
            entries = list(entries_of(section))
            if sum(entry["size"] for entry in entries) != len(section.body):
                yield "cue-lists", f"{tag} does not hold as many cues as it counts."
            hot_cues = _allowed_hot_cues(suffix, section)
            if any(entry["hot_cue"] not in hot_cues for entry in entries):
                yield "cue-placement", f"A cue is in a {tag} list where players do not look for it."
            for entry in entries:
                yield from _entry(entry) if tag == "PCOB" else _rich_entry(entry)
            if tag == "PCOB":
                yield from _links(section, entries)


def cue_lists_agree(sections: Sequence[Section]) -> Iterator[Breach]:
    basic = {cue.place for cue in cues_in(sections, "PCOB")}
    rich = {cue.place for cue in cues_in(sections, "PCO2") if (cue.pad or 0) < PADS}
    if basic != rich:
        yield "files-disagree", "Its two lists of cues differ, as they may after an older player has saved one."


def _allowed_hot_cues(suffix: str, section: Section) -> range:
    """Hot cues count from 1, and a memory cue has 0."""
    if section.header["list"] == MEMORY_LIST:
        return range(0 if (suffix, section.tag) == (".EXT", "PCOB") else 1)
    if section.tag == "PCO2":
        return range(1, _PADS_IN_REKORDBOX + 1)
    return range(1, PADS_IN_DAT + 1) if suffix == ".DAT" else range(PADS_IN_DAT + 1, _PADS_IN_REKORDBOX + 1)


def _entry(entry: Fields) -> Iterator[Breach]:
    layout = BASIC_CUE if "status" in entry else RICH_CUE
    yield from (("cue-entry", surprise) for surprise in layout.surprises(entry))
    start, end = entry["milliseconds"], entry["end_milliseconds"]
    if not ((entry["kind"], end) == (POINT, NO_TIME) or (entry["kind"] == LOOP and start < end != NO_TIME)):
        yield "cue-kind", "A cue must be a point with no end, or a loop that ends after it starts."


def _rich_entry(entry: Fields) -> Iterator[Breach]:
    yield from _entry(entry)
    name = entry.get("name", b"")
    if entry["size"] != RICH_CUE_BYTES + len(name) or (name and not name.endswith(b"\0\0")):
        yield "cue-name", f"An entry of PCO2 must have {RICH_CUE_BYTES} bytes, and its name with a terminator."
    if entry["colour_id"] > len(COLOURS) or entry.get("colour_code", 0) > _LAST_COLOUR_CODE:
        yield "cue-colour", "A cue has a colour that players do not know."


def _links(section: Section, entries: Sequence[Fields]) -> Iterator[Breach]:
    is_linked = section.header["list"] == MEMORY_LIST
    if section.header["last_memory_cue"] != (len(entries) - 1 if is_linked and entries else NO_TIME):
        yield "cue-links", "PCOB's header must end with the number of the last memory cue, or 0xFFFFFFFF."
    for index, entry in enumerate(entries):
        neighbours = [each if is_linked and 0 <= each < len(entries) else NO_CUE for each in (index - 1, index + 1)]
        if [entry["previous"], entry["next"]] != neighbours:
            yield "cue-links", f"Cue {index + 1} of PCOB does not name its neighbours."
    active = [entry for entry in entries if entry["status"] == ACTIVE_LOOP]
    if len(active) > 1 or any(entry["kind"] != LOOP for entry in active):
        yield "active-loop", "Only one cue can be the active loop, and it must be a loop."
