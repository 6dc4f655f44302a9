"""Turns text into the words that are indexed and searched, so that every store agrees on what matches.

A name is found as it is written, split at its punctuation, and joined across it: `AC/DC` by `ac/dc`, `dc` and `acdc`.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

from slipmat_gateway.read_models.store import AllOf, AnyOf, Condition, Phrase, Words

MAX_WORD_LETTERS = 40
MAX_JOINED_PARTS = 8

# Latin, Greek, Cyrillic, Hebrew and Arabic marks are accents. In other scripts a mark is part of the spelling.
# The last two only choose how an emoji is drawn.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\ufe0e\ufe0f]")
_APOSTROPHES = re.compile("['’ʼ]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i", "ʼ": "'"}
)
_ASCII_WORD = re.compile("[a-z0-9]+")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where a word can start at any letter.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# Most names need none of the work that punctuation and other scripts take. A lone `n` stands for `and`.
_PLAIN_WORD = rf"(?![nN]\b)[a-zA-Z0-9]{{1,{MAX_WORD_LETTERS}}}"
_PLAIN_TEXT = re.compile(f"{_PLAIN_WORD}(?: {_PLAIN_WORD})*")
_AND_SIGNS = ("&", "+")
# Private-use characters are never letters, so no typed word can start with one.
_SYMBOLS, _LABEL, _EDGE = "\ue000", "\ue001", "\ue002"


@lru_cache(maxsize=4096)  # Neighbouring tracks share their artist, album and genre.
def sort_text(text: str | None) -> str:
    """Orders and groups names as a person would, ignoring case, accents and punctuation."""
    return " ".join(typed_words(text))[:100] if text else ""


def typed_words(text: str) -> list[str]:
    """Without case or accents. Text with no letters at all, such as the band `!!!`, is one word of its own."""
    if _PLAIN_TEXT.fullmatch(text):
        return text.lower().split()
    letters = _APOSTROPHES.sub("", _fold(text))
    if letters.isascii():
        words = _ASCII_WORD.findall(letters)
    else:
        words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in letters).split()
    if not words and (symbols := text.strip()):
        words = [_symbol_word(symbols)]
    return [word[:MAX_WORD_LETTERS] for word in words]


@lru_cache(maxsize=4096)
def indexed_words(text: str) -> str:
    """With spaces between them. Each spelling lies between two edges, so that a phrase can ask for the whole of it."""
    if _PLAIN_TEXT.fullmatch(text):
        return f"{_EDGE} {text.lower()} {_EDGE}"
    words = [word for spelling in _whole_spellings(text) for word in (_EDGE, *spelling)]
    others = (word for parts in _chunks(text) for word in _other_starts(parts))
    signs = (_symbol_word(chunk) for chunk in text.split() if len(chunk) > 1 and is_punctuation(chunk))
    also = dict.fromkeys((*others, *signs, *(["and"] if "&" in text or " n " in " ".join(words) else [])))
    return " ".join((*words, _EDGE, *(word for word in also if word not in words))) if words else ""


def label_word(label: str) -> str:
    """Closed at both ends, so that it matches only the whole label."""
    return f"{_LABEL}{label.casefold().encode(errors='replace').hex()}{_LABEL}"


def is_punctuation(text: str) -> bool:
    return not _parts(text)


def starts_words(text: str, field: str | None = None) -> Condition:
    """Each word of the text starts a word of the field, or of any field."""
    chunks = [parts for chunk in text.split() if (parts := _parts(chunk))] or [typed_words(text) or [_SYMBOLS * 2]]
    return AllOf([AnyOf([Words(spelling, field) for spelling in _spellings([parts])]) for parts in chunks])


def has_phrase(text: str, field: str | None = None) -> Condition:
    """The text's words are there, whole and in order."""
    if _UNSPACED.search(text) or is_punctuation(text):
        return starts_words(text, field)  # Nothing shows where such words end.
    return AnyOf([Phrase(spelling, field) for spelling in _whole_spellings(text)])


def is_whole(text: str, field: str) -> Condition:
    """The text is the whole field, or the whole of one of its several values."""
    return AnyOf([Phrase([_EDGE, *spelling, _EDGE], field) for spelling in _whole_spellings(text)])


def has_words(field: str) -> Condition:
    return Phrase([_EDGE], field)


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", plain)


def _chunks(text: str) -> list[list[str]]:
    """The parts of each run of text between spaces."""
    if is_punctuation(text):
        return [[word] for word in typed_words(text)]
    return [parts for chunk in text.split() if (parts := ["and"] if chunk in _AND_SIGNS else _parts(chunk))]


def _parts(text: str) -> list[str]:
    """Split at punctuation and where the script changes. Each emoji is a part."""
    letters = _fold(text)
    if letters.isascii():
        return [part[:MAX_WORD_LETTERS] for part in _ASCII_WORD.findall(letters)]
    parts: list[str] = []
    for script, run in groupby(letters, _script):
        if script == "emoji":
            parts += map(_symbol_word, run)
        elif script:
            parts.append("".join(run)[:MAX_WORD_LETTERS])
    return parts


@lru_cache(maxsize=4096)
def _script(letter: str) -> str | None:
    """None for punctuation."""
    category = unicodedata.category(letter)
    if category[0] not in "LNM":
        return "emoji" if category == "So" else None
    if _UNSPACED.match(letter):
        return "unspaced"
    return "LATIN" if letter.isascii() else unicodedata.name(letter, "unnamed").partition(" ")[0]


def _spellings(chunks: list[list[str]]) -> list[list[str]]:
    """The words split at punctuation and, if that differs, joined across it."""
    split = [part for parts in chunks for part in parts]
    joined = ["".join(parts)[:MAX_WORD_LETTERS] for parts in chunks]
    return [] if not split else [split] if split == joined else [split, joined]


def _whole_spellings(text: str) -> list[list[str]]:
    """With the one that names are grouped by, in which `R & B` is `R&B`."""
    spellings, grouped = _spellings(_chunks(text)), typed_words(text)
    return spellings if grouped in spellings or not grouped else [*spellings, grouped]


def _other_starts(parts: list[str]) -> list[str]:
    """The words that begin inside a run: `jayz` in `Linkin/Jay-Z`, and one at each letter of an unspaced script."""
    starts = range(1, len(parts) - 1)
    joined = ["".join(parts[start : start + MAX_JOINED_PARTS])[:MAX_WORD_LETTERS] for start in starts]
    inner = [part[letter.start() :] for part in parts if not part.isascii() for letter in _UNSPACED.finditer(part)]
    return joined + inner


def _symbol_word(symbols: str) -> str:
    return _SYMBOLS + symbols.encode(errors="replace").hex()[: MAX_WORD_LETTERS - 1]
