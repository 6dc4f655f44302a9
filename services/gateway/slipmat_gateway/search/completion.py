"""Completes the name of a field, or its value, at the end of a query."""

import re
from collections import Counter

from msgspec import Struct

from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.libraries import LIBRARIES
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import Order
from slipmat_gateway.search import fields, grammar, track_words
from slipmat_gateway.search_words import has_words, indexed_words, sort_text, starts_words, typed_words
from slipmat_gateway.workspace import Workspace

MAX_VALUES = 12
TRACKS_SAMPLED = 300

# The first branch passes over what is already in quotes.
_ENDING = re.compile(
    r'["“][^"“”]*["”]|(?:^|(?<=[\s(]))-?(?P<name>[A-Za-z_]*)'
    r'(?:(?P<operator>[<>]=?|[:=~])(?P<value>["“][^"“”]*|[^\s()"“”]*))?\Z'
)


class Completion(Struct):
    label: str
    hint: str
    query: str
    """The whole query, with this choice at its end."""


async def complete(workspace: Workspace, query: str) -> list[Completion]:
    ending = next((found for found in _ENDING.finditer(query) if found["name"] is not None), None)
    if ending is None:
        return []
    name = ending["name"].lower()
    if not ending["operator"]:
        before = query[: ending.start("name")]
        starting = {other: field for other, field in fields.FIELDS.items() if other.startswith(name)}
        return [Completion(f"{other}:", field.hint, f"{before}{other}:") for other, field in starting.items()]
    before, typed = query[: ending.start("value")], ending["value"].lstrip('"“')
    values = await values_of(workspace, name, typed)
    return [Completion(value, "", f"{before}{grammar.written(value)} ") for value in values]


async def values_of(workspace: Workspace, name: str, typed: str = "") -> list[str]:
    """Those that start as typed. Of text, the commonest come first."""
    match name, fields.named(name):
        case "crate", _:
            names = await workspace.models.select(CRATES, ["id", "name"], [workspace.own], Order("name"))
            ids = [id for id, crate_name in names if _starts(typed, crate_name)][:MAX_VALUES]
            crates = await workspace.rows(CRATES, ids)
            return list(dict.fromkeys(crates[id].name for id in ids if id in crates))
        case "library", _:
            libraries = await workspace.models.find(LIBRARIES, [await workspace.visible("id")], Order("name"))
            return [row.state.name for _, row in libraries if _starts(typed, row.state.name)][:MAX_VALUES]
        case _, fields.Text(word_field=str(word_field)):
            return (await text_values(workspace, word_field, typed))[:MAX_VALUES]
        case _, fields.Field() as field:
            return [example for example in field.examples if example.lower().startswith(typed.lower())]
    return []


async def text_values(workspace: Workspace, word_field: str, typed: str = "") -> list[str]:
    """From a sample of the tracks that match. Titles have little to do with other fields, so it goes by them."""
    matching = starts_words(typed, word_field) if typed.strip() else has_words(word_field)
    tracks = await workspace.models.find(TRACKS, [await workspace.visible(), matching], Order("title"), TRACKS_SAMPLED)
    counts = Counter(value for _, track in tracks for value in track_words.values(track, word_field))
    spellings: dict[str, str] = {}
    for value, _ in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
        if value.strip() and _starts(typed, value):
            spellings.setdefault(sort_text(value), value)
    return list(spellings.values())


def _starts(typed: str, value: str) -> bool:
    words = indexed_words(value).split()
    return all(any(word.startswith(prefix) for word in words) for prefix in typed_words(typed))
