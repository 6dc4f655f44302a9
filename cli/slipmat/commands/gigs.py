"""`slipmat gigs`: what was played, where and when."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from slipmat.api_commands import Output, api_command
from slipmat.commands import transfers
from slipmat.terminal import json_option, print_json
from slipmat_shared.errors import invalid, not_found

if TYPE_CHECKING:
    from slipmat.client import Api

_date = click.option("--date", "day", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="As in 2027-01-31.")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def gigs(context: click.Context, as_json: bool) -> None:
    """List gigs, record one, or print a tracklist. GIG is a gig's id, name or date, or `last`."""
    if context.invoked_subcommand is None:
        context.invoke(list_gigs, as_json=as_json)


@api_command(gigs, "list")
@click.option("--track", "track_id", metavar="ID", help="Only those at which this track was played.")
def list_gigs(api: "Api", track_id: str | None) -> Output:
    """List gigs, the latest first."""
    found = list(api.items("/api/gigs", track_id=track_id))
    return found, map(_line, found) if found else ["No gigs yet. Import a history, or use `slipmat gigs add CRATE`."]


@api_command(gigs, "add")
@click.argument("crate")
@_date
@click.option("--venue", default="")
@click.option("--name", help="By default the crate's.")
def add(api: "Api", crate: str, day: datetime | None, venue: str, name: str | None) -> Output:
    """Mark a crate as played, by default today."""
    (crate_id,) = transfers.selection(api, (crate,), None)["crate_ids"]
    played_on = (day or datetime.now()).date().isoformat()
    gig = api.post("/api/gigs", {"crate_id": crate_id, "name": name, "venue": venue, "played_on": played_on})
    return gig, [_line(gig)]


@api_command(gigs, "show")
@click.argument("gig")
def show(api: "Api", gig: str) -> Output:
    """Show a gig's plays, with those that are left out."""
    return _with_plays(api.get(_url(api, gig)))


@api_command(gigs, "change")
@click.argument("gig")
@_date
@click.option("--venue")
@click.option("--name")
@click.option("--leave-out", multiple=True, type=int, metavar="N", help="A play that should not count, as in `show`.")
@click.option("--put-back", multiple=True, type=int, metavar="N")
def change(
    api: "Api",
    gig: str,
    day: datetime | None,
    venue: str | None,
    name: str | None,
    leave_out: tuple[int, ...],
    put_back: tuple[int, ...],
) -> Output:
    """Give a gig its date, venue or name, or leave out the sound check."""
    url = _url(api, gig)
    ids = {number: play["id"] for number, play in enumerate(api.get(url)["plays"], 1)}
    if not ids.keys() >= {*leave_out, *put_back}:
        raise invalid("no_such_play", f"The gig's plays are numbered 1 to {len(ids)}.")
    plays = {"leave_out": [ids[number] for number in leave_out], "put_back": [ids[number] for number in put_back]}
    dated = {"played_on": day.date().isoformat()} if day else {}
    return _with_plays(api.call("PATCH", url, json={"name": name, "venue": venue, **plays, **dated}))


@api_command(gigs, "remove")
@click.argument("gig")
def remove(api: "Api", gig: str) -> Output:
    """Remove a gig, so that its plays no longer count."""
    found = api.get(url := _url(api, gig))
    api.call("DELETE", url)
    return found, [f"Removed {found['name']}. `slipmat undo` brings it back."]


@gigs.command()
@click.argument("gig")
@click.option("--csv", "as_csv", is_flag=True, help="For a spreadsheet.")
@click.option("--times", is_flag=True, help="Start each line with its time in the set, if the program recorded it.")
@json_option
def tracklist(gig: str, as_csv: bool, times: bool, as_json: bool) -> None:
    """Print a tracklist to paste elsewhere."""
    from slipmat.client import check, connect

    with connect() as api:
        url = _url(api, gig)
        if as_json:
            print_json([play for play in api.get(url)["plays"] if play["number"]])
        else:
            parameters = {"format": "csv" if as_csv else "text", "times": str(times).lower()}
            click.echo(check(api.http.get(f"{url}/tracklist", params=parameters)).content, nl=False)


def _url(api: "Api", name: str) -> str:
    known = list(api.items("/api/gigs"))
    found = [gig for gig in known if name.casefold() in (gig["id"], gig["name"].casefold(), _day(gig))]
    found = found or (known[:1] if name == "last" else [])
    if not found:
        raise not_found("gig")
    if len(found) > 1:
        choices = ", ".join(f"{gig['id']} ({gig['name']}, {_day(gig)})" for gig in found[:5])
        raise invalid("ambiguous_gig", f"{len(found)} gigs fit {name!r}. Give one's id, such as {choices}.")
    return f"/api/gigs/{found[0]['id']}"


def _day(gig: Any) -> str:
    return str(gig["played_on"] or gig["found_on"] or "no date")


def _line(gig: Any) -> str:
    place = f", at {gig['venue']}" if gig["venue"] else ""
    return f"{gig['id']}  {_day(gig):<10}  {gig['tracks']:>4} tracks  {gig['name']}{place}"


def _with_plays(gig: Any) -> Output:
    lines = [_line(gig)]
    for number, play in enumerate(gig["plays"], 1):
        note = " [left out]" if not play["number"] else "" if play["track_id"] else " [not in the library]"
        lines.append(f"{number:>4}  {' - '.join(filter(None, (play['artist'], play['title'])))}{note}")
    return gig, lines
