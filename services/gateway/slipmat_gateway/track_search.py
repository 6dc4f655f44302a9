"""The filters of `GET /api/tracks`. A saved search, and "all that match", are the same query string."""

from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import parse_qsl

import msgspec
from litestar.params import FromQuery, QueryParameter

from slipmat_gateway.paging import Paging
from slipmat_gateway.projections.tracks import SORTABLE, TRACKS
from slipmat_gateway.read_models.store import Condition, Is, Order
from slipmat_gateway.responses import AnyRequest
from slipmat_gateway.search import fields, grammar, ranges
from slipmat_gateway.search.conditions import Reading, all_of
from slipmat_gateway.search.ranges import Range
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.tracks import MAX_TEXT, Kind, ReviewStatus
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.music.grid import MAX_BPM
from slipmat_shared.music.keys import Key

_SORT_ALIASES = {"camelot": "key", "duration_seconds": "duration", "added_at": "added", "loudness_lufs": "loudness"}


@dataclass(frozen=True)
class TrackSearch:
    """Handlers ask for it by the name `search`."""

    q: Annotated[str, QueryParameter(description="A query, such as `moss bpm:124..128 -dirty`.")] = ""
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
    offered: Annotated[bool | None, QueryParameter(description="A newer grid is on offer.")] = None
    outdated: Annotated[bool | None, QueryParameter(description="Not analysed by today's pipeline.")] = None
    sort: Annotated[str, QueryParameter(description=f"One of {', '.join(SORTABLE)}; `-` first to reverse.")] = "title"

    @classmethod
    def parse(cls, query_string: str) -> Self:
        """Strict, since a filter that was passed over would select the whole library, perhaps to delete it."""
        pairs = parse_qsl(query_string.removeprefix("?"), keep_blank_values=True)
        given = dict(pairs)
        for name, value in pairs:
            if name not in cls.__dataclass_fields__:
                raise _unknown_filter(name)
            if not value.strip():
                raise invalid("bad_search", f"The filter {name!r} has no value.")
            if value != given[name]:
                raise invalid("bad_search", f"The filter {name!r} has two values.")
        try:
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise invalid("bad_search", str(error)) from error

    @property
    def order(self) -> Order:
        name = self.sort.removeprefix("-")
        if (column := _SORT_ALIASES.get(name, name)) not in SORTABLE:
            raise invalid("bad_sort", f"Sort by one of {', '.join(SORTABLE)}.")
        return Order(column, descending=self.sort.startswith("-"))

    async def conditions(self, workspace: Workspace, reading: Reading | None = None) -> list[Condition]:
        """Without the workspace's scope, which the caller adds."""
        reading = reading or new_reading(workspace)
        exact = {
            "kind": self.kind and self.kind.value,
            "review": self.review and self.review.value,
            "album_id": self.album_id or None,
            "library_id": self.library_id or None,
            "available": None if self.available is None else int(self.available),
            "offered": None if self.offered is None else int(self.offered),
        }
        where: list[Condition] = [Is(column, value) for column, value in exact.items() if value is not None]
        where.append(await reading.condition(grammar.parse(self.q)))
        for field, name in ((fields.GENRE, self.genre), (fields.ARTIST, self.artist), (fields.TAG, self.label)):
            if name and name.strip():
                where.append(field.whole(name[:MAX_TEXT]))
        if self.bpm_min is not None or self.bpm_max is not None:
            tempos = Range(_shown_tempo(self.bpm_min).low, _shown_tempo(self.bpm_max).high)
            where.append(fields.BPM.near(tempos, half_double=self.half_double))
        if self.key:
            where.append(fields.KEY.among([read_key(self.key)], compatible=self.compatible))
        if self.energy_min is not None or self.energy_max is not None:
            where.append(
                fields.ENERGY.within(Range(self.energy_min or 0, 10 if self.energy_max is None else self.energy_max))
            )
        if self.vocals is not None:
            where.append(fields.VOCALS.choices["yes" if self.vocals else "no"])
        if self.outdated is not None:
            where.append(await reading.outdated(self.outdated))
        return list(all_of(where).parts)


def new_reading(workspace: Workspace) -> Reading:
    async def run_saved(query_string: str, reading: Reading) -> list[str]:
        where = [workspace.own, *await TrackSearch.parse(query_string).conditions(workspace, reading)]
        return [id for (id,) in await workspace.models.select(TRACKS, ["id"], where)]

    return Reading(workspace, run_saved)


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


def _shown_tempo(bpm: float | None) -> Range:
    """The tempos that are shown as this one."""
    if bpm is None:
        return Range()
    return ranges.tenths(str(round(bpm, 3))) if 0 <= bpm <= MAX_BPM else Range(bpm, bpm)


def read_key(text: str) -> Key:
    if (key := Key.parse(text)) is None:
        raise invalid("bad_key", "That is not a key. Write it like `A minor`, `F#m`, `8A` or `1m`.")
    return key
