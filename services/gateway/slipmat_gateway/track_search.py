"""The filters of `GET /api/tracks`. A saved search, and "all that match", are the same query string."""

from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import parse_qsl

import msgspec
from litestar.params import FromQuery, QueryParameter

from slipmat_gateway.paging import Paging
from slipmat_gateway.projections.tracks import SORTABLE, TRACKS
from slipmat_gateway.read_models.store import AnyOf, Between, Condition, In, Is, NotIn, Order, Words
from slipmat_gateway.responses import AnyRequest
from slipmat_gateway.search_words import label_word, sort_text, typed_words, value_word
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.jobs import DescribeCapacity
from slipmat_shared.contracts.tracks import Kind, ReviewStatus
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.music.grid import MAX_BPM
from slipmat_shared.music.keys import Key

MAX_QUERY_LETTERS = 500
MAX_QUERY_WORDS = 32
SUNG_SHARE = 0.1

_SORT_ALIASES = {"camelot": "key", "duration_seconds": "duration", "added_at": "added", "loudness_lufs": "loudness"}


@dataclass(frozen=True)
class TrackSearch:
    """Handlers ask for it by the name `search`."""

    q: Annotated[str, QueryParameter(description="Words that start words of the title, artist or album.")] = ""
    bpm_min: FromQuery[float | None] = None
    bpm_max: FromQuery[float | None] = None
    half_double: Annotated[bool, QueryParameter(description="Also match half and double the BPM range.")] = False
    key: Annotated[str | None, QueryParameter(description="A name, Camelot code or Open Key code.")] = None
    compatible: Annotated[bool, QueryParameter(description="Also match the keys that mix with `key`.")] = False
    kind: FromQuery[Kind | None] = None
    review: FromQuery[ReviewStatus | None] = None
    genre: FromQuery[str | None] = None
    artist: FromQuery[str | None] = None
    album_id: FromQuery[str | None] = None
    library_id: FromQuery[str | None] = None
    label: FromQuery[str | None] = None
    energy_min: FromQuery[float | None] = None
    energy_max: FromQuery[float | None] = None
    vocals: FromQuery[bool | None] = None
    available: FromQuery[bool | None] = None
    outdated: Annotated[bool | None, QueryParameter(description="Not analysed by today's pipeline.")] = None
    sort: Annotated[str, QueryParameter(description=f"One of {', '.join(SORTABLE)}; `-` first to reverse.")] = "title"

    @classmethod
    def parse(cls, query_string: str) -> Self:
        """Strict, since a filter that was passed over would select the whole library, perhaps to delete it."""
        pairs = parse_qsl(query_string.removeprefix("?"), keep_blank_values=True)
        fields = dict(pairs)
        for name, value in pairs:
            if name not in cls.__dataclass_fields__:
                raise _unknown_filter(name)
            if not value.strip():
                raise invalid("bad_search", f"The filter {name!r} has no value.")
            if value != fields[name]:
                raise invalid("bad_search", f"The filter {name!r} has two values.")
        try:
            return msgspec.convert(fields, cls, strict=False)
        except msgspec.ValidationError as error:
            raise invalid("bad_search", str(error)) from error

    @property
    def order(self) -> Order:
        name = self.sort.removeprefix("-")
        if (column := _SORT_ALIASES.get(name, name)) not in SORTABLE:
            raise invalid("bad_sort", f"Sort by one of {', '.join(SORTABLE)}.")
        return Order(column, descending=self.sort.startswith("-"))

    async def conditions(self, workspace: Workspace) -> list[Condition]:
        """Without the workspace's scope, which the caller adds."""
        exact = {
            "kind": self.kind and self.kind.value,
            "review": self.review and self.review.value,
            "album_id": self.album_id or None,
            "library_id": self.library_id or None,
            "available": None if self.available is None else int(self.available),
        }
        where: list[Condition] = [Is(column, value) for column, value in exact.items() if value is not None]
        for column, name in (("genre", self.genre), ("artist", self.artist)):
            if name and sort_text(name):
                where.append(await _named(workspace, column, name))
        if words := self._words():
            where.append(Words(words))
        if self.bpm_min is not None or self.bpm_max is not None:
            low, high = max(self.bpm_min or 0, 0), MAX_BPM if self.bpm_max is None else self.bpm_max
            factors = (0.5, 1, 2) if self.half_double else (1,)
            where.append(AnyOf([Between("bpm", low * factor, high * factor) for factor in factors]))
        if self.key:
            keys = read_key(self.key).compatible if self.compatible else (read_key(self.key),)
            where.append(In("key", [key.camelot.zfill(3) for key in keys]))
        if self.energy_min is not None or self.energy_max is not None:
            where.append(
                Between("energy", max(self.energy_min or 0, 0), 10 if self.energy_max is None else self.energy_max)
            )
        if self.vocals is not None:
            where.append(Between("vocals", SUNG_SHARE, 1) if self.vocals else Between("vocals", 0, SUNG_SHARE - 1e-9))
        if self.outdated is not None:
            capacity = await workspace.send(DescribeCapacity())
            current = [f"{capacity.native_pipeline} {capacity.musical_pipeline}"]
            where.append(NotIn("pipelines", current) if self.outdated else In("pipelines", current))
        return where

    def _words(self) -> list[str]:
        if len(self.q) > MAX_QUERY_LETTERS or len(words := typed_words(self.q)) > MAX_QUERY_WORDS:
            raise invalid(
                "search_too_long", f"Search for at most {MAX_QUERY_WORDS} words or {MAX_QUERY_LETTERS} letters."
            )
        return [*words, label_word(self.label)] if self.label else words


def refuse_unknown_filters(request: AnyRequest) -> None:
    """A route that filters tracks must not pass over a misspelt filter, and answer as if all tracks matched it."""
    takes = request.route_handler.parsed_fn_signature.parameters
    if "search" in takes:
        known = {*TrackSearch.__dataclass_fields__, *Paging.__dataclass_fields__, *takes}
        for name in request.query_params:
            if name not in known:
                raise _unknown_filter(name)


def _unknown_filter(name: str) -> Refusal:
    return invalid("bad_search", f"There is no filter named {name!r}. To search for words, write q=WORDS.")


async def _named(workspace: Workspace, column: str, name: str) -> Condition:
    """The whole field, or one of its several values. The plain test is quicker, so it is used where it is enough."""
    whole, one_of_several = Is(column, sort_text(name)), Words([value_word(column, name)])
    shared = await workspace.models.count(TRACKS, [await workspace.visible(), one_of_several])
    return AnyOf([whole, one_of_several]) if shared else whole


def read_key(text: str) -> Key:
    if (key := Key.parse(text)) is None:
        raise invalid("bad_key", "That is not a key. Write it like `A minor`, `F#m`, `8A` or `1m`.")
    return key
