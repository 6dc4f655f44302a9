"""Times planning a set, working out a seam and setting cues in bulk, through an embedded server's API.

python -m benchmarks.sets
"""

from pathlib import Path
from typing import Any

import click

from benchmarks.made_up_server import data_option, made_up_server
from benchmarks.measuring import show, time_calls, timed
from slipmat_shared.contracts.jobs import Stage
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.report_store import ReportStore
from slipmat_shared.settings import Settings
from tests.support.server import Client
from tests.support.tracks import musical_report, stage_result

TRACKS, POOL_TRACKS, SET_TRACKS = 10_000, 5000, 50


def write_reports(data: Path, tracks: list[Any]) -> None:
    """Each made-up track gets the sections of a club track. A report that is there already stays."""
    reports = ReportStore(Settings(data_dir=data).workspace_dir(EMBEDDED_WORKSPACE))
    for track in tracks:
        reports.keep(musical_report(stage_result(Stage.NEURAL, track["pcm_id"], bpm=track["bpm"])))


def time_planning(server: Client, ids: list[str]) -> None:
    crate = server.post("/api/crates", {"name": "Set", "track_ids": ids[:SET_TRACKS]})["id"]
    pool = server.post("/api/crates", {"name": "Pool", "track_ids": ids[:POOL_TRACKS]})["id"]
    path, request = f"/api/crates/{crate}/plan", {"pool": {"crate_id": pool}, "energy": [4, 6, 9, 7]}
    plan = server.post(path, request)
    assert len(plan["track_ids"]) == SET_TRACKS
    minutes = plan["duration_seconds"] / 60
    calls = {
        f"plan {SET_TRACKS} from {min(POOL_TRACKS, len(ids)):,}": lambda: server.post(path, request),
        f"fill {minutes:.0f} minutes from them": lambda: server.post(path, request | {"minutes": minutes}),
        f"put {SET_TRACKS} in order": lambda: server.post(path, {}),
        "work out a seam": lambda: server.get(f"/api/tracks/{ids[0]}/seam/{ids[1]}"),
    }
    time_calls(calls, "idle", repeats=5)
    show("clashes in the planned set", str(sum(seam["clashes"] for seam in plan["reasons"])))


def time_cues(server: Client, tracks: int) -> None:
    with timed(f"set cues in {tracks:,} tracks", tracks):
        accepted = server.http.post("/api/cues/suggested", json={"search": ""})
        result = server.finish(accepted.json())["result"]
    assert result["changed"] == tracks
    show("cues that were set", f"{result['cues']:,}")
    with timed("undo that", tracks):
        undone = server.finish(server.post(f"/api/activity/{accepted.headers['Slipmat-Action']}/undo"))
    assert undone["result"]["changed"] == tracks


@click.command(help=__doc__)
@click.option("--tracks", default=TRACKS, show_default=True)
@data_option
def main(tracks: int, data: Path | None) -> None:
    with made_up_server(tracks, data) as (server, data):
        found = server.tracks()
        write_reports(data, found)
        time_planning(server, [track["id"] for track in found])
        time_cues(server, len(found))


if __name__ == "__main__":
    main()
