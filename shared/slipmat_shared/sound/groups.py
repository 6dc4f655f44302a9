"""What counts as a copy and what as a version. Every part of Slipmat that asks, asks here."""

import os
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Generic, NamedTuple, Self, TypeVar

from slipmat_shared import paths
from slipmat_shared.contracts.sounds import Likeness, Links, Relation
from slipmat_shared.contracts.tracks import Damage, Track

Item = TypeVar("Item", bound=Hashable)

_WORDINGS = {"clean": "clean|censored", "dirty": "dirty|explicit|uncensored"}
_ANY_WORDING = re.compile("|".join(_WORDINGS.values()))
_AS_A_VERSION = {
    name: re.compile(rf"([(\[][^)\]]*?|\s-\s|_)(?<![a-z])({words})(?![a-z])", re.IGNORECASE)
    for name, words in _WORDINGS.items()
}


class Clues(NamedTuple):
    """What tells a copy from a version, besides the sound. They are few, so that a large library's can all be read."""

    wording: str
    cut_short: bool
    sounding_seconds: float

    @classmethod
    def of(cls, track: Track) -> Self:
        return cls(wording(track), track.damage is Damage.CUT_SHORT, sounding_seconds(track))


def are_copies(one: Track, other: Track, likeness: Likeness) -> bool:
    return _are_copies(Clues.of(one), Clues.of(other), likeness)


def _are_copies(one: Clues, other: Clues, likeness: Likeness) -> bool:
    """Sound decides. Names can only hold two files apart, since a dropped word may be too quiet to measure."""
    if likeness.relation is Relation.BEGINNING:
        alike = min(one, other, key=lambda clues: clues.sounding_seconds).cut_short
    else:
        alike = likeness.relation is Relation.SAME
    return alike and {one.wording, other.wording} != _WORDINGS.keys()


def copies(links: Links, tracks: Mapping[str, Clues]) -> list[list[str]]:
    """The ids of those of the `tracks` that the links name, each recording's copies together, and the rest alone."""
    members = [[id for id in recording.track_ids if id in tracks] for recording in links.recordings]
    groups = Partition(place for place, ids in enumerate(members) if ids)
    alike, apart = [], set[tuple[int, int]]()
    for link in links.links:
        verdicts = [
            _are_copies(tracks[a], tracks[b], link.likeness) for a in members[link.one] for b in members[link.other]
        ]
        if not all(verdicts):
            apart |= {(link.one, link.other), (link.other, link.one)}
        elif verdicts:
            alike.append(link)
    # A poor or a cut-short file can pass for a copy of both a Clean and a Dirty edit. It must not join the two.
    for link in sorted(alike, key=lambda link: link.likeness.relation is not Relation.SAME):
        if not any((one, other) in apart for one in groups[link.one] for other in groups[link.other]):
            groups.join(link.one, link.other)
    return [[id for place in group for id in members[place]] for group in groups]


def families(links: Links, namesakes: Iterable[Iterable[str]] = ()) -> list[list[str]]:
    """The ids of the tracks that the links name, each song's copies and versions together.

    A remix may share little sound with its original, so lists of tracks with one song's names are joined too. A
    recording that has not been compared yet is left out of that, since it might be a copy.
    """
    groups = Partition(range(len(links.recordings)))
    for link in links.links:
        groups.join(link.one, link.other)
    places = {id: place for place, each in enumerate(links.recordings) if each.compared for id in each.track_ids}
    for ids in namesakes:
        known = [places[id] for id in ids if id in places]
        for place in known[1:]:
            groups.join(known[0], place)
    return [[id for place in group for id in links.recordings[place].track_ids] for group in groups]


def same_samples(links: Links) -> set[frozenset[str]]:
    """The pairs of tracks of which one was decoded from the other."""
    return {
        frozenset((one, other))
        for link in links.links
        if link.likeness.same_samples
        for one in links.recordings[link.one].track_ids
        for other in links.recordings[link.other].track_ids
    }


class Partition(Generic[Item]):
    """Items in groups, each alone to begin with."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._groups = {item: [item] for item in items}

    def __getitem__(self, item: Item) -> list[Item]:
        return self._groups[item]

    def __iter__(self) -> Iterator[list[Item]]:
        return (group for item, group in self._groups.items() if group[0] == item)

    def join(self, one: Item, other: Item) -> None:
        smaller, larger = sorted((self[one], self[other]), key=len)
        if smaller is not larger:
            larger += smaller
            self._groups |= dict.fromkeys(smaller, larger)


def sounding_seconds(track: Track) -> float:
    native = track.native
    return track.duration_seconds - (native.leading_silence_seconds + native.trailing_silence_seconds if native else 0)


def wording(track: Track) -> str:
    """What the mix name says, or else the title, or else the file's name, if any. "Dirty Diana (Clean)" is clean."""
    details = track.details
    names = f"({details.mix_name or ''})", details.title or "", paths.display(os.path.basename(track.file.path))
    if _ANY_WORDING.search(" ".join(names).lower()):  # this is much quicker, and rules out most tracks
        for name in names:
            said = [(found.end(), word) for word, pattern in _AS_A_VERSION.items() for found in pattern.finditer(name)]
            if said:
                return max(said)[1]
    return ""
