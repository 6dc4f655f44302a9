"""`slipmat readiness`: will a set play at the venue?"""

import json
from pathlib import Path

import click

from slipmat.commands import transfers
from slipmat.selecting import search_option


@click.command()
@transfers.player_option
@transfers.crate_option
@search_option("The tracks that match.")
@click.option("--drive", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Check it as a stick.")
@transfers.json_option
def readiness(
    players: tuple[str, ...], crates: tuple[str, ...], search: str | None, drive: Path | None, as_json: bool
) -> None:
    """Check that a set, or the whole library, plays on the venue's players.

    Exits with 1 unless every track plays. Warnings do not count.
    """
    import msgspec

    from slipmat.client import connect
    from slipmat_exchange.readiness.report import readiness_lines
    from slipmat_shared.contracts.club import Readiness

    request = {"players": players, "folder": drive and transfers.text_of(drive.resolve())}
    with connect() as api:
        accepted = api.post("/api/readiness", request | transfers.selection(api, crates, search))
        report = transfers.report_of(api, "/api/readiness", accepted)
    click.echo(json.dumps(report) if as_json else "\n".join(readiness_lines(msgspec.convert(report, Readiness))))
    if report["summary"]["verdict"] != "plays":
        raise SystemExit(1)
