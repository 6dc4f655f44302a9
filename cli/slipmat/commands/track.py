"""`slipmat track`: details, reviews and history."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from slipmat.api_commands import Output, api_command, follow
from slipmat.commands.activity import local_time
from slipmat.commands.crate import seam_lines
from slipmat.selecting import find_crate, search_option

if TYPE_CHECKING:
    from slipmat.client import Api

_NUMBERS = ("year", "track_number", "disc_number", "rating", "energy")
_SHOWN = ("title", "artist", "album", "genre", "year", "rating", "comment", "bpm", "key", "energy", "review", "path")


@click.group()
def track() -> None:
    """Show, edit and approve tracks. TRACK is an id, as `slipmat search` prints it."""


def track_url(id: str) -> str:
    return f"/api/tracks/{quote(id, safe='')}"


@api_command(track, "show")
@click.argument("track")
def show(api: "Api", track: str) -> Output:
    """Show one track."""
    return _shown(api.get(track_url(track)))


@api_command(track, "edit")
@click.argument("tracks", nargs=-1)
@search_option("Edit all that match.")
@click.option("--set", "settings", multiple=True, metavar="FIELD=VALUE", help="No value clears the field.")
@click.option("--revert", multiple=True, metavar="FIELD", help="Go back to what the file says.")
@click.option("--tag", "add_labels", multiple=True, help="Add one of your own tags.")
@click.option("--untag", "remove_labels", multiple=True, help="Remove one.")
def edit(api: "Api", tracks: tuple[str, ...], search: str | None, settings: tuple[str, ...], **lists: Any) -> Output:
    """Edit details and tags, as one action. The files are not touched."""
    if bool(tracks) == (search is not None):
        raise click.UsageError("Give track ids, or --search.")
    selection = {"track_ids": tracks} if tracks else {"search": search}
    body = selection | lists | {"details": dict(map(_setting, settings)), "wait": False}
    ended = follow(api, api.call("PATCH", "/api/tracks", json=body)["operation"])
    if not ended["result"]:
        return ended, [f"{ended['detail']} ({ended['reason']})"]
    return ended, [f"Tracks changed: {ended['result']['changed']:,}"]


@api_command(track, "approve")
@click.argument("track")
@click.option("--bpm", type=click.FloatRange(20, 999), help="Correct the tempo.")
@click.option("--key", help="Correct the key.")
def approve(api: "Api", track: str, bpm: float | None, key: str | None) -> Output:
    """Approve the tempo, key and grid, with any corrections."""
    review = {"expected_revision": api.get(track_url(track))["revision"], "bpm": bpm, "key": key}
    return _shown(api.post(f"{track_url(track)}/review", review))


@api_command(track, "unapprove")
@click.argument("track")
def unapprove(api: "Api", track: str) -> Output:
    """Withdraw the approval. Corrections stay."""
    return _shown(api.call("DELETE", f"{track_url(track)}/review"))


@api_command(track, "next")
@click.argument("track")
@search_option("Keep to the tracks that match.", "in_search")
@click.option("--in", "in_crate", metavar="CRATE", help="Keep to a crate.")
@click.option("--not-in", "not_in_crate", metavar="CRATE", help="Leave out the songs that a set has already.")
@click.option("--before", metavar="TRACK", help="Find a bridge to this track.")
@click.option("--key-lock/--no-key-lock", default=True)
@click.option("--limit", type=int, default=10, show_default=True)
def next_tracks(api: "Api", track: str, **options: Any) -> Output:
    """List what to play after a track, with the reasons."""
    crates = {name: find_crate(api, options[name]) for name in ("in_crate", "not_in_crate") if options[name]}
    matches = api.get(f"{track_url(track)}/next", **options | crates)["items"]
    return matches, (
        f"{match['id']}  {match['score']:4.0%}  {match['title']}: {', '.join(match['reasons'] + match['warnings'])}"
        for match in matches
    )


@api_command(track, "seam")
@click.argument("track")
@click.argument("next_track", metavar="NEXT")
@click.option("--out-bar", type=int, help="Where to begin mixing out.")
@click.option("--in-bar", type=int, help="Where the next track comes in.")
@click.option("--keep", is_flag=True, help="Keep the two points as cues.")
def seam(api: "Api", track: str, next_track: str, keep: bool, **points: int | None) -> Output:
    """Show how a track mixes into another."""
    path = f"{track_url(track)}/seam/{quote(next_track, safe='')}"
    found = api.call("PUT", path, json=points) if keep else api.get(path, **points)
    return found, [*seam_lines(found), *(["The two points are cues now."] if keep else [])]


@api_command(track, "pair")
@click.argument("track")
@click.argument("next_track", metavar="NEXT")
@click.option("--remove", is_flag=True, help="Take the mark away.")
def pair(api: "Api", track: str, next_track: str, remove: bool) -> Output:
    """Mark NEXT as a good track to play after TRACK."""
    found = api.call("DELETE" if remove else "PUT", f"{track_url(track)}/next/{quote(next_track, safe='')}")
    return found, ["The pair is marked." if found["marked"] else "The pair is not marked."]


@api_command(track, "history")
@click.argument("track")
def history(api: "Api", track: str) -> Output:
    """List a track's changes, the latest first."""
    moments = list(api.items(f"{track_url(track)}/history"))
    return moments, (f"{local_time(moment['at'])}  {moment['summary']}" for moment in moments)


def _setting(text: str) -> tuple[str, str | int]:
    name, equals, value = text.partition("=")
    if not equals or (name in _NUMBERS and value and not value.isdecimal()):
        raise click.BadParameter("Write it like genre=House or rating=4.", param_hint="--set")
    return name, int(value or 0) if name in _NUMBERS else value


def _shown(found: Any) -> Output:
    values = {name: found[name] for name in _SHOWN} | {"my tags": ", ".join(found["labels"])}
    return found, (f"{name + ':':<9} {value}" for name, value in values.items() if value)
