"""Letter case, as record shops write it: `Lost in the Night (DJ Moss VIP)`."""

import re

from slipmat_shared.contracts.tidying import LetterCase

_WORD = re.compile(r"[^\W_]+(?:['’.&$!][^\W_]+)*")
_BRACKETS = re.compile(r"([()\[\]])")
_ROMAN_NUMERAL = re.compile(r"x{0,2}(ix|iv|v?i{0,3})")
_INITIALS = re.compile(r"\w([.&]\w)+")
_NUMBER_WITH_ENDING = re.compile(r"\d+(st|nd|rd|th|['’]?s|x\d+)")
_NO_VOWELS = re.compile(r"[b-df-hj-np-tv-xz]{2,5}")

_CAPITALS = {"dj", "mc", "vip", "ep", "lp", "uk", "ukg", "usa", "nyc", "edm", "idm", "ebm", "bpm", "tv", "ufo", "ok"}
_ABBREVIATIONS = {"mr", "mrs", "ms", "dr", "st", "pt", "jr", "rmx", "hmm", "shh"}
_AS_WRITTEN = {"dnb": "DnB", "rnb": "RnB", "djs": "DJs", "mcs": "MCs"}
_BETWEEN_ARTISTS = {"feat", "ft", "featuring", "vs", "pres", "b2b"}
_SMALL_WORDS = {"a", "an", "the", "and", "or", "of", "in", "on", "at", "to", "for", "by", "de", "del", "van", "n", "x"}
_NAMES = ("artist", "album_artist", "remixer", "composer", "record_label")


def recased(text: str, field: str, fix: LetterCase) -> str:
    if fix.style in ("upper", "lower"):
        return text.upper() if fix.style == "upper" else text.lower()
    if fix.always:
        return "".join(_recased(part, fix) for part in _BRACKETS.split(text))
    if field in _NAMES and " " not in text:
        return text  # ABBA and deadmau5 are meant that way
    whole = _is_in_one_case(text)
    parts = _BRACKETS.split(text)
    return "".join(_recased(part, fix) if whole or _is_careless(part) else part for part in parts)


def _is_in_one_case(text: str) -> bool:
    return text.isupper() or text.islower()


def _is_careless(part: str) -> bool:
    """Of a text that has both cases, so a single word or a guest's name in it is probably meant as it stands."""
    words = _WORD.findall(part.lower())
    return _is_in_one_case(part) and len(words) > 1 and words[0] not in _BETWEEN_ARTISTS


def _recased(part: str, fix: LetterCase) -> str:
    def recase(found: re.Match[str]) -> str:
        before, after = part[: found.start()].rstrip(), part[found.end() :].lstrip()
        starts = not before or before.endswith((" -", ":", "/", ".", "?", "!", "&", ","))
        word = found[0].lower()
        if kept := _special(found[0]):
            return kept
        if fix.style == "sentence":
            return word.capitalize() if not before or word.replace("’", "'").partition("'")[0] == "i" else word
        is_inside = not starts and after and not after.startswith(("- ", ":", "feat.", "ft."))
        return word if word in _SMALL_WORDS and is_inside else _capitalised(word)

    return _WORD.sub(recase, part)


def _special(written: str) -> str | None:
    word = written.lower()
    if word in _BETWEEN_ARTISTS or _NUMBER_WITH_ENDING.fullmatch(word):
        return word
    if word in _CAPITALS or _INITIALS.fullmatch(word) or (len(word) > 1 and _ROMAN_NUMERAL.fullmatch(word)):
        return word.upper()
    if word in _AS_WRITTEN:
        return _AS_WRITTEN[word]
    has_digit = any(map(str.isdigit, word))
    is_acronym = written.isupper() and _NO_VOWELS.fullmatch(word) and word not in _ABBREVIATIONS
    has_inner_capital = not _is_in_one_case(written) and written != written.capitalize()
    return written if has_digit or is_acronym or has_inner_capital else None


def _capitalised(word: str) -> str:
    """O'Brien and McCoy have a second capital, and "don't" has none."""
    if prefix := re.match(r"(o['’]|mc)(?=\w{3})", word):
        return prefix[0].capitalize() + word[prefix.end() :].capitalize()
    return word.capitalize()
