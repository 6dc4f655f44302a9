"""Runs fixes over a track's details."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, assert_never

from msgspec.structs import replace

from slipmat_shared.contracts.tidying import (
    TEXT_FIELDS,
    Featuring,
    Fix,
    Garbled,
    LetterCase,
    MixName,
    Replace,
    Spaces,
    Spellings,
    SplitArtist,
    WebAddresses,
)
from slipmat_shared.contracts.tracks import MAX_TEXT, Details
from slipmat_shared.errors import invalid
from slipmat_shared.tidying import garbled, letter_case, text, titles

MAX_FIXES = 100
MAX_FIND_LETTERS = 200
MAX_SPELLINGS = 10_000

SUGGESTED: tuple[Fix, ...] = (
    Garbled(),
    WebAddresses(),
    Spaces(),
    SplitArtist(),
    LetterCase(),
    Featuring(),
    Spellings(field="genre", typos=True),
    Spellings(field="artist"),
)
"""What is proposed to somebody who has asked for nothing in particular. Each fix prepares the text for the next."""

_NAMES = tuple(field for field in TEXT_FIELDS if field not in ("comment", "grouping"))

_OneFieldFix = Replace | LetterCase | Spaces | WebAddresses | Garbled


class Fixed(NamedTuple):
    """Both sides hold only the fields that change, and a blank is ""."""

    before: Details
    after: Details
    by: list[int]
    """The places, in the list of fixes, of those that changed something."""


def fix_details(details: Details, fixes: Sequence[Fix]) -> Fixed | None:
    """None if there is nothing to fix."""
    fixed, by = details, []
    for number, fix in enumerate(fixes):
        if (further := _apply(fixed, fix)) != fixed and _is_usable(further, fixed):
            fixed = further
            by.append(number)
    if not by:
        return None
    before, after = texts_of(details), texts_of(fixed)
    return Fixed(*before.compare(after), by) if before != after else None


def texts_of(details: Details) -> Details:
    return Details(**{field: getattr(details, field) or "" for field in TEXT_FIELDS})  # type: ignore[arg-type]


def check_fixes(fixes: Sequence[Fix]) -> None:
    if len(fixes) > MAX_FIXES:
        raise invalid("too_many_fixes", f"There can be at most {MAX_FIXES} fixes or rules.")
    for fix in fixes:
        if isinstance(fix, Replace) and not (fix.find and max(len(fix.find), len(fix.replacement)) <= MAX_FIND_LETTERS):
            detail = f"Give some text to find. It and its replacement can have {MAX_FIND_LETTERS} letters each."
            raise invalid("invalid_request", detail)
    spellings = [pair for fix in fixes if isinstance(fix, Spellings) for pair in (fix.names or {}).items()]
    if len(spellings) > MAX_SPELLINGS or any(len(name) > MAX_TEXT for pair in spellings for name in pair):
        raise invalid("invalid_request", f"There can be at most {MAX_SPELLINGS:,} spellings, of {MAX_TEXT:,} letters.")


def _is_usable(after: Details, before: Details) -> bool:
    """No fix leaves a track without its title, or with more text than it may hold."""
    too_long = any(len(getattr(after, field) or "") > MAX_TEXT for field in TEXT_FIELDS)
    return not too_long and bool(after.title or not before.title)


def _apply(details: Details, fix: Fix) -> Details:
    match fix:
        case SplitArtist():
            return titles.split_artist(details, fix)
        case MixName():
            return titles.take_mix_name(details, fix)
        case Featuring():
            return titles.respell_featuring(details, fix)
        case Spellings():
            name = getattr(details, fix.field)
            return replace(details, **{fix.field: (fix.names or {}).get(name, name)})
    held = {field: value for field in fix.fields or _usual_fields(fix) if (value := getattr(details, field))}
    return replace(details, **{field: _fix_text(value, field, fix) for field, value in held.items()})


def _usual_fields(fix: _OneFieldFix) -> Sequence[str]:
    """DJs keep codes such as `8A - ENERGY 7` in comments and groupings, so those keep their case and spacing."""
    return _NAMES if isinstance(fix, LetterCase | Spaces) else TEXT_FIELDS


@lru_cache(4096)  # Neighbouring tracks share their artist, album and genre.
def _fix_text(value: str, field: str, fix: _OneFieldFix) -> str:
    match fix:
        case Replace():
            return text.replaced(value, fix)
        case LetterCase():
            return letter_case.recased(value, field, fix)
        case Spaces():
            return text.with_tidy_spaces(value)
        case WebAddresses():
            return text.without_web_addresses(value) or (value if field == "title" else "")
        case Garbled():
            return garbled.read_again(value, fix.code_page)
    assert_never(fix)
