"""Times a bulk edit and its undo on an embedded server, and how long another edit waits meanwhile.

python -m benchmarks.editing --tracks 100000
"""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import click

from benchmarks.made_up_server import data_option, made_up_server, tracks_option
from benchmarks.measuring import show, timed
from tests.support.server import Client

UNDONE_TRACKS = 10_000
PAUSE_SECONDS = 0.1


def time_tagging(server: Client, tracks: int) -> None:
    """The other edit is timed to its answer, which comes once reads show it."""
    other, waits = f"/api/tracks/{server.get('/api/tracks')['items'][0]['id']}", []
    edit = {"search": "", "add_labels": [str(time.time())]}
    with ThreadPoolExecutor(1) as thread, timed("tag every track", tracks):
        tagging = thread.submit(server.call, "PATCH", "/api/tracks", json=edit)
        while not tagging.done():
            start = time.perf_counter()
            server.call("PATCH", other, json={"year": 1000 + len(waits)})
            waits.append(1000 * (time.perf_counter() - start))
            time.sleep(PAUSE_SECONDS)
        assert tagging.result() == {"changed": tracks}
    waits.sort()
    middle, high = waits[len(waits) // 2], waits[len(waits) * 95 // 100]
    show("another edit meanwhile", f"median {middle:.0f} ms, p95 {high:.0f} ms, longest {waits[-1]:.0f} ms")


def time_undo(server: Client) -> None:
    ids = [track["id"] for track in islice(server.items("/api/tracks"), UNDONE_TRACKS)]
    edited = server.http.patch("/api/tracks", json={"track_ids": ids, "details": {"genre": str(time.time())}})
    with timed(f"undo an edit of {len(ids):,} tracks", len(ids)):
        undone = server.finish(server.post(f"/api/activity/{edited.headers['Slipmat-Action']}/undo"))
    assert undone["result"]["changed"] == len(ids)


@click.command(help=__doc__)
@tracks_option
@data_option
def main(tracks: int, data: Path | None) -> None:
    with made_up_server(tracks, data) as (server, _):
        time_tagging(server, server.get("/api/tracks")["total"])
        time_undo(server)


if __name__ == "__main__":
    main()
