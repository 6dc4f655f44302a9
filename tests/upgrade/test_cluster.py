"""A cluster of the release of format 1 is rolled to today's processes, while a DJ works and analysis runs.

SLIPMAT_TEST_SEED sets the order of the rollout, and SLIPMAT_TEST_TRACKS how many tracks wait for analysis.
"""

import json
import os
import random
from collections import Counter

import pytest

from tests.cluster.harness import Cluster, patiently
from tests.deploy.rendering import chart_containers, chart_objects, example_secret
from tests.support.audio import write_tone
from tests.support.waiting import eventually
from tests.upgrade import library
from tests.upgrade.load import Load

OLD_PARTS = ("gateway", "library", "catalog", "analysis", "indexer", "native", "neural")
SEED = int(os.environ.get("SLIPMAT_TEST_SEED", "1"))
TRACKS = int(os.environ.get("SLIPMAT_TEST_TRACKS", "30"))


class UpgradedCluster(Cluster):
    """Runs the release's code for as long as `release` is set."""

    release = None

    def _command(self, name):
        return self.release.command if self.release else super()._command(name)

    def _environment(self, container):
        return super()._environment(container) | (self.release.environment if self.release else {})


@pytest.mark.timeout(1200)
def test_a_rollout_under_load_loses_nothing(release, request, tool, tmp_path):
    objects = chart_objects(tool, {"music": [{"claim": "pool", "path": "/music"}]})
    containers = chart_containers(objects, example_secret)
    containers["analysis"].environment["SLIPMAT_REANALYSE"] = "false"  # so that each stage has just one result
    cluster = UpgradedCluster(containers, tmp_path, request)
    cluster.release = release
    with cluster.running():
        old = {name: cluster.start(name) for name in OLD_PARTS}
        for number in range(TRACKS):
            write_tone(cluster.music / f"ben/{number}.wav", 100 + number, seconds=1, channels=1)
        cluster.wait_until_ready()
        (cluster.music / "ada").mkdir()
        work = library.do_work(cluster.client(old["gateway"], "ada"), cluster.music / "ada", release.hold_transfers)
        gone = delete_a_workspace(cluster.client(old["gateway"], "cleo"))
        ben = cluster.client(old["gateway"], "ben")
        ben.scan(cluster.music / "ben")
        load = Load(ben, [track["id"] for track in ben.tracks()], tmp_path)

        with load.running():
            eventually(lambda: load.answers[201] > 1)
            gateway = roll_out(cluster, old, load)
            done = load.answers[201]
            eventually(lambda: load.answers[201] > done + 1)
        print(f"Answers: {dict(load.answers)}. The longest wait for a write was {load.longest_wait_seconds:.0f} s.")

        ada, ben = (cluster.client(gateway, user) for user in ("ada", "ben"))
        patiently(lambda: library.check_tracks_and_crates(ada, work))
        library.check_finished_transfers(ada, work)
        library.check_unfinished_transfers(ada, work)
        library.check_work_goes_on(ada, work)
        eventually(lambda: ben.get("/api/queue")["remaining"] == 0, seconds=400)
        load.check(ben)
        assert Counter((job["state"], job["reason"]) for job in ben.items("/api/jobs")) == {
            ("completed", None): len(ben.tracks())
        }
        assert set(results_by_track_and_stage(cluster).values()) == {1}
        mentions = "SELECT 1 FROM catalog.stored_events WHERE position(%s in state) > 0"
        eventually(lambda: not cluster.query(mentions, gone.encode()))
        assert cluster.logged_errors() == []


def delete_a_workspace(client):
    """That release leaves its events in the logs. Returns a name that only they hold."""
    client.post("/api/crates", {"name": "Not to be kept"})
    client.call("DELETE", "/api/me/workspace")
    return "Not to be kept"


def roll_out(cluster, old, load):
    """As Kubernetes does: the schema job first, and each old pod goes once a new one is ready. Returns the gateway."""
    cluster.release = None
    cluster.pods.clear()
    cluster.execute("schemas", *cluster.containers["schemas"].arguments)
    order = [*OLD_PARTS, "exchange"]
    random.Random(SEED).shuffle(order)
    new = {name: cluster.start(name) for name in order}
    while order:
        name = eventually(lambda: next((name for name in order if new[name].is_ready()), None), seconds=300)
        order.remove(name)
        if name == "gateway":
            load.clients = [cluster.client(new[name], "ben")]
        if name in old:
            old[name].stop()
    return new["gateway"]


def results_by_track_and_stage(cluster):
    query = "SELECT state FROM catalog.stored_events WHERE starts_with(topic, 'catalog.track_measured.')"
    records = [json.loads(state) for (state,) in cluster.query(query)]
    return Counter(
        (record["originator_id"], record["event"].get("stage") or record["event"]["track"]["last_result"][1])
        for record in records
    )
