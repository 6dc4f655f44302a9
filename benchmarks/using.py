"""What a DJ does to a library that is already there, in either mode: requests, pages and work on every track."""

import random
import string
import time
from collections.abc import Callable
from functools import partial

from benchmarks import made_up_library
from benchmarks.measuring import time_calls, timed
from slipmat_gateway.projections.tracks import SORTABLE
from slipmat_shared.music.keys import Key
from tests.support.server import Client
from tests.web.chromium import open_browser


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


def time_bulk_work(server: Client) -> None:
    tracks = server.get("/api/tracks")["total"]
    with timed("export the catalog", tracks), server.http.stream("GET", "/api/export/catalog") as stream:
        for _ in stream.iter_raw():
            pass
    with timed("label every track", tracks):
        server.call("PATCH", "/api/tracks", json={"search": "", "add_labels": [str(time.time())]})
    server.post("/api/jobs/cancel")
    with timed("queue every track", tracks):
        server.post("/api/jobs", {"search": ""})
    with timed("cancel every job", tracks):
        server.post("/api/jobs/cancel")
    with timed("rebuild the read models", tracks):
        server.post("/api/rebuild")
