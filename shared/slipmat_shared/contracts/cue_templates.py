"""Templates, which put the same thing on the same pad in every track."""

import hashlib
from enum import StrEnum

from msgspec import Struct

from slipmat_shared.contracts.messages import Command
from slipmat_shared.contracts.tracks import Cue, CueColour, Pad

_ID_PREFIX = "auto-"


class Landmark(StrEnum):
    """A bar line that a DJ finds their way by. A track need not have them all."""

    MIX_IN = "mix_in"
    VOCAL = "vocal"
    BUILD = "build"
    DROP = "drop"
    BREAKDOWN = "breakdown"
    SECOND_DROP = "second_drop"
    MIX_OUT = "mix_out"


class TemplateCue(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    at: Landmark
    bars: int = 0
    """How far after the landmark it lies. A negative number is before it."""
    loop_bars: int = 0
    pad: Pad | None = None
    name: str = ""
    colour: CueColour | None = None


class CueTemplate(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    cues: tuple[TemplateCue, ...]
    memory_cues: bool = True
    """Each hot cue gets a memory cue at the same place."""


DEFAULT_TEMPLATE = CueTemplate(
    cues=(
        TemplateCue(pad=0, at=Landmark.MIX_IN, name="Mix in", colour="#28e214"),
        TemplateCue(pad=1, at=Landmark.DROP, bars=-16, name="16 to drop", colour="#c3af04"),
        TemplateCue(pad=2, at=Landmark.DROP, name="Drop", colour="#e62828"),
        TemplateCue(pad=3, at=Landmark.BREAKDOWN, name="Breakdown", colour="#305aff"),
        TemplateCue(pad=4, at=Landmark.MIX_OUT, loop_bars=4, name="Mix out", colour="#e0641b"),
    )
)


def template_id(cue: Cue) -> str:
    """The id of a cue that a template sets. It sums up the cue, and so stops fitting once a person changes that."""
    content = f"{cue.seconds:.4f} {cue.end_seconds or 0:.4f} {cue.pad} {cue.colour} {cue.name}"
    return _ID_PREFIX + hashlib.blake2b(content.encode(errors="replace"), digest_size=4).hexdigest()


def is_automatic(cue: Cue) -> bool:
    """Whether a template set it, and nobody has changed it since."""
    return cue.id.startswith(_ID_PREFIX) and cue.id == template_id(cue)


class CueSettings(Struct, frozen=True, kw_only=True):
    template: CueTemplate = DEFAULT_TEMPLATE
    new_tracks: bool = False
    """Each track gets the template's cues when it is first analysed."""


class ChangeCueSettings(Command[CueSettings], tag="catalog.change_cue_settings", frozen=True):
    """What is None stays as it is."""

    template: CueTemplate | None = None
    new_tracks: bool | None = None


class ApplyCueTemplate(Command[str], tag="catalog.apply_cue_template", frozen=True):
    """Answers with an operation's id. Its result is a `CuesApplied`."""

    track_ids: list[str]
    template: CueTemplate | None = None
    """By default, the saved one."""


class CuesApplied(Struct, kw_only=True):
    changed: int = 0
    """Tracks whose cues changed."""
    cues: int = 0
    """Cues that were added or moved, memory cues among them."""
    kept: int = 0
    """The template's cues that were left out, because a person's or an imported cue has the pad or the name."""
    not_ready: int = 0
    """Tracks that have not been analysed, have no beat, or are samples."""
