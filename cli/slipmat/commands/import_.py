"""`slipmat import`: moving in from another DJ program, or from a playlist."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slipmat.commands import transfers
from slipmat.terminal import print_json, print_table, printable

if TYPE_CHECKING:
    from slipmat.client import Api


@click.command("import")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--map", "maps", multiple=True, metavar="OLD=NEW", help="A folder as PATH names it, and where it is now.")
@click.option("--preview", is_flag=True, help="Name everything that would change, and change nothing.")
@click.option("--link", is_flag=True, help="Read PATH again whenever it changes, while the server runs.")
@transfers.json_option
def import_(path: Path | None, maps: tuple[str, ...], preview: bool, link: bool, as_json: bool) -> None:
    """Bring in another DJ program's library, a stick or a playlist, onto tracks that have been scanned.

    PATH is a file or a folder, and its kind is told from its content. Without it, this lists the libraries that are in
    their usual places. Entries that match no track are listed, and are not a failure.
    """
    from slipmat.client import connect

    parameters = {"map": list(map(_absolute, maps)), "preview": preview}
    with connect() as api:
        if path is None:
            _list_found(list(api.items("/api/imports/found")), as_json)
            return
        report = transfers.report_of(api, "/api/imports", _start(api, path.absolute(), parameters, link))
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(map(printable, _describe(report))))
        if link and not preview:
            click.echo("It is linked: while `slipmat serve` runs, it is read again when it changes.")


def _start(api: "Api", path: Path, parameters: dict[str, Any], link: bool) -> Any:
    """The server reads it where it lies, unless it is a pipe or has a name that cannot travel."""
    name = transfers.text_of(path)
    if path.is_dir() or (path.is_file() and name == str(path) and not name.startswith("/dev/")):
        return api.post("/api/imports/from-path", parameters | {"path": name, "link": link})
    if link:
        raise click.BadParameter("Only a plain file or a folder can be linked.", param_hint="PATH")
    with path.open("rb") as content:
        return api.call("POST", "/api/imports", params=parameters | {"name": name}, content=content)


def _absolute(mapping: str) -> str:
    old, new = transfers.split_map(mapping, "C:/Music=/srv/music")
    return transfers.text_of(f"{old}={os.path.abspath(os.path.expanduser(new))}")


def _list_found(found: list[Any], as_json: bool) -> None:
    if as_json:
        print_json({"items": found})
    elif found:
        print_table(("Program", "Changed", "Path"), [(f["program"], f["changed_at"][:10], f["path"]) for f in found])
        click.echo("Import one with `slipmat import PATH`.")
    else:
        click.echo("No DJ program's library is in its usual place. Name one: `slipmat import PATH`.")


def _describe(report: Any) -> Iterator[str]:
    summary = report["summary"]
    named = (("Would change", report["changes"] if summary["preview"] else []), ("Not applied", report["not_applied"]))
    for label, changes in named:
        yield from (f"{label}: {change['name']}: {change['what']}" for change in changes)
    for label, remarks in (("Not matched", report["unmatched"]), ("Note", report["notes"])):
        yield from (f"{label}: {remark['location']}: {remark['reason']}" for remark in remarks)
    lines = [
        "From {source_name}. Playlists: {playlists:,}, with {playlist_entries:,} entries. Plays: {plays:,}.",
        "Entries: {entries:,} ({matched_by_path:,} matched by path, {matched_by_name:,} by name, {unmatched:,} not).",
        "Grids: {grids:,}. Cues: {cues:,}. Tracks that keep work done here: {reviews_kept:,}.",
        "Tracks changed: {tracks_changed:,}. Crates created: {crates_created:,}, changed: {crates_changed:,}, "
        "removed: {crates_removed:,}.",
    ]
    if summary["plays"]:
        lines.append("Gigs added: {gigs_added:,}, brought up to date: {gigs_changed:,}.")
    yield from (line.format_map(summary) for line in lines)
    if summary["preview"]:
        yield "This was a preview: nothing has changed."
        return
    if summary["conflicts"]:
        yield f"Changed on both sides: {summary['conflicts']:,}. Ours stand; `slipmat conflicts` lets you choose."
    if summary["action"]:
        yield f"To take it all back: slipmat undo {summary['action']}"
