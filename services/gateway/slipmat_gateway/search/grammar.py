"""Reads a query into a tree. Every text is a query: what does not parse is plain words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from lark import Lark, Token, Transformer, v_args
from lark.lark import PostLex

from slipmat_shared.errors import invalid

MAX_LETTERS = 1000
MAX_WORDS = 100
MAX_DEPTH = 8

# A sign counts only at the start of a word, so `Jay-Z` and `12"` are words. Phones type curly quotes.
_GRAMMAR = r"""
?start: any_of
?any_of: all_of (_OR all_of)*
?all_of: term+
?term: operand | _MINUS operand -> excluded
?operand: value | FIELD value -> in_field
?value: WORD -> word | QUOTED -> quoted | _OPEN any_of _CLOSE

_OR.4: /OR(?![^\s("“])/
_MINUS.3: /-(?=[^\s)-])/
FIELD.2: /[A-Za-z_]+(:?[<>]=?|:?~|[:=])(?=[^\s)])/
QUOTED.1: /["“„]([^"“”]|"")*["“”]/
WORD: /[^\s()]+/
_OPEN: "("
_CLOSE: ")"
%ignore /\s+/
"""
# Each part of `a-b-c`, and each emoji, is looked up by itself.
_COUNTED_WORD = re.compile(r"[^\W_]+|[\u2190-\u2bff\U0001f000-\U0001faff]")
# `rating:>=4`, which completing the field's name leads to, is `rating>=4`.
_FIELD = re.compile(r"([A-Za-z_]+):?(.+)")


@dataclass(frozen=True)
class Term:
    """Some words, or a value for one field."""

    text: str
    start: int
    end: int
    """Where the text lies in the query, with its quotes."""
    quoted: bool = False
    field: str | None = None
    operator: str = ":"


@dataclass(frozen=True)
class All:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class Either:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class Excluded:
    part: "Query"


Query = Term | All | Either | Excluded


def parse(text: str) -> Query:
    """Refuses only a query that is too long or too deeply nested."""
    if len(text) > MAX_LETTERS or len(_COUNTED_WORD.findall(text)) > MAX_WORDS:
        raise invalid("search_too_long", f"Search for at most {MAX_WORDS} words or {MAX_LETTERS} letters.")
    if not text.strip():
        return All(())
    query: Query = _parser().parse(text)  # type: ignore[assignment]
    return query


def terms(query: Query, *, excluded: bool = True) -> Iterator[Term]:
    """In the order in which they were typed."""
    match query:
        case Term():
            yield query
        case All(parts) | Either(parts):
            for part in parts:
                yield from terms(part, excluded=excluded)
        case Excluded(part) if excluded:
            yield from terms(part)


def written(value: str) -> str:
    """A value as it must be typed after a field's name."""
    is_plain = re.fullmatch(r'[^\s()"“”„]+', value)
    return value if is_plain else '"' + re.sub('["“”]', '""', value) + '"'


class _Mending(PostLex):
    """Turns the signs that have nothing to act on into words, so that a half-typed query still parses."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        tokens = _with_paired_brackets(_with_whole_values(list(stream)))
        for place in reversed(range(len(tokens))):
            token = tokens[place]
            before = tokens[place - 1].type if place else "_OPEN"
            after = tokens[place + 1].type if place + 1 < len(tokens) else "_CLOSE"
            lacks_right = token.type in ("_OR", "_MINUS", "FIELD") and after in ("_OR", "_CLOSE")
            if lacks_right or (token.type == "_OR" and before in ("_OPEN", "_MINUS")):
                tokens[place] = token.update("WORD")
        return iter(tokens)


def _with_whole_values(tokens: list[Token]) -> list[Token]:
    """What follows a field's name is its value, even if it looks like a sign: `loudness>-9`, `comment:http://x`."""
    joined: list[Token] = []
    for token in tokens:
        previous = joined[-1] if joined and joined[-1].end_pos == token.start_pos else None
        if previous is not None and previous.type == "FIELD" and token.type in ("_MINUS", "_OR", "FIELD"):
            joined.append(token.update("WORD"))
        elif previous is not None and previous.type == "WORD" and token.type not in ("_OPEN", "_CLOSE"):
            joined[-1] = Token("WORD", previous + token, previous.start_pos, end_pos=token.end_pos)
        else:
            joined.append(token)
    return joined


def _with_paired_brackets(tokens: list[Token]) -> list[Token]:
    """Brackets that are unpaired or empty become punctuation."""
    tokens = [*tokens]
    opened, paired = [], set()
    for place, token in enumerate(tokens):
        if token.type == "_OPEN":
            opened.append(place)
        elif token.type == "_CLOSE" and opened and (start := opened.pop()) + 1 < place:
            paired |= {start, place}
    depth = 0
    for place, token in enumerate(tokens):
        if place in paired:
            depth += 1 if token.type == "_OPEN" else -1
        elif token.type in ("_OPEN", "_CLOSE"):
            tokens[place] = token.update("WORD")
        if depth > MAX_DEPTH:
            raise invalid("search_too_deep", f"Nest at most {MAX_DEPTH} pairs of brackets in a search.")
    return tokens


@v_args(inline=True)
class _Tree(Transformer[Token, Query]):
    def any_of(self, *parts: Query) -> Query:
        return Either(parts)

    def all_of(self, *parts: Query) -> Query:
        return All(tuple(inner for part in parts for inner in (part.parts if isinstance(part, All) else [part])))

    def excluded(self, part: Query) -> Query:
        return Excluded(part)

    def word(self, token: Token) -> Query:
        return Term(str(token), token.start_pos or 0, token.end_pos or 0)

    def quoted(self, token: Token) -> Query:
        return Term(token[1:-1].replace('""', '"'), token.start_pos or 0, token.end_pos or 0, quoted=True)

    def in_field(self, token: Token, value: Query) -> Query:
        name, operator = _FIELD.findall(token)[0]
        return _in_field(name.lower(), operator, value)


def _in_field(name: str, operator: str, query: Query) -> Query:
    """A field before brackets, as in `genre:(house OR techno)`, goes for each term inside that has none."""
    match query:
        case Term():
            return query if query.field else Term(query.text, query.start, query.end, query.quoted, name, operator)
        case All(parts) | Either(parts):
            return type(query)(tuple(_in_field(name, operator, part) for part in parts))
        case Excluded(part):
            return Excluded(_in_field(name, operator, part))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", postlex=_Mending(), transformer=_Tree())
