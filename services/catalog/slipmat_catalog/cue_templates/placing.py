"""Where a template's cues fall in one track, and which of them have to give way."""

from typing import NamedTuple

from msgspec.structs import replace

from slipmat_catalog.tracks.cues import SAME_PLACE_SECONDS
from slipmat_shared.contracts.cue_templates import CueTemplate, TemplateCue, is_automatic, template_id
from slipmat_shared.contracts.tracks import MAX_CUES, Cue, Cues
from slipmat_shared.landmarks import Landmarks


class Placed(NamedTuple):
    cues: Cues
    """All that the track should hold."""
    kept: int
    """How many of the template's cues gave way."""


def place(template: CueTemplate, landmarks: Landmarks, held: Cues) -> Placed:
    """People's and imported cues all stay. Those that a template set, and that nobody has changed, are set anew."""
    theirs = [cue for cue in held if not is_automatic(cue)]
    found = [cue for wanted in template.cues if (cue := _cue(wanted, landmarks))]
    free = [cue for cue in found if not any(_gives_way(cue, other) for other in theirs)]
    cues = [*theirs, *(cue for cue in free if cue.pad is not None)]
    # Of several cues on one bar, the first gives the memory cue its name.
    mirrored = {cue.seconds: cue for cue in reversed(free) if cue.pad is None or template.memory_cues}
    for cue in mirrored.values():
        memory = _identified(replace(cue, pad=None))
        if not any(other.id == memory.id or (other.pad is None and _starts_with(other, cue)) for other in theirs):
            cues.append(memory)
    return Placed(tuple(cues[:MAX_CUES]), len(found) - len(free))


def _cue(wanted: TemplateCue, landmarks: Landmarks) -> Cue | None:
    """None where the track lacks the landmark, or the place lies outside it. A pad never means something else."""
    lines, bars = landmarks
    if wanted.at not in bars or not 0 <= (bar := bars[wanted.at] + wanted.bars) < len(lines):
        return None
    loop_bars = wanted.loop_bars
    while bar + loop_bars >= len(lines):
        loop_bars //= 2
    end = round(lines[bar + loop_bars], 4) if loop_bars else None
    seconds = round(lines[bar], 4)
    return _identified(Cue(seconds=seconds, end_seconds=end, pad=wanted.pad, name=wanted.name, colour=wanted.colour))


def _identified(cue: Cue) -> Cue:
    return replace(cue, id=template_id(cue))


def _gives_way(cue: Cue, other: Cue) -> bool:
    """The other cue has its pad, is this very cue after a person changed it, or is a hot cue for the same thing."""
    if other.id == cue.id or (cue.pad is not None and other.pad == cue.pad):
        return True
    return other.pad is not None and bool(cue.name) and other.name.casefold() == cue.name.casefold()


def _starts_with(one: Cue, other: Cue) -> bool:
    return abs(one.seconds - other.seconds) <= SAME_PLACE_SECONDS
