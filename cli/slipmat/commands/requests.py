"""`slipmat requests`: a list of wanted songs becomes a crate."""

import base64
from collections.abc import Iterator
from typing import Any, BinaryIO

import click

from slipmat.terminal import json_option, print_json, print_lines
from slipmat_shared.wording import artist_and_title


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--crate", "name", metavar="NAME", help="Make a crate of the songs that are found.")
@click.option("--clean", is_flag=True, help="Prefer clean versions.")
@json_option
def requests(file: BinaryIO, name: str | None, clean: bool, as_json: bool) -> None:
    """Find the songs of a request list, and say which are missing.

    FILE has lines of "artist - title", or is a streaming service's CSV. - reads standard input.
    """
    from slipmat.client import connect
    from slipmat_formats.request_lists import MAX_BYTES

    body = {"file": base64.b64encode(file.read(MAX_BYTES + 1)).decode(), "prefer_clean": clean, "name": name}
    with connect() as api:
        matched = api.post("/api/request-list", body)
    if as_json:
        print_json(matched)
    else:
        print_lines(_report(matched, name))


def _report(matched: dict[str, Any], name: str | None) -> Iterator[str]:
    found = [item for item in matched["items"] if item["track_id"]]
    for item in found:
        yield f"{item['status']:<7} {_name(item['choices'][0])}"
        if item["note"]:
            yield f"        Asked for: {_name(item)}. {item['note']}"
    yield from (f"missing {song}" for song in matched["missing"])
    yield f"Found {len(found):,} of {len(matched['items']):,}."
    yield f"Made the crate {name} ({matched['crate_id']})." if name else "Add --crate NAME to make a crate of them."


def _name(song: dict[str, Any]) -> str:
    return artist_and_title(song["artist"], song["title"])
