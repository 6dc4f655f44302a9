"""Many DJs on one cluster: what one of them feels of the others, and how much work the databases do for each.

    python -m benchmarks.many_djs [--workspaces 200] [--tracks 500] [--large 100000] [--files 2000]

The Compose file's processes run on real servers, all on this machine, under pytest, whose fixtures start them. The
made-up tracks have tags, and no audio or jobs. The counts do not depend on the machine, and the times do.
"""

import json
import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import click
import pymongo
import pytest

from benchmarks import made_up_files
from benchmarks.made_up_library import GENRES, Names
from benchmarks.measuring import show, timed
from slipmat_analysis.ledger.application import Ledger
from slipmat_catalog.application import Catalog
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.settings import Settings
from slipmat_shared.storage.postgres import PostgresDatabase
from tests.cluster.harness import Cluster
from tests.deploy.rendering import compose_containers, compose_services
from tests.exchange.dj import collection, entry
from tests.support.audio import write_tone
from tests.support.server import Client
from tests.support.tracks import audio_file, new_track
from tests.support.waiting import eventually

IDLE_SAMPLES = 200
MOST_SAMPLES = 300
"""Beside long work. The DJ then leaves, and the rest of that work is done alone."""
PAUSE_SECONDS = 0.1
COUNTED_REPEATS = 10
STREAMS, STREAM_SECONDS = 20, 8

Calls = dict[str, Callable[[], object]]


def test_many_djs(request, tool, tmp_path) -> None:
    sizes, chance = json.loads(os.environ["SIZES"]), random.Random(0)
    containers = compose_containers(compose_services(tool, tmp_path))
    containers["gateway"].environment["SLIPMAT_REQUESTS_PER_MINUTE"] = "1000000"
    with Cluster(containers, tmp_path, request).running() as cluster:
        gateway, analysis, *_ = map(cluster.start, ("gateway", "analysis", "library", "catalog", "exchange"))
        made_up_files.generate(cluster.music, sizes["files"])
        cluster.wait_until_ready()
        quiet, busy = (cluster.client(gateway, name) for name in ("quiet", "busy"))
        busy.http.timeout = None

        analysis.stop()
        add_tracks(cluster, {workspace_of(cluster, quiet): sizes["tracks"]}, chance)
        calls = requests(quiet, chance)
        count_reads(cluster, calls, "alone")
        others = {new_id(): sizes["tracks"] for _ in range(sizes["workspaces"] - 1)}
        with timed("store and project the others' tracks", sum(others.values()) + sizes["large"]):
            add_tracks(cluster, others | {workspace_of(cluster, busy): sizes["large"]}, chance)
        analysis.start()
        cluster.wait_until_ready()
        count_reads(cluster, calls, f"among {sizes['workspaces'] + 1}")
        count_reads(cluster, requests(busy, chance), f"with {sizes['large']:,}")
        count_stream_reads(cluster, quiet, requests(busy, chance)["edit"])

        time_beside_long_work(cluster, busy, calls, sizes["files"])
        count_projection_writes(cluster, calls["edit"])
        count_tracks_ahead(cluster, quiet)


def workspace_of(cluster: Cluster, client: Client) -> str:
    user = client.get("/api/me")["user"]
    return cluster.query("SELECT workspace FROM gateway.accounts WHERE user_id = %s", user)[0][0]


def add_tracks(cluster: Cluster, counts: dict[str, int], chance: random.Random) -> None:
    """Straight into the catalog's log, and past the ledger. Returns once the read models show them."""
    names, settings = Names(chance), Settings(data_dir=cluster.folder / "data")
    with ExitStack() as stack:
        catalog, ledger = (
            kind(stack.enter_context(closing(PostgresDatabase(cluster.database_url(name), name))), settings)
            for kind, name in ((Catalog, "catalog"), (Ledger, "analysis"))
        )
        for workspace, count in counts.items():
            library_id = new_id()
            for start in range(0, count, 500):
                tracks = [
                    new_track(
                        workspace,
                        file=audio_file(library_id=library_id),
                        bpm=chance.randint(90, 150),
                        key=f"{chance.randint(1, 12)}A",
                        title=names.phrase(3),
                        artist=names.phrase(2),
                        genre=chance.choice(GENRES),
                    )
                    for _ in range(start, min(start + 500, count))
                ]
                with catalog.transaction():
                    catalog.save(*tracks)
        with ledger.transaction():
            ledger.move_cursor(Source.CATALOG, head := catalog.head())
    with pymongo.MongoClient(cluster.mongodb_url) as mongo:
        generations = mongo.get_default_database().generations
        eventually(lambda: generations.find_one({"positions.catalog": {"$gte": head}}), seconds=4 * 3600)


def requests(client: Client, chance: random.Random) -> Calls:
    tracks = client.get("/api/tracks", limit=200)["items"]
    return {
        "search": lambda: client.get("/api/tracks", q=chance.choice(tracks)["title"][: chance.randint(3, 12)]),
        "filter": lambda: client.get("/api/tracks", bpm_min=(bpm := chance.randint(90, 146)), bpm_max=bpm + 4),
        "edit": lambda: client.call("PATCH", f"/api/tracks/{chance.choice(tracks)['id']}", json={"comment": new_id()}),
    }


@contextmanager
def profiled(cluster: Cluster) -> Iterator[list[dict]]:
    """Fills the list with MongoDB's own record of each operation on the read models' rows."""
    operations: list[dict] = []
    with pymongo.MongoClient(cluster.mongodb_url) as mongo:
        database = mongo.get_default_database()
        database.drop_collection("system.profile")
        database.create_collection("system.profile", capped=True, size=64 << 20)
        database.command("profile", 2)
        yield operations
        database.command("profile", 0)
        # The projector looks for parked work every few seconds, whatever anybody does.
        operations += database["system.profile"].find({"ns": {"$regex": r"\.generation_\w+\.(?!parked)"}})


def count_reads(cluster: Cluster, calls: Calls, when: str) -> None:
    for what, call in calls.items():
        with profiled(cluster) as operations:
            for _ in range(COUNTED_REPEATS):
                call()
        keys, documents = (sum(each.get(name, 0) for each in operations) for name in ("keysExamined", "docsExamined"))
        queries, keys, documents = (total / COUNTED_REPEATS for total in (len(operations), keys, documents))
        show(f"{what}, {when}", f"{queries:.1f} queries, {keys:,.0f} keys and {documents:,.0f} documents examined")


def count_stream_reads(cluster: Cluster, client: Client, others_edit: Callable[[], object]) -> None:
    with ExitStack() as streams:
        lines = [streams.enter_context(client.http.stream("GET", "/api/events")).iter_lines() for _ in range(STREAMS)]
        for stream in lines:
            next(line for line in stream if line.startswith("data:"))
        with profiled(cluster) as operations:
            until = time.monotonic() + STREAM_SECONDS
            while time.monotonic() < until:
                others_edit()
    workspace = workspace_of(cluster, client)
    own = [each for each in operations if workspace in str(each.get("command"))]
    show("an open event stream, while another DJ edits", f"{len(own) / STREAMS / STREAM_SECONDS:.1f} queries a second")


def time_beside_long_work(cluster: Cluster, busy: Client, calls: Calls, files: int) -> None:
    def import_work() -> None:
        cue = '<POSITION_MARK Start="0.1" Num="0"/>'
        entries = [entry(path, cue, Rating=255) for path in sorted(cluster.music.rglob("*.*"))]
        busy.finish(busy.call("POST", "/api/imports", params={"name": "all.xml"}, content=collection(*entries)))

    def label_everything() -> None:
        busy.finish(busy.call("PATCH", "/api/tracks", json={"search": "", "add_labels": ["all"], "wait": False}))

    timed_calls = {what: calls[what] for what in ("search", "edit")}
    idle = p95_while(timed_calls, lambda: True, IDLE_SAMPLES)
    for what, milliseconds in idle.items():
        show(f"{what}, idle", f"p95 {milliseconds:.0f} ms")
    long_work = {
        f"scans {files:,} files": lambda: busy.scan(cluster.music),
        f"imports {files:,} tracks": import_work,
        "labels every track": label_everything,
    }
    for name, work in long_work.items():
        with ThreadPoolExecutor() as thread, timed(f"another DJ {name}"):
            working = thread.submit(work)
            beside = p95_while(timed_calls, lambda working=working: not working.done(), MOST_SAMPLES)
            working.result()
        for what, milliseconds in beside.items():
            show(f"  {what} meanwhile", f"p95 {milliseconds:.0f} ms, {milliseconds / idle[what]:.1f} times idle")


def p95_while(calls: Calls, goes_on: Callable[[], bool], most: int) -> dict[str, float]:
    milliseconds: dict[str, list[float]] = {what: [] for what in calls}
    while (samples := len(milliseconds["edit"])) < 2 or (samples < most and goes_on()):
        for what, call in calls.items():
            start = time.perf_counter()
            call()
            milliseconds[what].append(1000 * (time.perf_counter() - start))
        time.sleep(PAUSE_SECONDS)
    return {what: statistics.quantiles(times, n=20, method="inclusive")[-1] for what, times in milliseconds.items()}


def count_projection_writes(cluster: Cluster, edit: Callable[[], object]) -> None:
    for gateways in (1, 2):
        if gateways == 2:
            cluster.start("gateway").wait_until_ready()
        with profiled(cluster) as operations:
            for _ in range(COUNTED_REPEATS):
                edit()
        writes = sum(each["op"] in ("insert", "update", "remove") for each in operations)
        figures = f"{len(operations) / COUNTED_REPEATS:.1f} operations, {writes / COUNTED_REPEATS:.1f} of them writes"
        show(f"an edit, with {gateways} gateway{'s' * (gateways > 1)}", figures)


def count_tracks_ahead(cluster: Cluster, client: Client) -> None:
    """The scan has left the other DJ a backlog. One worker with one slot takes the native stage."""

    def jobs(topic: str) -> list[tuple[int, str]]:
        query = "SELECT notification_id, originator_id FROM analysis.stored_events WHERE topic = %s ORDER BY 1"
        return cluster.query(query, f"analysis.{topic}.v1")

    cluster.start("native")
    eventually(lambda: jobs("stage_completed"), seconds=600)
    upload = write_tone(cluster.folder / "new.flac", seconds=1)
    (new,) = client.call("POST", "/api/uploads", files={"files": (upload.name, upload.read_bytes())})["items"]
    queued, started = (
        eventually(lambda topic=topic: next((at for at, job in jobs(topic) if job.endswith(new["track_id"])), None))
        for topic in ("job_queued", "stage_started")
    )
    ahead = sum(queued < at < started for at, _ in jobs("stage_started"))
    waiting = cluster.query("SELECT count(*) FROM analysis.waiting WHERE stage = 'native'")[0][0]
    show("others' tracks that started before a new one", f"{ahead}, of {waiting:,} waiting")


@click.command(help=__doc__)
@click.option("--workspaces", default=200)
@click.option("--tracks", default=500, help="In each of those workspaces.")
@click.option("--large", default=100_000, help="The tracks of one more DJ, who does the long work.")
@click.option("--files", default=2000, help="How many that DJ scans, and imports work onto.")
def main(**sizes: int) -> None:
    os.environ["SIZES"] = json.dumps(sizes)
    os.environ["SLIPMAT_REQUIRE_SERVERS"] = "1"  # or a missing server would pass for a run
    sys.exit(
        pytest.main([__file__, "-qs", "--timeout=0", "-p", "tests.support.servers", "-p", "tests.support.keycloak"])
    )


if __name__ == "__main__":
    main()
