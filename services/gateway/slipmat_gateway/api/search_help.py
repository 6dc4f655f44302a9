"""Help with writing a query."""

from typing import Annotated

from litestar import get
from litestar.di import NamedDependency
from litestar.params import QueryParameter
from msgspec import Struct

from slipmat_gateway.paging import Page
from slipmat_gateway.search import completion, grammar, spelling
from slipmat_gateway.search.completion import Completion
from slipmat_gateway.track_search import new_reading
from slipmat_gateway.workspace import Workspace


class Advice(Struct):
    did_you_mean: str | None
    """If the query finds nothing, the nearest one that finds something."""
    notes: list[str]
    """A sentence for each term that may not do what was meant."""


@get("/api/search/completions")
async def search_completions(
    workspace: NamedDependency[Workspace],
    q: Annotated[str, QueryParameter(max_length=grammar.MAX_LETTERS, description="The query, up to the cursor.")] = "",
) -> Page[Completion]:
    """The fields or values that could end the query. With no query, every field."""
    items = await completion.complete(workspace, q)
    return Page(items, len(items))


@get("/api/search/advice")
async def search_advice(
    workspace: NamedDependency[Workspace], q: Annotated[str, QueryParameter(description="A query.")] = ""
) -> Advice:
    """Why a query may find nothing, and what to try instead."""
    reading = new_reading(workspace)
    await reading.condition(grammar.parse(q))
    return Advice(await spelling.nearest(workspace, q), list(dict.fromkeys(reading.notes)))


ROUTES = (search_completions, search_advice)
