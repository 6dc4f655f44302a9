"""The nearest spelling of a query that finds nothing."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from rapidfuzz import process
from rapidfuzz.distance import OSA

from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import AnyOf, Condition, Words
from slipmat_gateway.search import completion, fields, grammar
from slipmat_gateway.search.grammar import Term
from slipmat_gateway.search_words import sort_text, typed_words
from slipmat_gateway.track_search import new_reading
from slipmat_gateway.workspace import Workspace

MAX_CORRECTED_TERMS = 4
MIN_LETTERS = 3
LETTERS_FOR_TWO_SLIPS = 6

_NAME_COLUMNS = ("title", "artist", "album", "genre", "record_label", "comment")


async def nearest(workspace: Workspace, text: str) -> str | None:
    """A query that finds tracks, or None if this one does already, or nothing near it does."""
    scope, reading = await workspace.visible(), new_reading(workspace)

    async def finds(*conditions: Condition) -> bool:
        return bool(await workspace.models.count(TRACKS, [scope, *conditions]))

    async def works(query: str) -> bool:
        fits = len(query) <= grammar.MAX_LETTERS and len(query.split()) <= len(text.split())
        return fits and await finds(await reading.condition(grammar.parse(query)))

    if await works(text):
        return None
    wanted = {term: await reading.condition(term) for term in grammar.terms(grammar.parse(text), excluded=False)}
    unknown = [term for term, condition in wanted.items() if not await finds(condition)]
    if len(unknown) > MAX_CORRECTED_TERMS:
        return None
    # If each word is known but they never meet, any one of them may be the slip.
    for suspects in [unknown] if unknown else [[term] for term in reversed(wanted)][:MAX_CORRECTED_TERMS]:
        # The tracks that the other terms find say best what was meant.
        others = [condition for term, condition in wanted.items() if term not in suspects]
        context = [scope, *others] if await finds(*others) else [scope]
        corrected = text
        for term in reversed(suspects):
            corrected = await _correct(workspace, corrected, term, context)
        if corrected != text and await works(corrected):
            return corrected
    return None


async def _correct(workspace: Workspace, query: str, term: Term, context: Sequence[Condition]) -> str:
    field = fields.named(term.field) if term.field else fields.ANY_TEXT
    if term.field and field is None:
        start, name = term.start - len(term.field + term.operator), _closest(term.field, Counter(list(fields.FIELDS)))
        is_named_there = query[start:].lower().startswith(term.field)
        return f"{query[:start]}{name}{query[start + len(term.field) :]}" if is_named_there else query
    typed = typed_words(term.text)
    if isinstance(field, fields.Text) and field.word_field in (None, *_NAME_COLUMNS):
        words = await _closest_in_names(workspace, typed, field.word_field, context)
    else:
        if isinstance(field, fields.Text):
            names = await completion.text_values(workspace, field.word_field or "")
        else:
            names = await completion.values_of(workspace, term.field or "")
        words, _ = await asyncio.to_thread(_closest_words, typed, map(sort_text, names))
    if words == typed:
        return query
    value = " ".join(words) if term.quoted else "-".join(words)
    return f"{query[: term.start]}{grammar.written(value)}{query[term.end :]}"


async def _closest_in_names(
    workspace: Workspace, typed: Sequence[str], field: str | None, context: Sequence[Condition]
) -> list[str]:
    """Few slips are in a word's first two letters, so every track is read only if those lead to nothing close."""
    starts_alike = AnyOf([Words([word[:2]], field) for word in typed])
    for where in ([*context, starts_alike], context):
        rows = await workspace.models.select(TRACKS, [field] if field else _NAME_COLUMNS, where)
        words, are_close = await asyncio.to_thread(_closest_words, typed, chain.from_iterable(rows))
        if are_close:
            break
    return words


def _closest_words(typed: Sequence[str], names: Iterable[str]) -> tuple[list[str], bool]:
    """Also whether each is a known word that is at most one slip away."""
    known = Counter(" ".join(names).split())
    words = [_closest(word, known) for word in typed]
    return words, all(new in known and OSA.distance(old, new) <= 1 for old, new in zip(typed, words, strict=True))


def _closest(word: str, known: Counter[str]) -> str:
    """The commonest of the words that the fewest slips lead to. Failing that, one that starts nearly so."""
    if len(word) < MIN_LETTERS:
        return word
    whole, slips = list(known), 1 + (len(word) >= LETTERS_FOR_TWO_SLIPS)
    for spellings, allowed in ((whole, slips), ([other[: len(word)] for other in whole], len(word) > MIN_LETTERS)):
        if near := process.extract(word, spellings, scorer=OSA.distance, score_cutoff=allowed, limit=None):
            return min((distance, -known[whole[place]], whole[place]) for _, distance, place in near)[-1]
    return word
