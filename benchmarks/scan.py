"""A first scan beside `beet import`, then deleting it all; and a rescan of unchanged files beside a plain walk.

    python -m benchmarks.scan first [--files 10000] [--beet PATH]
    python -m benchmarks.scan unchanged [--files 100000]

The page cache is warm for everybody.
"""

import os
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

from benchmarks.made_up_files import generate, place
from benchmarks.measuring import show, show_memory, timed
from slipmat.data_folder import DataFolder
from slipmat_shared.contracts.messages import Source
from tests.library.rig import noise
from tests.support.command import serving


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--files", default=10_000)
@click.option("--beet", default=shutil.which("beet"), help="The beets program, if it is not on the PATH.")
def first(files: int, beet: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        generate(top / "music", files)
        with serving(top / "data", "--no-analysis") as server:
            with timed("first scan, until all are searchable", files) as ours:
                server.scan(top / "music")
                assert server.get("/api/tracks", q="title", limit=1)["total"] == files
            if beet:
                show("Slipmat's speed over beets'", f"{import_with_beets(beet, top, files) / ours.seconds:.1f} times")
            everything = {"search": "", "delete_files": True}
            with timed("preview deleting them all", files):
                server.post("/api/deletions/preview", everything)
            with timed("delete them all, with their files", files):
                assert len(server.finish(server.post("/api/deletions", everything))["result"]["removed"]) == files


def import_with_beets(beet: str, top: Path, files: int) -> float:
    (top / "config.yaml").write_text(f"plugins: []\ndirectory: {top}/unused\nlibrary: {top}/beets.db\n")
    command = [beet, "import", "--noautotag", "--nocopy", "--nowrite", "--quiet", top / "music"]
    with timed("beet import", files) as timing:
        subprocess.run(command, env=os.environ | {"BEETSDIR": str(top)}, check=True, capture_output=True)
    with closing(sqlite3.connect(top / "beets.db")) as imported:
        assert imported.execute("SELECT COUNT(*) FROM items").fetchone() == (files,)
    return timing.seconds


@main.command()
@click.option("--files", default=100_000)
@click.option("--rounds", default=7)
def unchanged(files: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        for number in range(files):
            noise(top / "music" / place(number, ".wav"), frames=400)
        with (
            serving(top / "data", "--no-analysis") as server,
            closing(sqlite3.connect(DataFolder(top / "data").log(Source.LIBRARY))) as log,
        ):
            with timed("first scan", files):
                library_id = server.scan(top / "music")
            show_memory("after it", server.process.pid)
            count_events = "SELECT COUNT(*) FROM stored_events"
            (events_before,), walks, scans = log.execute(count_events).fetchone(), [], []
            for _ in range(rounds):
                started = time.perf_counter()
                walk(str(top / "music"))
                walked = time.perf_counter()
                ended = server.finish(server.post(f"/api/libraries/{library_id}/scan"))
                walks.append(walked - started)
                scans.append(time.perf_counter() - walked)
                assert (ended["status"], ended["done"]) == ("completed", 0), "It opened files"
            events = (log.execute(count_events).fetchone()[0] - events_before) / rounds
    plain, ours = statistics.median(walks), statistics.median(scans)
    show(f"scandir and stat, median of {rounds}", f"{plain:.3f} s")
    show("rescan over HTTP", f"{ours:.3f} s, {ours / plain:.2f} times; no file opened, {events:g} events")


def walk(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            walk(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat()


if __name__ == "__main__":
    main()
