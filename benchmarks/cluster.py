"""The Compose file's processes on real servers, all on this machine: a scan, requests and bulk work.

    python -m benchmarks.cluster [--files 10000]

It runs under pytest, whose fixtures start the servers. No worker runs, so the tracks have only their tags' figures.
"""

import os
import random
import sys

import click
import pytest

from benchmarks.made_up_files import generate
from benchmarks.measuring import time_calls, timed
from benchmarks.using import requests, time_bulk_work
from tests.cluster.harness import Cluster
from tests.deploy.rendering import compose_containers, compose_services


def test_cluster(request, tool, tmp_path) -> None:
    files = int(os.environ["FILES"])
    with Cluster(compose_containers(compose_services(tool, tmp_path)), tmp_path, request).running() as cluster:
        gateway, *_ = (
            cluster.start(name) for name in ("gateway", "library", "catalog", "exchange", "analysis", "indexer")
        )
        generate(cluster.music, files)
        cluster.wait_until_ready()
        server = cluster.client(gateway, "benchmark")
        server.http.timeout = None
        with timed("first scan, until all are searchable", files):
            server.scan(cluster.music)
        calls = requests(server, random.Random(0))
        time_calls({what: call for what, call in calls.items() if what not in ("similar", "next track")}, "idle", 40)
        time_bulk_work(server)


@click.command(help=__doc__)
@click.option("--files", default=10_000)
def main(files: int) -> None:
    os.environ["FILES"] = str(files)
    os.environ["SLIPMAT_REQUIRE_SERVERS"] = "1"  # or a missing server would pass for a run
    sys.exit(
        pytest.main([__file__, "-qs", "--timeout=0", "-p", "tests.support.servers", "-p", "tests.support.keycloak"])
    )


if __name__ == "__main__":
    main()
