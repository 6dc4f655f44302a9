"""Turns text into the words that are indexed and searched, so that every store agrees on what matches."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

MAX_WORD_LETTERS = 40

# Latin, Greek, Cyrillic, Hebrew and Arabic marks are accents. In other scripts a mark is part of the spelling.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670'’ʼ]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i"})
_ASCII_WORD = re.compile("[a-z0-9]+")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where a word can start at any letter.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# Private-use characters are never letters, so no typed word can start with one.
_SYMBOLS, _LABEL, _VALUE = "\ue000", "\ue001", "\ue002"


def typed_words(text: str) -> list[str]:
    """Without case or accents. Text with no letters at all, such as the band `!!!`, is one word of its own."""
    if text.isascii():
        words = _ASCII_WORD.findall(text.lower().replace("'", ""))
    else:
        plain = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
        letters = unicodedata.normalize("NFC", plain)
        words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in letters).split()
    if not words and (symbols := text.strip()):
        words = [_SYMBOLS + symbols.encode(errors="replace").hex()]
    return [word[:MAX_WORD_LETTERS] for word in words]


def indexed_words(texts: Iterable[str | None]) -> list[str]:
    words = [word for text in texts if text for word in typed_words(text)]
    inner = (word[letter.start() :] for word in words if not word.isascii() for letter in _UNSPACED.finditer(word))
    return list(dict.fromkeys((*words, *inner)))


def label_word(label: str) -> str:
    """Closed at both ends, so that it matches only the whole label."""
    return f"{_LABEL}{label.casefold().encode(errors='replace').hex()}{_LABEL}"


@lru_cache(maxsize=4096)  # neighbouring tracks share their artist, album and genre
def value_word(field: str, value: str) -> str:
    """Stands for one of a field's several values, such as one of a track's two artists."""
    return f"{_VALUE}{field}{sort_text(value).encode(errors='replace').hex()}{_VALUE}"


def value_words(field: str, text: str | None) -> list[str]:
    """None for a single value, which its column finds."""
    return [value_word(field, value) for value in text.split(";") if value.strip()] if text and ";" in text else []


def sort_text(text: str | None) -> str:
    """Orders and groups names as a person would, ignoring case, accents and punctuation."""
    return " ".join(typed_words(text or ""))[:100]
