"""Fixes that move text between a title and other fields: its artist, its guests and its mix name."""

import re

from msgspec.structs import replace

from slipmat_shared.contracts.tidying import Featuring, MixName, SplitArtist
from slipmat_shared.contracts.tracks import Details
from slipmat_shared.tidying.text import single_spaced

_DASH = re.compile(r" [-–—] ")
_NOBODY = ("", "unknown", "unknown artist", "<unknown>", "various", "various artists", "va", "no artist", "artist")
_TRACK_NUMBER = re.compile(r"^(0\d[.)]? |\d{1,3}[.)] |\d{1,2} - )")

_VERSIONS = (
    "mix|remix|rmx|edit|re-edit|version|dub|rework|bootleg|flip|refix|vip|mashup|"
    "instrumental|acapella|a cappella|extended|original|clean|dirty|intro"
)
_VERSION = re.compile(rf".*\b({_VERSIONS})( \d{{1,4}})?", re.IGNORECASE)
_BRACKETED = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_LAST_DASHED = re.compile(r" [-–—] ((?:(?! [-–—] )[^()\[\]])+)$")
_REMIX = re.compile(r"(.+?) (remix|rmx|rework|bootleg|flip|refix)", re.IGNORECASE)
_KIND_OF_REMIX = re.compile(
    r"(^|['’]s .*| )(extended|radio|club|dub|vocal|instrumental|official|original|vip|the|\d{4})$|['’]s .*",
    re.IGNORECASE,
)

_FEATURING = re.compile(r"(?<=[\s(\[])(?:(?:feat|ft)\. ?|(?:featuring|feat|ft) )(?=[^\s)\]])", re.IGNORECASE)
_GUESTS_END = re.compile(r" ?[(\[]|[)\]]| [-–—] |$")
_HEIGHT = re.compile(r"\d ?$")


def split_artist(details: Details, fix: SplitArtist) -> Details:
    parts = _DASH.split(_TRACK_NUMBER.sub("", details.title or ""), maxsplit=1)
    if len(parts) < 2 or not all(map(str.strip, parts)):
        return details
    artist, title = map(str.strip, parts)
    held = (details.artist or "").casefold()
    if held == artist.casefold():
        return replace(details, title=title)
    names_only_a_version = _VERSION.fullmatch(title) and not _DASH.search(title)
    if (fix.always or held in _NOBODY) and not names_only_a_version:
        return replace(details, artist=artist, title=title)
    return details


def take_mix_name(details: Details, fix: MixName) -> Details:
    title = details.title or ""
    candidates = [*_BRACKETED.finditer(title), *_LAST_DASHED.finditer(title)]
    versions = [found for found in candidates if found.start() and _VERSION.fullmatch(_inside(found))]
    if not versions:
        return details
    # In "Title (Moss Remix) (Clean)", the remix is the mix, and the rest tells two files of it apart.
    found = next((found for found in versions if _REMIX.fullmatch(_inside(found))), versions[0])
    mix_name = details.mix_name or _inside(found)
    if fix.remove_from_title and mix_name.casefold() == _inside(found).casefold():
        title = single_spaced(f"{title[: found.start()]} {title[found.end() :]}")
    return replace(details, title=title, mix_name=mix_name, remixer=details.remixer or _remixer(mix_name))


def respell_featuring(details: Details, fix: Featuring) -> Details:
    artist, title = (_respelt(text or "", fix.spelling) for text in (details.artist, details.title))
    if fix.move_to == "artist" and artist:
        rest, guests = _without_guests(title)
        if guests and rest:
            title = rest
            if not _names(artist, guests):
                artist += f", {guests}" if _featuring_in(artist) else f" {fix.spelling} {guests}"
    elif fix.move_to == "title" and title:
        rest, guests = _without_guests(artist)
        if guests and rest:
            artist = rest
            if not _names(title, guests):
                at = found.start() if (found := _BRACKETED.search(title, 1)) else len(title)
                title = single_spaced(f"{title[:at]} ({fix.spelling} {guests}) {title[at:]}")
    return replace(details, artist=artist or details.artist, title=title or details.title)


def _inside(found: re.Match[str]) -> str:
    return found[found.lastindex or 0].strip()


def _remixer(mix_name: str) -> str | None:
    """Only a remix names its maker for sure. A "Sunrise Mix" does not."""
    found = _REMIX.fullmatch(mix_name)
    return (_KIND_OF_REMIX.sub("", found[1]) or None) if found else None


def _is_height(found: re.Match[str]) -> bool:
    """As in "50 Ft Queenie"."""
    return found[0].lower() == "ft " and bool(_HEIGHT.search(found.string[: found.start()]))


def _featuring_in(text: str) -> re.Match[str] | None:
    return next((found for found in _FEATURING.finditer(text) if not _is_height(found)), None)


def _respelt(text: str, spelling: str) -> str:
    return _FEATURING.sub(lambda found: found[0] if _is_height(found) else f"{spelling} ", text)


def _without_guests(text: str) -> tuple[str, str]:
    """The rest of the text, and the guests. A remix's own guests, as in "(Moss feat. Ivy Remix)", stay in it."""
    found = _featuring_in(text)
    end = found and _GUESTS_END.search(text, found.end())
    if not (found and end):
        return text, ""
    before, guests, after = text[: found.start()], text[found.end() : end.start()].strip(), text[end.start() :]
    if before.endswith(("(", "[")) and after.startswith((")", "]")):
        before, after = before[:-1], after[1:]
    if after.startswith((")", "]")) or before.endswith(("(", "[")) or _VERSION.fullmatch(guests):
        return text, ""
    return single_spaced(f"{before} {after}"), guests


def _names(text: str, guests: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(guests)}(?!\w)", text, re.IGNORECASE))
