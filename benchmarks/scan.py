"""A first scan beside `beet import`, then trashing and deleting it all; a rescan beside a plain walk; and watching.

    python -m benchmarks.scan first [--files 10000] [--beet PATH] [--serato]
    python -m benchmarks.scan unchanged [--files 100000]
    python -m benchmarks.scan watched [--files 100000] [--idle-seconds 300]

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
import psutil

from benchmarks.made_up_files import generate, place
from benchmarks.measuring import show, show_memory, timed
from slipmat.data_folder import DataFolder
from slipmat_library.scanning import arrivals
from slipmat_shared.contracts.messages import Source
from tests.library.rig import noise
from tests.support.command import serving
from tests.support.waiting import eventually

keep_option = click.option(
    "--keep",
    type=click.Path(resolve_path=True, path_type=Path),
    help="`unchanged` leaves its library here for `watched`.",
)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--files", default=10_000)
@click.option("--beet", default=shutil.which("beet"), help="The beets program, if it is not on the PATH.")
@click.option("--serato", is_flag=True, help="Give each file six cues and a grid, as Serato stores them.")
def first(files: int, beet: str | None, serato: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        generate(top / "music", files, serato=serato)
        with serving(top / "data", "--no-analysis") as server:
            with timed("first scan, until all are searchable", files) as ours:
                server.scan(top / "music")
                assert server.get("/api/tracks", q="title", limit=1)["total"] == files
            assert {track["cue_count"] for track in server.get("/api/tracks")["items"]} == {6 if serato else 0}
            if beet:
                show("Slipmat's speed over beets'", f"{import_with_beets(beet, top, files) / ours.seconds:.1f} times")
            with timed("move them all to the trash", files):
                trashing = server.post("/api/deletions", {"search": "", "delete_files": True, "trash": True})
                assert len(server.finish(trashing)["result"]["trashed"]) == files
            with timed("restore them all", files):
                assert server.finish(server.post("/api/trash/restore", {"all": True}))["result"]["restored"] == files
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
@keep_option
def unchanged(files: int, rounds: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = keep or Path(scratch)
        write_tiny_files(top / "music", files)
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


@main.command()
@click.option("--files", default=100_000)
@click.option("--idle-seconds", default=300)
@keep_option
def watched(files: int, idle_seconds: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = keep or Path(scratch)
        if not (top / "music").exists():
            write_tiny_files(top / "music", files)
        with serving(top / "data", "--no-analysis") as server:
            server.scan(top / "music")
            # The folders that were written last are polled for a while.
            time.sleep(max((top / "music").stat().st_mtime + arrivals.WATCH_SECONDS - time.time(), 0) + 10)
            before = cpu_seconds(server.process.pid)
            time.sleep(idle_seconds)
            share = (cpu_seconds(server.process.pid) - before) / idle_seconds
            show(f"idle for {idle_seconds} s, with its rescans", f"{share:.2%} of a core")
            with timed("a new file, until it is searchable"):
                noise(top / "music/Arrivals/Newcomer.wav")
                eventually(lambda: server.get("/api/tracks", q="newcomer", limit=1)["total"])


def write_tiny_files(folder: Path, files: int) -> None:
    for number in range(files):
        noise(folder / place(number, ".wav"), frames=400)


def cpu_seconds(pid: int) -> float:
    """Of the process and its children, which include the one that listens for changes."""
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))


def walk(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            walk(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat()


if __name__ == "__main__":
    main()
