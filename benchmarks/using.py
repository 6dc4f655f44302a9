"""What a DJ does to a library that is already there, in either mode: requests, pages and work on every track."""

import random
import statistics
import string
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from benchmarks import made_up_library
from benchmarks.measuring import show, time_calls, timed
from slipmat_gateway.projections.tracks import SORTABLE
from slipmat_shared.music.keys import Key
from tests.support.server import Client
from tests.web.chromium import open_browser

EDIT_EVERY_SECONDS = 0.25


def requests(server: Client, chance: random.Random) -> dict[str, Callable[[], object]]:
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


def time_pages(server: Client) -> None:
    """From asking Chromium for a page to the moment that it shows its content."""
    content = {
        "/library": ".track-rows .title-cell a",
        "/library/queue": "#jobs li",
        "/library/albums": "#albums li",
        f"/library/tracks/{server.get('/api/tracks')['items'][0]['id']}": "#matches li",
    }
    with open_browser() as browser:
        headers = {"Authorization": server.http.headers["authorization"]}
        page = browser.new_page(base_url=str(server.http.base_url), extra_http_headers=headers)

        def visit(path: str) -> None:
            page.goto(path, wait_until="commit")
            page.wait_for_function("selector => document.querySelector(selector)", arg=content[path])

        time_calls({f"page {path[:15]}": partial(visit, path) for path in content}, "in Chromium", repeats=20)

        total = server.get("/api/tracks")["total"]

        def visit_last_track() -> None:
            visit("/library")
            page.keyboard.press("End")
            page.wait_for_function("row => document.querySelector(`.cursor[data-index='${row}']`)", arg=total - 1)

        time_calls({"page /library, then End": visit_last_track}, "in Chromium", repeats=10)


def time_bulk_work(server: Client) -> None:
    tracks = server.get("/api/tracks")["total"]
    with timed("export the catalog", tracks), server.http.stream("GET", "/api/export/catalog") as stream:
        for _ in stream.iter_raw():
            pass
    edited = server.get("/api/tracks")["items"]
    server.post("/api/jobs/cancel")
    work = {
        "label every track": lambda: server.call(
            "PATCH", "/api/tracks", json={"search": "", "add_labels": [str(time.time())]}
        ),
        "queue every track": lambda: server.post("/api/jobs", {"search": ""}),
        "cancel every job": lambda: server.post("/api/jobs/cancel"),
        "rebuild the read models": lambda: server.post("/api/rebuild"),
    }
    for what, do in work.items():
        with editing_meanwhile(server, [track["id"] for track in edited]), timed(what, tracks):
            do()


@contextmanager
def editing_meanwhile(server: Client, track_ids: list[str]) -> Iterator[None]:
    """Times the edits that another person makes, a few a second, for as long as the block lasts."""
    milliseconds: list[float] = []
    stop = threading.Event()

    def edit() -> None:
        while len(milliseconds) < 2 or not stop.wait(EDIT_EVERY_SECONDS):
            start = time.perf_counter()
            server.call("PATCH", f"/api/tracks/{random.choice(track_ids)}", json={"year": random.randint(1, 2027)})
            milliseconds.append(1000 * (time.perf_counter() - start))

    with ThreadPoolExecutor() as thread:
        editing = thread.submit(edit)
        try:
            yield
        finally:
            stop.set()
        editing.result()
    p95 = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    figures = f"median {statistics.median(milliseconds):.0f} ms, p95 {p95:.0f} ms, longest {max(milliseconds):.0f} ms"
    show("  another edit meanwhile", figures)
