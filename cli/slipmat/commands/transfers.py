"""What `readiness`, `export` and `import` share: naming crates and players, and following the work."""

import os
from typing import TYPE_CHECKING, Any, get_args

import click

from slipmat_shared.contracts.club import PlayerName
from slipmat_shared.errors import Refusal, invalid

if TYPE_CHECKING:
    from slipmat.client import Api

player_option = click.option(
    "--player",
    "players",
    multiple=True,
    default=["any"],
    show_default=True,
    type=click.Choice(get_args(PlayerName), case_sensitive=False),
    help="A player at the venue; repeat it for several. With `any`, tracks must play on all.",
)
crate_option = click.option(
    "--crate", "crates", multiple=True, metavar="NAME", help="A crate, saved search or folder, as NAME or FOLDER/NAME."
)
search_option = click.option("--search", metavar="QUERY", help="Tracks that match, as in 'genre=house&bpm_min=120'.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the full report as JSON.")


def selection(api: "Api", crates: tuple[str, ...], search: str | None) -> dict[str, Any]:
    if crates and search is not None:
        raise click.UsageError("Give --crate or --search, not both.")
    known = {crate["id"]: crate for crate in api.items("/api/crates")} if crates else {}
    return {"crate_ids": [_crate_id(known, name) for name in crates] or None, "search": search}


def split_map(mapping: str, example: str) -> tuple[str, str]:
    old, _, new = mapping.partition("=")
    if not old or not new:
        raise click.BadParameter(f"Write it as OLD=NEW, such as '{example}'.", param_hint="--map")
    return old, new


def text_of(path: str | os.PathLike[str]) -> str:
    """Names that are not UTF-8 cannot travel as JSON."""
    return os.fsencode(path).decode(errors="replace")


def report_of(api: "Api", route: str, accepted: Any) -> Any:
    """Show an operation's progress on a terminal, and fetch its report. Raises its failure."""
    from tqdm import tqdm

    with tqdm(unit=" tracks", disable=None, leave=False, delay=1) as bar:
        for operation in api.progress(accepted["operation"]):
            bar.total = operation["total"]
            bar.update(operation["done"] - bar.n)
    if operation["status"] == "failed":
        raise Refusal(422, operation["reason"], operation["detail"])
    return api.get(f"{route}/{operation['id']}")


def _crate_id(crates: dict[str, Any], name: str) -> str:
    def path(crate: Any) -> str:
        return (f"{path(crates[crate['parent_id']])}/" if crate["parent_id"] else "") + str(crate["name"])

    found = [id for id, crate in crates.items() if name in (id, path(crate))]
    found = found or [
        id for id, crate in crates.items() if f"/{path(crate)}".casefold().endswith(f"/{name}".casefold())
    ]
    if not found:
        raise Refusal(404, "not_found", f"There is no crate named {name!r}.")
    if len(found) > 1:
        choices = ", ".join(f"{path(crates[id])!r} ({id})" for id in found)
        raise invalid("ambiguous_crate", f"Several crates are named {name!r}. Give one's path or id: {choices}.")
    return found[0]
