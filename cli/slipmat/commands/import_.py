"""`slipmat import`: moving in from rekordbox, or from a playlist."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from slipmat.commands import transfers
from slipmat_shared.contracts.club import MAX_IMPORT_BYTES


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--map", "maps", multiple=True, metavar="OLD=NEW", help="A folder as FILE names it, and where it is now.")
@click.option("--preview", is_flag=True, help="Show what would change, and change nothing.")
@transfers.json_option
def import_(file: Path, maps: tuple[str, ...], preview: bool, as_json: bool) -> None:
    """Bring in a rekordbox XML collection or an M3U playlist, onto tracks that have been scanned.

    Entries that match no track are listed, and are not a failure.
    """
    from slipmat.client import connect

    if file.stat().st_size > MAX_IMPORT_BYTES:
        raise click.BadParameter(f"It is larger than the limit of {MAX_IMPORT_BYTES >> 20} MiB.", param_hint="FILE")
    parameters = {"name": transfers.text_of(file.absolute()), "map": list(map(_absolute, maps)), "preview": preview}
    with connect() as api, file.open("rb") as content:
        accepted = api.call("POST", "/api/imports", params=parameters, content=content)
        report = transfers.report_of(api, "/api/imports", accepted)
    click.echo(json.dumps(report) if as_json else "\n".join(_describe(report)))


def _absolute(mapping: str) -> str:
    old, _, new = mapping.partition("=")
    if not old or not new:
        raise click.BadParameter("Write it as OLD=NEW, such as 'C:/Music=/srv/music'.", param_hint="--map")
    return transfers.text_of(f"{old}={os.path.abspath(os.path.expanduser(new))}")


def _describe(report: Any) -> Iterator[str]:
    from slipmat_formats.names import one_line

    for label, remarks in (("Not matched", report["unmatched"]), ("Note", report["notes"])):
        yield from (one_line(f"{label}: {remark['location']}: {remark['reason']}") for remark in remarks)
    summary = report["summary"]
    lines = [
        "Entries: {entries:,} ({matched_by_path:,} matched by path, {matched_by_name:,} by name, {unmatched:,} not).",
        "Grids: {grids:,}. Cues: {cues:,}. Tracks where work done here still wins: {reviews_kept:,}.",
        "Tracks changed: {tracks_changed:,}. Crates created: {crates_created:,}, changed: {crates_changed:,}.",
    ]
    yield from (line.format_map(summary) for line in lines)
    if summary["preview"]:
        yield "This was a preview: nothing has changed."
