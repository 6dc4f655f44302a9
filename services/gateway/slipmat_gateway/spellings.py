"""Finds names that are one name in several spellings, such as `Drum & Bass`, `drum and bass` and `DnB`."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict

from rapidfuzz import process
from rapidfuzz.distance import OSA

SHORTEST_WITH_TYPO = 7
"""Among shorter names, such as Dub and Dab, one letter makes another name."""
RARER_BY = 3
"""A typo is at least this many times rarer than the right spelling."""

_AND = re.compile(r"&|\+|(?<= )['’]?n['’]?(?= )|['’]n['’]")
_ARTICLE = re.compile(r"^the |, the$")
_LATIN_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_SHORT_FORMS = {"dnb": "drumandbass", "dandb": "drumandbass", "drumnbass": "drumandbass", "rnb": "randb"}


def preferred(tracks_by_name: Counter[str], *, typos: bool) -> dict[str, str]:
    """For each name that has a commoner spelling, that spelling."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for name in tracks_by_name:
        groups[_essence(name)].append(name)
    if typos:
        sizes = {essence: sum(tracks_by_name[name] for name in names) for essence, names in groups.items()}
        for typo, right in _typos(sizes):
            groups[right] += groups.pop(typo)
    spellings: dict[str, str] = {}
    for essence, names in groups.items():
        own = (name for name in names if _essence(name) == essence)
        best = max(own, key=lambda name: (tracks_by_name[name], _care_taken(name), name))
        spellings |= {name: best for name in names if name != best}
    return spellings


def _essence(name: str) -> str:
    """Without case, accents, punctuation and spaces. A name that has nothing else, such as `!!!`, stays whole."""
    plain = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", name.casefold()))
    plain = _AND.sub("and", _ARTICLE.sub("", plain))
    letters = "".join(letter for letter in plain if unicodedata.category(letter)[0] in "LMN")
    return _SHORT_FORMS.get(letters, letters) or name


def _care_taken(name: str) -> tuple[bool, bool, int, int]:
    """Between equally common spellings, both cases, accents and spaces show which was typed on purpose."""
    return not (name.islower() or name.isupper()), not name.isascii(), name.count(" "), sum(map(str.isupper, name))


def _typos(sizes: dict[str, int]) -> list[tuple[str, str]]:
    """Pairs of a typo and its right spelling, the rarest first, so that a typo of a typo ends up right."""
    by_size = sorted((essence for essence in sizes if len(essence) >= SHORTEST_WITH_TYPO), key=lambda e: -sizes[e])
    pairs = []
    for rare in reversed(by_size):
        common = by_size[: bisect_right(by_size, -sizes[rare] * RARER_BY, key=lambda essence: -sizes[essence])]
        near = process.extract_iter(rare, common, scorer=OSA.distance, score_cutoff=1)
        if right := next((name for name, _, _ in near if _may_be_typo(rare, name)), None):
            pairs.append((rare, right))
    return pairs


def _may_be_typo(one: str, other: str) -> bool:
    """Another number is another name, and so is another ending: Afrobeat is not Afrobeats."""
    same_numbers = re.findall(r"\d+", one) == re.findall(r"\d+", other)
    return same_numbers and not (one.startswith(other) or other.startswith(one))
