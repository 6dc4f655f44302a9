"""`slipmat cues`: a track's hot cues, memory cues and loops."""

import math
from collections.abc import Callable
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from slipmat.commands.library import Output, api_command
from slipmat.commands.track import track_url
from slipmat_shared.errors import not_found

if TYPE_CHECKING:
    from slipmat.client import Api

PADS = list(ascii_uppercase[:16])


@click.group()
def cues() -> None:
    """List and change a track's cues. TRACK is its id; CUE is a pad's letter or a cue's id. Times are seconds."""


def _cue_options(command: Callable[..., Output]) -> Callable[..., Output]:
    options = (
        click.option("--end", "end_seconds", type=float, help="Makes it a loop that ends here."),
        click.option("--pad", type=click.Choice(PADS, case_sensitive=False), metavar="A-P", help="Makes it a hot cue."),
        click.option("--name"),
        click.option("--colour", metavar="#RRGGBB"),
    )
    for option in reversed(options):
        command = option(command)
    return command


@api_command(cues, "list")
@click.argument("track")
def list_cues(api: "Api", track: str) -> Output:
    """List the cues in order of time."""
    return _listed(api.get(track_url(track)))


@api_command(cues, "add")
@click.argument("track")
@click.argument("seconds", type=float)
@_cue_options
@click.option("--replace", is_flag=True, default=None, help="Remove the cue that is on that pad.")
def add(api: "Api", track: str, **fields: Any) -> Output:
    """Add a cue. Without --pad it is a memory cue."""
    return _listed(api.post(f"{track_url(track)}/cues", _body(fields)))


@api_command(cues, "change")
@click.argument("track")
@click.argument("cue")
@click.option("--to", "seconds", type=float, help="Move it here. A loop keeps its length.")
@_cue_options
@click.option("--clear", multiple=True, type=click.Choice(["end", "pad", "colour"]), help="Take this away from it.")
def change(api: "Api", track: str, cue: str, clear: tuple[str, ...], **fields: Any) -> Output:
    """Move, resize, rename or recolour a cue."""
    cleared = dict.fromkeys("end_seconds" if name == "end" else name for name in clear)
    return _listed(api.call("PATCH", _url(api, track, cue), json=_body(fields) | cleared))


@api_command(cues, "remove")
@click.argument("track")
@click.argument("cue")
def remove(api: "Api", track: str, cue: str) -> Output:
    """Remove a cue."""
    return _listed(api.call("DELETE", _url(api, track, cue)))


def _body(fields: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in fields.items() if value is not None}
    if not all(math.isfinite(value) for value in given.values() if isinstance(value, float)):
        raise click.UsageError("A time is a number of seconds.")
    return given | ({"pad": PADS.index(given["pad"].upper())} if "pad" in given else {})


def _url(api: "Api", track: str, wanted: str) -> str:
    for cue in api.get(track_url(track))["cues"]:
        if wanted == cue["id"] or wanted.upper() == _pad(cue):
            return f"{track_url(track)}/cues/{quote(cue['id'], safe='')}"
    raise not_found("cue")


def _pad(cue: Any) -> str | None:
    return None if cue["pad"] is None else PADS[cue["pad"]]


def _listed(track: Any) -> Output:
    def line(cue: Any) -> str:
        span = f"{cue['seconds']:.3f}" + (f" to {cue['end_seconds']:.3f}" if cue["end_seconds"] else "")
        return f"{cue['id']:<10}  {_pad(cue) or ' '}  {span:<20}  {cue['colour'] or '':<7}  {cue['name']}".rstrip()

    return track["cues"], list(map(line, track["cues"])) or ["The track has no cues."]
