"""`slipmat export`: a club bundle in a folder."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from slipmat.commands import transfers
from slipmat_shared.errors import Refusal


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The bundle's folder.")
@transfers.player_option
@transfers.crate_option
@transfers.search_option
@click.option("--base-path", metavar="P", help="Where the folder will be on the DJ's computer.  [default: --out]")
@click.option("--all-aiff", is_flag=True, help="Convert everything to AIFF, where cues have no decoder offset.")
@transfers.json_option
def export(
    out: Path,
    players: tuple[str, ...],
    crates: tuple[str, ...],
    search: str | None,
    base_path: str | None,
    all_aiff: bool,
    as_json: bool,
) -> None:
    """Write a set, or the whole library, as a bundle for rekordbox.

    Exporting to the same folder again copies only what changed. Exits with 1 if a track had to be left out.
    """
    from slipmat.client import connect

    folder = str(out.resolve())
    if folder != transfers.text_of(folder):
        raise click.BadParameter("The folder's path is not valid UTF-8.", param_hint="--out")
    request = {"players": players, "folder": folder, "base_path": base_path, "all_aiff": all_aiff}
    with connect() as api:
        accepted = api.post("/api/exports", request | transfers.selection(api, crates, search))
        try:
            report = transfers.report_of(api, "/api/exports", accepted)
        except KeyboardInterrupt:
            with suppress(Refusal):  # it has just ended
                api.post(f"/api/exports/{accepted['operation']}/cancel")
            raise
    click.echo(json.dumps(report) if as_json else _describe(report))
    if report["left_out"]:
        raise SystemExit(1)


def _describe(fields: Any) -> str:
    import msgspec

    from slipmat_exchange.readiness.report import track_lines
    from slipmat_shared.contracts.club import ExportReport, Verdict

    report = msgspec.convert(fields, ExportReport)
    summary, readiness = report.summary, report.readiness.summary
    kinds = ("copied", "converted", "unchanged", "removed", "set_aside", "left_out")
    counts = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind in kinds if (count := getattr(summary, kind)))
    troubled = (track for track in report.readiness.tracks if track.verdict is not Verdict.PLAYS)
    return "\n".join(
        (
            f"Wrote and verified {summary.folder}: {counts} ({summary.size_bytes / 1e6:,.0f} MB).",
            f"{readiness.reason} Tracks with warnings: {readiness.warnings:,}; see readiness.txt.",
            *(line for track in troubled for line in track_lines(track)),
            "Next, import rekordbox.xml in rekordbox, and export to the stick from there.",
        )
    )
