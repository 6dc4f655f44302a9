"""Text that a player can show. Tall stacks of accents hang a player, and so do many scripts in one name."""

import unicodedata
from functools import lru_cache

from slipmat_formats.names import one_line

MAX_CHARACTERS = 255
MAX_CLUSTER = 8
MAX_SCRIPTS = 3

_JOINER = "\u200d"
_NO_SCRIPT = {"MODIFIER", "MATHEMATICAL", "FEMININE", "MASCULINE", "MICRO", "SUPERSCRIPT", "DOUBLE-STRUCK", "SCRIPT"}
# Japanese is written in all of these at once.
_SAME_SCRIPT = dict.fromkeys(("HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC"), "CJK")


def displayable(text: str) -> str:
    """On one line, composed, and within the limits."""
    return within_limits(unicodedata.normalize("NFC", one_line(text))).strip()


def within_limits(text: str) -> str:
    if text.isascii():
        return text[:MAX_CHARACTERS]
    kept: list[str] = []
    scripts: set[str] = set()
    cluster = 0
    for character in text:
        category, script = _traits(character)
        continues = category.startswith("M") or _JOINER in (character, *kept[-1:])
        is_new_script = bool(script) and script not in scripts
        if (
            category == "Cs"
            or (continues and cluster == MAX_CLUSTER)
            or (is_new_script and len(scripts) == MAX_SCRIPTS)
        ):
            continue
        if is_new_script:
            scripts.add(script)
        cluster = cluster + 1 if continues else 1
        kept.append(character)
        if len(kept) == MAX_CHARACTERS:
            break
    return "".join(kept)


@lru_cache(maxsize=4096)
def _traits(character: str) -> tuple[str, str]:
    """Its category and its script. Python has no table of scripts, but a letter's name begins with its script's."""
    category = unicodedata.category(character)
    name = unicodedata.name(character, "").removeprefix("FULLWIDTH ").removeprefix("HALFWIDTH ")
    word = name.partition(" ")[0]
    is_written = category[0] in "LM" or word in ("BRAILLE", "YI", "TIBETAN")
    if not is_written or word in _NO_SCRIPT or word in ("COMBINING", "VARIATION"):
        return category, ""
    return category, _SAME_SCRIPT.get(word, word)
