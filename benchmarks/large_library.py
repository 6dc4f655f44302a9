"""Times an embedded server that holds many tracks, over HTTP and from the command line.

python -m benchmarks.large_library --tracks 100000 --music FOLDER
"""

import os
import random
import shutil
import tempfile
import time
from itertools import islice
from pathlib import Path

import click
import psutil

from benchmarks import made_up_library
from benchmarks.made_up_server import LARGE, data_option
from benchmarks.measuring import show, show_memory, time_calls, timed
from benchmarks.using import requests, time_bulk_work, time_pages
from tests.support.command import serving, slipmat
from tests.support.server import Client

IDLE_SECONDS = 20
COPIES = 20
UNDONE_TRACKS = 10_000


def many_times_over(music: Path, folder: Path) -> Path:
    """Enough to keep every core decoding for as long as the requests last."""
    first = shutil.copytree(music, folder / "0")
    for number in range(1, COPIES):
        shutil.copytree(first, folder / str(number), copy_function=os.link)
    return folder


def time_undo(server: Client) -> None:
    ids = [track["id"] for track in islice(server.items("/api/tracks"), UNDONE_TRACKS)]
    edited = server.http.patch("/api/tracks", json={"track_ids": ids, "details": {"genre": str(time.time())}})
    with timed(f"undo an edit of {len(ids):,} tracks", len(ids)):
        undone = server.finish(server.post(f"/api/activity/{edited.headers['Slipmat-Action']}/undo"))
    assert undone["result"]["changed"] == len(ids)


@click.command(help=__doc__)
@click.option("--tracks", default=LARGE, show_default=True)
@click.option(
    "--music", type=click.Path(exists=True, path_type=Path), help="Full-length tracks, to keep analysis busy."
)
@data_option
@click.option("--bulk/--no-bulk", default=True, help="Also time the work that touches every track.")
@click.option("--seed", default=0)
def main(tracks: int, music: Path | None, data: Path | None, bulk: bool, seed: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data = data or Path(scratch) / "data"
        if not data.exists():
            made_up_library.fill(data, tracks, seed)
            with timed("first start, building the read models"), serving(data, "--no-analysis"):
                pass
        with timed("slipmat --help"):
            slipmat(data, "--help")
        with timed("slipmat search, with no server"):
            slipmat(data, "search", "ba", "--limit", 50)
        start = time.perf_counter()
        with serving(data) as server:
            total = server.get("/api/tracks")["total"]
            show(f"start to first answer, {total:,} tracks", f"{time.perf_counter() - start:.2f} s")
            with timed("slipmat search, against the server"):
                slipmat(data, "search", "ba", "--limit", 50)
            calls = requests(server, random.Random(seed))
            time_calls(calls, "idle")
            time_pages(server)
            show_memory("after those requests", server.process.pid)
            show("CPU when idle", f"{psutil.Process(server.process.pid).cpu_percent(IDLE_SECONDS):.1f}% of a core")
            if music:
                library = server.scan(many_times_over(music, Path(scratch) / "music"))
                time_calls(calls, "analysing")
                show("tracks still waiting at the end (must be over 0)", str(server.get("/api/queue")["remaining"]))
                server.finish(server.call("DELETE", f"/api/libraries/{library}"))
        if bulk:
            with serving(data, "--no-analysis") as server:
                time_bulk_work(server)
                time_undo(server)
                with timed("slipmat backup"):
                    slipmat(data, "backup", Path(scratch) / "backup.zip")
                show_memory("after all that", server.process.pid)


if __name__ == "__main__":
    main()
