"""A first scan beside `beet import`, and a rescan of unchanged files beside a plain walk.

    python -m benchmarks.scan first [--files 10000] [--beet PATH]
    python -m benchmarks.scan unchanged [--files 100000]

The files are generated, each with audio of its own, ten to an album. The page cache is warm for everybody.
"""

import os
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
import mediafile
import numpy as np

from slipmat.client import connect_to
from slipmat.data_folder import DataFolder
from slipmat_shared.contracts.messages import Source
from tests.library.rig import noise
from tests.support.audio import write_audio
from tests.support.server import Client

SUFFIXES = (".mp3",) * 7 + (".flac",) * 2 + (".m4a",)


def place(number: int, suffix: str) -> str:
    return f"Artist {number // 50}/Album {number // 10}/{number % 10 + 1:02} Title {number}{suffix}"


def generate(music: Path, files: int) -> None:
    samples = np.random.default_rng(0).uniform(-0.1, 0.1, (22_050, 2))
    templates = {
        suffix: write_audio(music.parent / f"template{suffix}", samples).read_bytes() for suffix in set(SUFFIXES)
    }
    for number in range(files):
        album, suffix = number // 10, SUFFIXES[number // 10 % len(SUFFIXES)]
        path = music / place(number, suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        audio = bytearray(templates[suffix])
        audio[-2000:-1992] = number.to_bytes(8)
        path.write_bytes(audio)
        tagged = mediafile.MediaFile(path)
        tagged.update({"title": f"Title {number}", "artist": f"Artist {album // 5}", "album": f"Album {album}"})
        tagged.update({"track": number % 10 + 1, "year": 1990 + album % 35, "genre": "House", "bpm": 120 + number % 20})
        tagged.save()
    time.sleep(2)  # a scan waits for files that have only just been written


@contextmanager
def serving(data_dir: Path) -> Iterator[Client]:
    command = [sys.executable, "-m", "slipmat", "serve", "--port", "0", "--no-analysis"]
    environment = os.environ | {"SLIPMAT_DATA_DIR": str(data_dir), "SLIPMAT_LOG_LEVEL": "warning"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            with connect_to(DataFolder(data_dir).address()) as api:
                yield Client(api.http)
        finally:
            server.terminate()


@contextmanager
def timed(name: str, files: int, seconds: dict[str, float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - started
    click.echo(f"{name:<34}{seconds[name]:8.2f} s {files / seconds[name]:8.0f} files a second")


def child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def walk(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            walk(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat()


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--files", default=10_000)
@click.option("--beet", default=shutil.which("beet"), help="The beets program, if it is not on the PATH.")
def first(files: int, beet: str | None) -> None:
    seconds: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        generate(top / "music", files)
        with serving(top / "data") as api, timed("Slipmat, until searchable", files, seconds):
            api.scan(top / "music")
            assert api.get("/api/tracks", q="title", limit=1)["total"] == files
        ours = child_cpu_seconds()
        click.echo(f"  {ours:.1f} s of CPU, with the server's start-up")
        if beet:
            (top / "config.yaml").write_text(f"plugins: []\ndirectory: {top}/unused\nlibrary: {top}/beets.db\n")
            command = [beet, "import", "--noautotag", "--nocopy", "--nowrite", "--quiet", top / "music"]
            with timed("beet import", files, seconds):
                subprocess.run(command, env=os.environ | {"BEETSDIR": scratch}, check=True, capture_output=True)
            click.echo(f"  {child_cpu_seconds() - ours:.1f} s of CPU")
            with closing(sqlite3.connect(top / "beets.db")) as imported:
                assert imported.execute("SELECT COUNT(*) FROM items").fetchone() == (files,)
            click.echo(f"Slipmat is {seconds['beet import'] / seconds['Slipmat, until searchable']:.1f} times as fast")


@main.command()
@click.option("--files", default=100_000)
@click.option("--rounds", default=7)
def unchanged(files: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        for number in range(files):
            noise(top / "music" / place(number, ".wav"), frames=400)
        with (
            serving(top / "data") as api,
            closing(sqlite3.connect(DataFolder(top / "data").log(Source.LIBRARY))) as log,
        ):
            with timed("First scan", files, {}):
                library_id = api.scan(top / "music")
            count_events = "SELECT COUNT(*) FROM stored_events"
            (events_before,), walks, scans = log.execute(count_events).fetchone(), [], []
            for _ in range(rounds):
                started = time.perf_counter()
                walk(str(top / "music"))
                walked = time.perf_counter()
                ended = api.finish(api.post(f"/api/libraries/{library_id}/scan"))
                walks.append(walked - started)
                scans.append(time.perf_counter() - walked)
                assert (ended["status"], ended["done"]) == ("completed", 0), "It opened files"
            events = (log.execute(count_events).fetchone()[0] - events_before) / rounds
    plain, ours = statistics.median(walks), statistics.median(scans)
    click.echo(
        f"Median of {rounds}: scandir and stat {plain:.3f} s, rescan over HTTP {ours:.3f} s, {ours / plain:.2f} times"
    )
    click.echo(f"A rescan opens no file and saves {events:g} events")


if __name__ == "__main__":
    main()
