"""Fixes for one piece of text: find and replace, spaces, and web addresses."""

import re
from functools import lru_cache

from slipmat_shared.contracts.tidying import Replace

# Endings that are also words, such as .me, .to and .it, count only after "www." or "http://".
_ADDRESS = (
    r"(?:(?:https?://|www\.)[^\s)\]}]+"
    r"|(?<![\w.@-])(?:[a-z0-9][a-z0-9-]{1,62}\.){1,4}(?:com|net|org|info|biz|ru|pl|cc|ws|xyz|co\.uk)"
    r"(?:\.[a-z]{2})?(?![\w.])(?:/[^\s)\]}]*)?)"
)
_INVITATION = r"(?:\b(?:(?:free )?download(?:ed)?|purchased|ripped|uploaded|shared|visit)(?: (?:from|at|by|on))?:? )?"
_ADVERTISEMENT = re.compile(rf"(?:[-–|~@] ?)?{_INVITATION}{_ADDRESS}", re.IGNORECASE)
_EMPTY_BRACKETS = re.compile(r"\( *\)|\[ *\]|\{ *\}")
_SPACES, _STRAY_SPACE = re.compile(r"[^\S\r\n]+"), re.compile(r"(?<=[(\[]) | (?=[)\],])")
_SEPARATORS = " -–|~:;,_"


def replaced(text: str, fix: Replace) -> str:
    changed = _pattern(fix.find, fix.match, fix.match_case, fix.wildcards).sub(lambda _: fix.replacement, text)
    return text if changed == text else single_spaced(changed)


def single_spaced(text: str) -> str:
    """Line breaks stay, since a comment may have several lines."""
    return _STRAY_SPACE.sub("", _SPACES.sub(" ", text)).strip()


def with_tidy_spaces(text: str) -> str:
    """One underscore may be part of a name, as in `u_ziq`. Several, and no space, come from a file's name."""
    if " " not in text and text.strip("_").count("_") > 1:
        text = text.replace("_", " ")
    return single_spaced(text)


def without_web_addresses(text: str) -> str:
    if "." not in text and "://" not in text:  # the pattern is slow to find nothing
        return text
    rest, found = _ADVERTISEMENT.subn(" ", text)
    return single_spaced(_EMPTY_BRACKETS.sub("", rest)).strip(_SEPARATORS) if found else text


@lru_cache(256)
def _pattern(find: str, match: str, match_case: bool, wildcards: bool) -> re.Pattern[str]:
    first, *others = map(re.escape, re.split(r"\*+", find) if wildcards else [find])
    end = {"anywhere": "", "words": r"(?!\w)", "field": r"\Z"}[match]
    if others and not others[-1]:
        others[-1], end = r"\Z", ""
    *leading, last = first, *others
    first, *others = *leading, last + end
    start = r"\A" if match == "field" or not first else r"(?<!\w)" if match == "words" else ""
    # Each wildcard is an atomic group, so that no pattern can make the search try every way of splitting the text.
    pattern = start + first + "".join(f"(?>.*?{part})" for part in others)
    return re.compile(pattern, re.DOTALL | (0 if match_case else re.IGNORECASE))
