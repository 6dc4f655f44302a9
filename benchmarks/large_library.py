"""Times an embedded server that holds many tracks, over HTTP and from the command line.

python -m benchmarks.large_library --tracks 100000 --music FOLDER
"""

import random
import statistics
import string
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import psutil

from benchmarks import made_up_library
from slipmat_gateway.projections.tracks import SORTABLE
from slipmat_shared.music.keys import Key
from tests.support.command import Process, serving, slipmat

REQUESTS = 60
IDLE_SECONDS = 20


def show(what: str, figure: str) -> None:
    click.echo(f"{what:<52}{figure}")


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    show(what, f"{time.perf_counter() - start:.2f} s")


def requests(server: Process, chance: random.Random) -> dict[str, Callable[[], object]]:
    """Each call makes one request with new random arguments."""
    tracks, cursor, cursors = [], None, []
    while not cursors or cursor:
        page = server.get("/api/tracks", limit=1000, cursor=cursor, sort="artist")
        cursors.append(cursor)
        tracks, cursor = [*tracks, *page["items"][::50]], page["next_cursor"]

    def get(path: str, **parameters: object) -> None:
        server.http.get(path, params={k: v for k, v in parameters.items() if v is not None}).raise_for_status()

    def typed() -> str:
        words = chance.choice(tracks)[chance.choice(("title", "artist"))]
        return words[: chance.randint(2, len(words))]

    def filters() -> dict[str, object]:
        low = chance.randint(90, 150)
        options = [
            {"bpm_min": low, "bpm_max": low + chance.randint(2, 20), "half_double": chance.random() < 0.5},
            {"key": chance.choice(list(Key)).camelot, "compatible": chance.random() < 0.5},
            {"genre": chance.choice(made_up_library.GENRES)},
            {"energy_min": chance.randint(1, 9)},
            {"review": "needs_review"},
            {"vocals": True},
        ]
        return {
            name: value for option in chance.sample(options, chance.randint(1, 3)) for name, value in option.items()
        }

    def order() -> str:
        return chance.choice(("", "-")) + chance.choice(SORTABLE)

    def track() -> str:
        return chance.choice(tracks)["id"]

    return {
        "search, as typed": lambda: get("/api/tracks", q=typed()),
        "search, one letter": lambda: get("/api/tracks", q=chance.choice(string.ascii_lowercase)),
        "filters, any order": lambda: get("/api/tracks", **filters(), sort=order()),
        "no filter, any order": lambda: get("/api/tracks", sort=order()),
        "deep page": lambda: get("/api/tracks", sort="artist", cursor=chance.choice(cursors)),
        "albums": lambda: get("/api/albums"),
        "queue": lambda: get("/api/queue"),
        "jobs": lambda: get("/api/jobs"),
        "track": lambda: get(f"/api/tracks/{track()}"),
        "track page": lambda: get(f"/library/tracks/{track()}"),
        "similar": lambda: get(f"/api/tracks/{track()}/similar"),
        "next track": lambda: get(f"/api/tracks/{track()}/next"),
        "edit one track": lambda: server.call(
            "PATCH", f"/api/tracks/{track()}", json={"year": chance.randint(1, 2027)}
        ),
    }


def time_requests(calls: dict[str, Callable[[], object]], while_: str) -> None:
    for what, call in calls.items():
        milliseconds = []
        for _ in range(REQUESTS):
            start = time.perf_counter()
            call()
            milliseconds.append(1000 * (time.perf_counter() - start))
        p95 = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
        show(f"{what}, {while_}", f"median {statistics.median(milliseconds):.0f} ms, p95 {p95:.0f} ms")


def show_footprint(server: Process, when: str) -> None:
    memory = psutil.Process(server.process.pid).memory_info()
    show(f"memory {when}", f"{memory.rss / 1e6:.0f} MB resident")


def time_bulk_work(server: Process, data: Path) -> None:
    with timed("export the catalog"), server.http.stream("GET", "/api/export/catalog") as stream:
        for _ in stream.iter_raw():
            pass
    with timed("label every track"):
        server.call("PATCH", "/api/tracks", json={"search": "", "add_labels": [str(time.time())]})
    with timed("queue every track"):
        server.post("/api/jobs", {"search": ""})
    with timed("cancel every job"):
        server.post("/api/jobs/cancel")
    with timed("slipmat rebuild"):
        slipmat(data, "rebuild")
    with timed("slipmat backup"):
        slipmat(data, "backup", data / "backup.zip")
    show_footprint(server, "after all that")


@click.command(help=__doc__)
@click.option("--tracks", default=10_000, show_default=True)
@click.option("--music", type=click.Path(exists=True, path_type=Path), help="Keeps analysis busy for a minute or more.")
@click.option("--data", type=click.Path(path_type=Path), help="Keep the made-up library here, to use again.")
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
            time_requests(calls, "idle")
            show_footprint(server, "after those requests")
            show("CPU when idle", f"{psutil.Process(server.process.pid).cpu_percent(IDLE_SECONDS):.1f}% of a core")
            if music:
                library = server.scan(music.absolute())
                time_requests(calls, "analysing")
                show("tracks still waiting at the end (must be over 0)", str(server.get("/api/queue")["remaining"]))
                server.finish(server.call("DELETE", f"/api/libraries/{library}"))
        if bulk:
            with serving(data, "--no-analysis") as server:
                time_bulk_work(server, data)


if __name__ == "__main__":
    main()
