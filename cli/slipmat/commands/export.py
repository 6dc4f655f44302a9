"""`slipmat export`: a set for the club or for another DJ program, in a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import click

from slipmat.commands import transfers
from slipmat.selecting import search_option
from slipmat.terminal import print_json, printable
from slipmat_shared.contracts.club import ExportKind, ExportReport, Verdict
from slipmat_shared.errors import Refusal


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The export's folder.")
@click.option("--to", type=click.Choice(get_args(ExportKind)), default="bundle", show_default=True, help="Its kind.")
@transfers.player_option
@transfers.crate_option
@search_option("The tracks that match.")
@click.option("--base-path", metavar="P", help="Where the folder will be on the DJ's computer.  [default: --out]")
@click.option("--all-aiff", is_flag=True, help="Convert everything to AIFF, where cues have no decoder offset.")
@click.option(
    "--map", "maps", multiple=True, metavar="OLD=NEW", help="A folder here, and its path on the DJ's computer."
)
@click.option("--keep-current", is_flag=True, help="Export again whenever the set changes, while the server runs.")
@click.option("--replace", is_flag=True, help="Write a stick even though it holds someone else's library.")
@transfers.json_option
def export(
    out: Path,
    to: str,
    players: tuple[str, ...],
    crates: tuple[str, ...],
    search: str | None,
    base_path: str | None,
    all_aiff: bool,
    maps: tuple[str, ...],
    keep_current: bool,
    replace: bool,
    as_json: bool,
) -> None:
    """Write a set, or the whole library, for the club or for another DJ program.

    A stick goes straight into a club player: give its top folder as --out.

    A bundle holds copies that the venue's players take, and a Serato drive copies with their cues inside. For rekordbox
    and traktor it is one file, which points at the originals.

    Exporting to the same folder again copies only what changed. Exits with 1 if a track had to be left out.
    """
    from slipmat.client import connect

    folder = str(out.resolve())
    if folder != transfers.text_of(folder):
        raise click.BadParameter("The folder's path is not valid UTF-8.", param_hint="--out")
    request: dict[str, Any] = {"players": players, "folder": folder, "base_path": base_path, "all_aiff": all_aiff}
    request |= {"to": to, "map": list(map(_absolute, maps)), "keep_current": keep_current, "replace": replace}
    with connect() as api:
        accepted = api.post("/api/exports", request | transfers.selection(api, crates, search))
        try:
            report = transfers.report_of(api, "/api/exports", accepted)
        except KeyboardInterrupt:
            with suppress(Refusal):  # it has just ended
                api.post(f"/api/exports/{accepted['operation']}/cancel")
            raise
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(map(printable, _describe(report))))
    if report["left_out"]:
        raise SystemExit(1)


def _absolute(mapping: str) -> str:
    old, new = transfers.split_map(mapping, "/srv/music=M:/")
    return transfers.text_of(f"{os.path.abspath(os.path.expanduser(old))}={new}")


def _describe(fields: Any) -> Iterator[str]:
    import msgspec

    from slipmat_exchange.readiness.report import track_lines

    report = msgspec.convert(fields, ExportReport)
    summary = report.summary
    if report.taken_in and report.taken_in.action:
        changed = f"{report.taken_in.tracks_changed:,} tracks and {report.taken_in.crates_changed:,} crates"
        yield f"First took in what was done on the drive, which changed {changed}."
        if report.taken_in.gigs_added or report.taken_in.gigs_changed:
            yield "What you played from it is now in `slipmat gigs`."
    if report.readiness:
        kinds = ("copied", "converted", "unchanged", "removed", "set_aside", "left_out")
        counts = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind in kinds if (count := getattr(summary, kind)))
        yield f"Wrote and verified {summary.folder}: {counts} ({summary.size_bytes / 1e6:,.0f} MB)."
        where = "; see readiness.txt" if summary.to == "bundle" else ""
        yield f"{report.readiness.summary.reason} Tracks with warnings: {report.readiness.summary.warnings:,}{where}."
        troubled = [track for track in report.readiness.tracks if track.verdict is not Verdict.PLAYS]
    else:
        yield f"Wrote and verified {summary.folder}. Tracks: {summary.tracks:,}. Left out: {summary.left_out:,}."
        troubled = report.left_out
    for track in troubled:
        yield from track_lines(track)
    yield from (f"Note: {note.location}: {note.reason}" for note in report.notes)
    yield summary.next_step
