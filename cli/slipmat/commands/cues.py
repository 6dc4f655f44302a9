"""`slipmat cues`: a track's hot cues, memory cues and loops."""

import json
import math
from collections.abc import Callable
from string import ascii_uppercase
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote

import click

from slipmat.api_commands import Output, api_command, follow
from slipmat.commands.track import track_url
from slipmat.selecting import find_crate, search_option
from slipmat_shared.errors import not_found

if TYPE_CHECKING:
    from slipmat.client import Api

PADS = list(ascii_uppercase[:16])


@click.group()
def cues() -> None:
    """List and change cues. TRACK is a track's id; CUE is a pad's letter or a cue's id. Times are seconds."""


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


@api_command(cues, "suggested")
@click.argument("tracks", nargs=-1)
@search_option("Every track that matches, or all for an empty query.")
@click.option("--crate", help="Every track of a crate.")
@click.option("--template", type=click.File("rb"), help="A template as JSON.  [default: the saved one]")
def suggested(
    api: "Api", tracks: tuple[str, ...], search: str | None, crate: str | None, template: IO[bytes] | None
) -> Output:
    """Set cues in many tracks from a template, as one action. Your own and imported cues stay."""
    if [bool(tracks), search is not None, crate is not None].count(True) != 1:
        raise click.UsageError("Give track ids, --search or --crate.")
    selection = {"track_ids": tracks or None, "search": search, "crate_id": crate and find_crate(api, crate)}
    ended = follow(api, api.post("/api/cues/suggested", selection | {"template": _read(template)})["operation"])
    if not (result := ended["result"]):
        return ended, [f"{ended['detail']} ({ended['reason']})"]
    return ended, [
        f"Tracks changed: {result['changed']:,}",
        f"Cues set: {result['cues']:,}",
        f"Left out, since one of your cues is there: {result['kept']:,}",
        f"Tracks without an analysed beat: {result['not_ready']:,}",
    ]


@api_command(cues, "template")
@click.option("--save", type=click.File("rb"), help="Save this template, which is JSON as --json prints it.")
@click.option("--new-tracks/--no-new-tracks", default=None, help="Apply it to each track as it is first analysed.")
def show_template(api: "Api", save: IO[bytes] | None, new_tracks: bool | None) -> Output:
    """Show or change the saved template."""
    if save or new_tracks is not None:
        api.call("PATCH", "/api/cues/settings", json={"template": _read(save), "new_tracks": new_tracks})
    settings = api.get("/api/cues/settings")

    def line(cue: Any) -> str:
        place = cue["at"] + (f" {cue['bars']:+} bars" if cue["bars"] else "")
        loop = f", a loop of {cue['loop_bars']} bars" if cue["loop_bars"] else ""
        return f"{_pad(cue) or ' '}  {cue['colour'] or '':<7}  {cue['name']:<16}  {place}{loop}"

    return settings, [
        *map(line, settings["template"]["cues"]),
        f"Mirrored as memory cues: {'yes' if settings['template']['memory_cues'] else 'no'}",
        f"Applied to new tracks: {'yes' if settings['new_tracks'] else 'no'}",
    ]


def _read(file: IO[bytes] | None) -> Any:
    """A template, alone or within the settings that `template --json` prints."""
    if file is None:
        return None
    try:
        found = json.load(file)
    except (ValueError, RecursionError) as error:
        raise click.ClickException(f"The template is not JSON: {error}") from None
    return found.get("template", found) if isinstance(found, dict) else found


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
