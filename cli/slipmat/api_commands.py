"""What the commands that work through the API share: connecting, printing the result, and showing progress."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from slipmat.terminal import json_option, print_json, print_lines

if TYPE_CHECKING:
    from slipmat.client import Api

Output = tuple[Any, Iterable[str]]
"""What `--json` prints, and the lines for people."""


def api_command(group: click.Group, name: str) -> Callable[[Callable[..., Output]], click.Command]:
    """Gives the function the API, and prints what it returns."""

    def define(function: Callable[..., Output]) -> click.Command:
        @wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            from slipmat.client import connect

            with connect() as api:
                result, lines = function(api, **arguments)
            if as_json:
                print_json(
                    {"items": result, "total": len(result), "next_cursor": None} if isinstance(result, list) else result
                )
            else:
                print_lines(lines)
            outcomes = result if isinstance(result, list) else [result]
            if any(map(_fell_short, outcomes)):
                raise SystemExit(1)

        return group.command(name)(json_option(run))

    return define


def _fell_short(outcome: Any) -> bool:
    return outcome.get("status") in ("failed", "refused") or bool((outcome.get("result") or {}).get("left"))


def follow(api: "Api", operation_id: str, unit: str = "files") -> Any:
    """Shows its progress on a terminal, and returns it as it ended."""
    from tqdm import tqdm

    with tqdm(unit=f" {unit}", leave=False, disable=None) as bar:
        for operation in api.progress(operation_id):
            bar.total = operation["total"]
            bar.update(operation["done"] - bar.n)
    return operation
