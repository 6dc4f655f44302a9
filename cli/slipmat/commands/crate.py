"""`slipmat crate`: crates, saved searches and folders."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

from slipmat.api_commands import Output, api_command
from slipmat.commands.activity import local_time
from slipmat.selecting import crates_with_paths, find_crate, search_option
from slipmat_shared.errors import invalid
from slipmat_shared.wording import artist_and_title, counted

if TYPE_CHECKING:
    from slipmat.client import Api

_PLACE = click.IntRange(min=1)
_at = click.option("--at", metavar="TIME", help="A date or a time, such as 2027-01-31 or 2027-01-31T21:00.")
_revision = click.option("--revision", type=int, help="A revision from `slipmat crate history`.")


@click.group()
def crate() -> None:
    """Make, change and restore crates. CRATE is a crate's id, name, or path such as Gigs/Friday."""


@api_command(crate, "list")
@click.option("--deleted", is_flag=True, help="List the deleted ones, which `restore` brings back.")
def list_crates(api: "Api", deleted: bool) -> Output:
    """List crates, saved searches and folders."""
    crates = sorted(crates_with_paths(api, deleted=deleted), key=lambda item: item["path"].casefold())
    return crates, (f"{item['id']}  {item['kind']:<6}  {item['path']}" for item in crates)


@api_command(crate, "show")
@click.argument("crate")
@_at
@_revision
def show(api: "Api", crate: str, at: str | None, revision: int | None) -> Output:
    """Show a crate's tracks, as they are or as they were."""
    path, when = _url(api, crate), _when(at, revision)
    found, tracks = api.get(path, **when), list(api.items(f"{path}/tracks", **when))
    return found | {"tracks": tracks}, [_summary(found), *_track_lines(tracks)]


@api_command(crate, "create")
@click.argument("name")
@click.argument("track_ids", nargs=-1)
@click.option("--in", "parent", metavar="FOLDER", help="The folder to put it in.")
@click.option("--folder", is_flag=True, help="Make a folder.")
@search_option("Make a saved search.")
def create(
    api: "Api", name: str, track_ids: tuple[str, ...], parent: str | None, folder: bool, search: str | None
) -> Output:
    """Make a crate, a folder or a saved search."""
    body = {"name": name, "track_ids": track_ids, "search": search, "kind": "folder" if folder else None}
    return _changed(api.post("/api/crates", body | {"parent_id": parent and find_crate(api, parent)}))


@api_command(crate, "change")
@click.argument("crate")
@click.option("--name")
@click.option("--in", "parent", metavar="FOLDER", help="The folder to move it to. An empty one means the top.")
@search_option("Give a saved search another query.")
def change(api: "Api", crate: str, name: str | None, parent: str | None, search: str | None) -> Output:
    """Rename a crate, move it to a folder, or change its search."""
    place = {} if parent is None else {"parent_id": find_crate(api, parent) if parent else None}
    return _changed(api.call("PATCH", _url(api, crate), json={"name": name, "search": search} | place))


@api_command(crate, "plan")
@click.argument("crate")
@click.option("--first", metavar="TRACK", help="The opener.")
@click.option("--last", metavar="TRACK", help="The closer.")
@click.option(
    "--pin", "pins", type=(_PLACE, str), multiple=True, metavar="PLACE TRACK", help="Keep a track in a place."
)
@click.option("--from", "pool", metavar="CRATE", help="Choose the tracks from another crate.")
@search_option("Choose the tracks from a search.")
@click.option("--minutes", type=float, help="The set's length.")
@click.option("--energy", type=float, multiple=True, help="A point of the energy curve, from 1 to 10. Give several.")
@click.option("--key-lock/--no-key-lock", default=True)
@click.option("--apply", "applies", is_flag=True, help="Give the crate the proposed order.")
def plan(
    api: "Api", crate: str, pins: Any, pool: str | None, search: str | None, applies: bool, **options: Any
) -> Output:
    """Propose an order that mixes. Nothing changes without --apply."""
    url, body = _url(api, crate), options | {"pinned": dict(pins)}
    if pool is not None or search is not None:
        body["pool"] = {"crate_id": pool and find_crate(api, pool), "search": search}
    proposal = api.post(f"{url}/plan", body)
    if applies:
        api.call("PATCH", url, json={"track_ids": proposal["track_ids"], "expected_revision": proposal["revision"]})
    first, *others = _track_lines(proposal["tracks"])
    lines = [first]
    for seam, line in zip(proposal["reasons"], others, strict=True):
        lines += ["        " + ", ".join(seam["reasons"] + seam["warnings"]), line]
    outcome = "The crate has this order now." if applies else "Nothing has changed. Add --apply to take it."
    return proposal, [*lines, f"{counted(round(proposal['duration_seconds'] / 60), 'minute')}. {outcome}"]


@api_command(crate, "seams")
@click.argument("crate")
@click.option("--key-lock/--no-key-lock", default=True)
def seams(api: "Api", crate: str, key_lock: bool) -> Output:
    """List where each track mixes into the next, and what may go wrong there."""
    pairs = pairwise(api.get(_url(api, crate))["track_ids"])
    found = [api.get(f"/api/tracks/{first}/seam/{second}", key_lock=key_lock) for first, second in pairs]
    return found, (line for seam in found for line in seam_lines(seam))


def seam_lines(seam: Any) -> list[str]:
    first, second = (track["title"] or track["path"] for track in seam["tracks"])
    out_bar, in_bar = seam["outgoing"]["bar"], seam["incoming"]["bar"]
    return [
        f"{first}, bar {out_bar}, into {second}, bar {in_bar}, for {seam['bars']} bars",
        "    " + ", ".join(seam["reasons"] + seam["warnings"]),
    ]


@api_command(crate, "sort")
@click.argument("crate")
@click.option("--by", "column", default="bpm", show_default=True, help="Such as key, or -energy for the highest first.")
def sort(api: "Api", crate: str, column: str) -> Output:
    """Change a crate's playing order to a sorted one."""
    return _changed(api.post(f"{_url(api, crate)}/sort", {"sort": column}))


@api_command(crate, "copy")
@click.argument("crate")
@click.argument("name")
def copy(api: "Api", crate: str, name: str) -> Output:
    """Copy a crate, or the tracks that match a saved search now, to a new crate."""
    return _changed(api.post(f"{_url(api, crate)}/copy", {"name": name}))


@api_command(crate, "find")
@click.argument("crate")
@click.argument("words", nargs=-1, required=True)
def find(api: "Api", crate: str, words: tuple[str, ...]) -> Output:
    """Search within a crate. The tracks keep the numbers of their places."""
    path = _url(api, crate)
    matching, tracks = (
        set(api.get(f"{path}/matches", q=" ".join(words))["track_ids"]),
        list(api.items(f"{path}/tracks")),
    )
    found = [(track, line) for track, line in zip(tracks, _track_lines(tracks), strict=True) if track["id"] in matching]
    return [track for track, _ in found], (line for _, line in found)


@api_command(crate, "add")
@click.argument("crate")
@click.argument("track_ids", nargs=-1)
@search_option("Add all that match.")
@click.option("--before", type=_PLACE, metavar="PLACE", help="Put them in front of this place.  [default: at the end]")
@click.option("--repeat", is_flag=True, help="Also add tracks that it holds already.")
def add(
    api: "Api", crate: str, track_ids: tuple[str, ...], search: str | None, before: int | None, repeat: bool
) -> Output:
    """Add tracks to a crate."""
    if bool(track_ids) == (search is not None):
        raise click.UsageError("Give track ids, or --search.")
    path, selection = _url(api, crate), {"track_ids": track_ids} if track_ids else {"search": search}
    (entry,) = _entries(api, path, [before])
    return _changed(api.post(f"{path}/tracks", selection | {"before": entry, "repeat": repeat}))


@api_command(crate, "move")
@click.argument("crate")
@click.argument("places", nargs=-1, type=_PLACE, required=True)
@click.option("--before", type=_PLACE, metavar="PLACE", help="Put them in front of this place.  [default: at the end]")
def move(api: "Api", crate: str, places: tuple[int, ...], before: int | None) -> Output:
    """Move tracks within a crate. PLACES are the numbers that `show` prints."""
    path = _url(api, crate)
    *moving, entry = _entries(api, path, [*places, before])
    return _changed(api.post(f"{path}/entries/move", {"entry_ids": moving, "before": entry}))


@api_command(crate, "remove")
@click.argument("crate")
@click.argument("places", nargs=-1, type=_PLACE, required=True)
def remove(api: "Api", crate: str, places: tuple[int, ...]) -> Output:
    """Take tracks out of a crate. PLACES are the numbers that `show` prints."""
    path = _url(api, crate)
    return _changed(api.post(f"{path}/entries/remove", {"entry_ids": _entries(api, path, list(places))}))


@api_command(crate, "history")
@click.argument("crate")
def history(api: "Api", crate: str) -> Output:
    """List a crate's changes, the latest first."""
    moments = list(api.items(f"{_url(api, crate)}/history"))
    return moments, (f"{moment['revision']:>4}  {local_time(moment['at'])}  {moment['summary']}" for moment in moments)


@api_command(crate, "put-back")
@click.argument("crate")
@_at
@_revision
def put_back(api: "Api", crate: str, at: str | None, revision: int | None) -> Output:
    """Give a crate the name and tracks that it had earlier."""
    return _changed(api.post(f"{_url(api, crate)}/put-back", _when(at, revision)))


@api_command(crate, "delete")
@click.argument("crate")
def delete(api: "Api", crate: str) -> Output:
    """Delete a crate, or a folder with its crates. No track is touched, and `restore` brings it back."""
    found = api.get(path := _url(api, crate))
    api.call("DELETE", path)
    return found, [f"Deleted {found['name']}."]


@api_command(crate, "restore")
@click.argument("crate")
def restore(api: "Api", crate: str) -> Output:
    """Bring back a deleted crate, or a folder with its crates."""
    return _changed(api.post(f"/api/crates/{find_crate(api, crate, deleted=True)}/restore"))


def _url(api: "Api", wanted: str) -> str:
    return f"/api/crates/{find_crate(api, wanted)}"


def _entries(api: "Api", path: str, places: list[int | None]) -> list[str | None]:
    entries = api.get(path)["entries"] or []
    if any(place and place > len(entries) for place in places):
        raise invalid(
            "no_such_place", f"The crate has places 1 to {len(entries)}." if entries else "The crate has no places."
        )
    return [entries[place - 1]["id"] if place else None for place in places]


def _when(at: str | None, revision: int | None) -> dict[str, Any]:
    """A person means their own clock, where the API would take a date or a bare time as UTC."""
    if at is not None:
        try:
            at = (
                datetime.fromisoformat(at if len(at) > len("2027-01-31") else f"{at}T23:59:59").astimezone().isoformat()
            )
        except ValueError:
            raise click.BadParameter("Write it like 2027-01-31 or 2027-01-31T21:00.", param_hint="--at") from None
    return {"at": at, "revision": revision}


def _changed(found: Any) -> Output:
    return found, [_summary(found)]


def _summary(found: Any) -> str:
    size = f"{len(found['track_ids']):,} tracks, {found['duration_seconds'] / 60:.0f} min"
    return f"{found['name']}: {'a folder' if found['kind'] == 'folder' else size} ({found['id']})"


def _track_lines(tracks: list[Any]) -> Iterator[str]:
    for place, track in enumerate(tracks, 1):
        name = artist_and_title(track["artist"], track["title"])
        yield f"{place:>4}  {track['id']}  {track['bpm'] or '':>6}  {track['camelot'] or '':>3}  {name}"
