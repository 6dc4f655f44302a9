"""Merging copies of a recording, and carrying cues from one version to another."""

from msgspec import Struct

from slipmat_shared.contracts.activity import Remark
from slipmat_shared.contracts.deletions import Id, Ids
from slipmat_shared.contracts.messages import Command


class Merge(Struct, frozen=True, forbid_unknown_fields=True):
    keep: Id
    merge: Ids


class MergeCopies(Command[str], tag="catalog.merge_copies", frozen=True):
    """Answers with an operation's id. Its result is a `Merged`."""

    groups: list[Merge]
    remove: bool = True
    """Take the merged tracks out of the library. Their files stay where they are."""


class Merged(Struct, frozen=True, kw_only=True):
    merged: int
    removed: int
    cues: int
    """How many cues the kept tracks gained."""
    left: list[Remark]
    """The tracks that were not merged or not removed, and why. It names the first 200."""
    left_total: int
    notes: list[Remark]
    """The first 200 cues that changed their pad, or had no place."""


class DismissDuplicates(Command[None], tag="catalog.dismiss_duplicates", frozen=True):
    track_ids: Ids
    dismissed: bool


class CarryCues(Command[str], tag="catalog.carry_cues", frozen=True):
    """Answers with an operation's id. Its result is a `CuesCarried`."""

    source_id: str
    target_id: str


class CuesCarried(Struct, frozen=True, kw_only=True):
    cues: int
    notes: list[Remark]
    """The cues that changed their pad, or mark audio that the other track lacks."""
