"""Cleaning up details: fixes, the corrections that they lead to, and rules for new arrivals."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from slipmat_shared.contracts.messages import Command
from slipmat_shared.contracts.tracks import Details

TextField = Literal[
    "title",
    "artist",
    "album",
    "album_artist",
    "genre",
    "composer",
    "remixer",
    "mix_name",
    "record_label",
    "grouping",
    "comment",
]
TEXT_FIELDS: tuple[TextField, ...] = get_args(TextField)
CodePage = Literal[
    "utf-8",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "cp1257",
    "cp874",
    "koi8-r",
    "cp866",
    "shift-jis",
    "gbk",
    "big5",
    "euc-kr",
]


class _Fix(Struct, tag_field="kind", frozen=True, kw_only=True, forbid_unknown_fields=True): ...


class TextFix(_Fix, frozen=True, kw_only=True):
    """A fix that looks at each field by itself."""

    fields: tuple[TextField, ...] = ()
    """Empty for those in which that fault is usual."""


class Replace(TextFix, tag="replace", frozen=True, kw_only=True):
    find: str
    replacement: str = ""
    match_case: bool = False
    match: Literal["anywhere", "words", "field"] = "anywhere"
    wildcards: bool = False
    """A `*` stands for any text."""


class LetterCase(TextFix, tag="case", frozen=True, kw_only=True):
    style: Literal["title", "sentence", "upper", "lower"] = "title"
    always: bool = False
    """Otherwise only text that is all in capitals or all in small letters gets title or sentence case."""


class Spaces(TextFix, tag="spaces", frozen=True, kw_only=True):
    """Doubled spaces, and underscores in place of spaces."""


class WebAddresses(TextFix, tag="web_addresses", frozen=True, kw_only=True): ...


class Garbled(TextFix, tag="garbled", frozen=True, kw_only=True):
    """Text that was read as Western European is read again in another code page."""

    code_page: CodePage = "utf-8"


class SplitArtist(_Fix, tag="split_artist", frozen=True, kw_only=True):
    """A title like `Artist - Title`."""

    always: bool = False
    """Otherwise only if the track has no artist, or has that very one."""


class MixName(_Fix, tag="mix_name", frozen=True, kw_only=True):
    """Fills the mix name and the remixer from a title like `Title (Moss Remix)`."""

    remove_from_title: bool = False


class Featuring(_Fix, tag="featuring", frozen=True, kw_only=True):
    spelling: Literal["feat.", "ft.", "featuring", "Feat.", "Ft."] = "feat."
    move_to: Literal["artist", "title"] | None = None


class Spellings(_Fix, tag="spellings", frozen=True, kw_only=True):
    """Gives near-identical names one spelling."""

    field: Literal["genre", "artist", "album_artist", "remixer", "record_label"] = "genre"
    names: dict[str, str] | None = None
    """The spelling that each name is to get. If it is left out, a preview works that out from the library."""
    typos: bool = False
    """The preview also takes a rare name for a common one from which it differs by one letter."""


Fix = Replace | LetterCase | Spaces | WebAddresses | Garbled | SplitArtist | MixName | Featuring | Spellings


class Correction(Struct, frozen=True, kw_only=True):
    """One row of a before-and-after table. Both sides hold only the fields that change."""

    track_id: str
    before: Details
    after: Details


class ApplyCorrections(Command[str], tag="catalog.apply_corrections", frozen=True):
    """Answers with an operation's id. A track that no longer holds its `before` is `left`."""

    corrections: list[Correction]


class Rule(Struct, frozen=True, kw_only=True):
    """A fix that every new arrival gets."""

    id: str
    fix: Fix


class AddRules(Command[list[Rule]], tag="catalog.add_rules", frozen=True):
    """They run after the rules that there are. Answers with all of them."""

    fixes: list[Fix]


class RemoveRule(Command[list[Rule]], tag="catalog.remove_rule", frozen=True):
    rule_id: str


class AcceptArt(Command[str], tag="library.accept_art", frozen=True):
    """Make cover art of a picture in `INCOMING`, and answer with its id. The sender removes the picture."""

    atomic = False

    incoming_id: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]


class ChooseArt(Command[str], tag="catalog.choose_art", frozen=True):
    """Answers with an operation's id. Its result counts the tracks that `changed`."""

    track_ids: list[str]
    art_id: str | None
    """None goes back to the art of each track's file or folder."""
