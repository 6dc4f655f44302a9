"""How a person names tracks and crates on the command line."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode

import click

from slipmat_shared.errors import Refusal, invalid

if TYPE_CHECKING:
    from slipmat.client import Api

Function = TypeVar("Function", bound=Callable[..., Any])

# Scripts may give the API's filters instead: `q=moss`, `genre=house&bpm_min=120`, or one such as `genre=deep house`.
_ONE_FILTER = r'(genre|artist|label|key|sort|\w+_(min|max|id))=(?!.* (-\S|OR ))[^"<>=:~]*'
_FILTERS = re.compile(rf"\??(q=.*|\w+=.*&\w+=.*|{_ONE_FILTER})?", re.DOTALL)


def search_option(purpose: str, name: str = "search") -> Callable[[Function], Function]:
    """The command is given a query string of `GET /api/tracks`, or None."""
    example = "QUERY is as in the search box, such as 'genre:house bpm>120'."
    return click.option("--search", name, metavar="QUERY", help=f"{purpose} {example}", callback=_as_query_string)


def _as_query_string(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    return text if text is None or _FILTERS.fullmatch(text) else urlencode({"q": text})


def crates_with_paths(api: "Api", *, deleted: bool = False) -> list[Any]:
    crates = {item["id"]: item for item in api.items("/api/removed/crates" if deleted else "/api/crates")}

    def path(item: Any) -> str:
        parent = crates.get(item.get("parent_id"))
        return f"{path(parent)}/{item['name']}" if parent else str(item["name"])

    return [item | {"path": path(item)} for item in crates.values()]


def find_crate(api: "Api", wanted: str, *, deleted: bool = False) -> str:
    """By its id or its whole path, or else by the end of its path in any letter case."""
    crates, ending = crates_with_paths(api, deleted=deleted), f"/{wanted}".casefold()
    found = (
        [item for item in crates if wanted in (item["id"], item["path"])]
        or [item for item in crates if f"/{item['path']}".casefold() == ending]
        or [item for item in crates if f"/{item['path']}".casefold().endswith(ending)]
    )
    if not found:
        raise Refusal(404, "not_found", f"There is no {'deleted ' * deleted}crate named {wanted!r}.")
    if len(found) > 1:
        choices = ", ".join(f"{item['path']!r} ({item['id']})" for item in found)
        raise invalid("ambiguous_crate", f"Several crates are named {wanted!r}. Give one's path or id: {choices}.")
    return str(found[0]["id"])
