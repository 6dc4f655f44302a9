"""What `readiness`, `export` and `import` share: naming crates and players, and following the work."""

import os
from typing import TYPE_CHECKING, Any, get_args

import click

from slipmat import selecting
from slipmat.api_commands import follow
from slipmat_shared.contracts.club import PlayerName
from slipmat_shared.errors import Refusal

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
json_option = click.option("--json", "as_json", is_flag=True, help="Print the full report as JSON.")


def selection(api: "Api", crates: tuple[str, ...], search: str | None) -> dict[str, Any]:
    if crates and search is not None:
        raise click.UsageError("Give --crate or --search, not both.")
    return {"crate_ids": [selecting.find_crate(api, name) for name in crates] or None, "search": search}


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
    operation = follow(api, accepted["operation"], "tracks")
    if operation["status"] == "failed":
        raise Refusal(422, operation["reason"], operation["detail"])
    return api.get(f"{route}/{operation['id']}")
