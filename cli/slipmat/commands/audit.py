"""`slipmat audit`: where imports disagree with analysis."""

from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import click

from slipmat.api_commands import Output, api_command
from slipmat_shared.wording import artist_and_title

if TYPE_CHECKING:
    from slipmat.client import Api

_query = click.option("--search", "query", help="Only the tracks that match, such as 'audit:phase crate:friday'.")


@click.group()
def audit() -> None:
    """Check imported tempos, grids and keys against Slipmat's own analysis."""


@api_command(audit, "list")
@_query
def list_disagreements(api: "Api", query: str | None) -> Output:
    """List the disagreements, with tracks in crates first."""
    items = list(api.items("/api/audit", q=query))
    return items, [line for item in items for line in _lines(item)] or ["There are no disagreements."]


@api_command(audit, "keep")
@click.argument("side", type=click.Choice(("ours", "theirs")))
@click.argument("track_ids", nargs=-1)
@_query
@click.option("--all", "every", is_flag=True, help="Every track that has a disagreement.")
@click.option("--part", type=click.Choice(("grid", "key", "both")), default="both", show_default=True)
def keep(api: "Api", side: str, track_ids: tuple[str, ...], query: str | None, every: bool, part: str) -> Output:
    """Keep ours, which is the analysis, or theirs, which is the import."""
    if [bool(track_ids), bool(query and query.strip()), every].count(True) != 1:
        raise click.UsageError("Give track ids, --search or --all.")
    selection = {"track_ids": track_ids} if track_ids else {"search": urlencode({"q": query or "audit:yes"})}
    ended = api.finish(api.post("/api/audit", {"keep": side, "part": part, **selection}))
    return ended, [f"Tracks settled: {ended['result']['changed']:,}." if ended["result"] else ended["detail"]]


def _lines(item: dict[str, Any]) -> list[str]:
    track = item["track"]
    name = artist_and_title(track["artist"], track["title"]) or track["path"]
    crates = f"  (in {', '.join(item['crates'])})" if item["crates"] else ""
    return [f"{track['id']}  {name}{crates}", *(f"    {each['what']}" for each in item["differences"])]
