"""200 tracks in 3 workspaces, through the Compose file's processes, while everything that can crash does."""

import asyncio
import json
import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import aio_pika
import pymongo
import pytest

from tests.cluster.harness import Cluster, patiently
from tests.deploy.rendering import compose_containers, compose_services
from tests.support.audio import write_tone
from tests.support.waiting import eventually

SEED = int(os.environ.get("SLIPMAT_TEST_SEED", "1"))
TRACKS = {"ada": 120, "ben": 60, "cleo": 20}
SPOILT = {"0.wav": ("failed", "file_unreadable"), "1.wav": ("failed", "undecodable"), "2.wav": ("cancelled", None)}
GOOD = sum(TRACKS.values()) - len(TRACKS) * len(SPOILT)


@pytest.fixture
def cluster(request, tool, tmp_path, postgres, rabbitmq, mongodb):
    for server in (postgres, rabbitmq, mongodb):
        server.require_control()
    containers = compose_containers(compose_services(tool, tmp_path))
    # A watcher would sometimes notice the spoilt files before a worker does, and rightly cancel their jobs.
    containers["library"].environment["SLIPMAT_WATCH"] = "false"
    with Cluster(containers, tmp_path, request, [Path(__file__).with_name("hurried.py")]).running() as cluster:
        yield cluster


@pytest.mark.timeout(900)
def test_no_job_is_lost_or_applied_twice_whatever_crashes(cluster):
    services = {
        name: cluster.start(name) for name in ("gateway", "library", "catalog", "exchange", "analysis", "indexer")
    }
    spares = {name: cluster.start(name) for name in ("gateway", "catalog", "analysis")}
    seeds = iter(range(sum(TRACKS.values())))
    for user, size in TRACKS.items():
        for number in range(size):
            write_tone(cluster.music / user / f"{number}.wav", next(seeds), seconds=1, channels=1)
    cluster.wait_until_ready()
    users = {user: cluster.client(spares["gateway"], user) for user in TRACKS}
    for user, client in users.items():
        client.scan(cluster.music / user)
        (cluster.music / user / "0.wav").unlink()
        (cluster.music / user / "1.wav").write_bytes(b"no longer audio")
        client.post(f"/api/jobs/{jobs_by_path(client)['2.wav'][1]['id']}/cancel")

    cause_faults(cluster, services, {stage: cluster.start(stage) for stage in ("native", "neural")})
    cluster.wait_until_ready()
    for client in users.values():
        eventually(lambda client=client: patiently(lambda: client.get("/api/queue"))["remaining"] == 0, seconds=300)

    completed, failed = set(), set()
    for user, client in users.items():
        found = jobs_by_path(client)
        expected = {f"{number}.wav": ("completed", None) for number in range(TRACKS[user])} | SPOILT
        assert {path: (job["state"], job["reason"]) for path, (_, job) in found.items()} == expected
        good = {track["id"] for track, job in found.values() if job["state"] == "completed"}
        for track, job in found.values():
            assert track["revision"] == job["current_revision"] == job["input_revision"] + 2 * (track["id"] in good)
        completed |= good
        failed |= {job["id"] for _, job in found.values() if job["state"] == "failed"}
        similar = client.get(f"/api/tracks/{min(good)}/similar", limit=1000)["items"]
        assert {match["id"] for match in similar} == good - {min(good)}

    measured = Counter(event["track_id"] for event in cluster.events("catalog", "catalog.track_measured.v2"))
    finished = Counter(event["job"]["track_id"] for event in cluster.events("analysis", "analysis.job_completed.v1"))
    assert (measured, finished) == (dict.fromkeys(completed, 2), dict.fromkeys(completed, 1))
    assert "lease_expired" in {
        event["job"]["reason"] for event in cluster.events("analysis", "analysis.stage_failed.v1")
    }
    assert asyncio.run(failed_queue(cluster)) == failed

    generation, projected = read_models(cluster)
    cluster.execute("gateway", "rebuild")
    new_generation, rebuilt = read_models(cluster)
    assert new_generation != generation
    assert len(rebuilt["tracks"]) == len(rebuilt["jobs"]) == sum(TRACKS.values())
    assert projected == rebuilt
    assert cluster.logged_errors() == []


def cause_faults(cluster, services, workers):
    """Each comes when a seeded number of stages are done. Workers die early, while their stage still has work."""
    chance, restarts = random.Random(SEED), []
    with ThreadPoolExecutor() as background:
        early = [partial(kill_while_busy, cluster, stage, pod) for stage, pod in workers.items()]
        others = [
            *(partial(kill, pod) for pod in services.values()),
            *(partial(crash, server) for server in (cluster.rabbitmq, cluster.postgres)),
            lambda: restarts.append(background.submit(crash, cluster.mongodb)),  # analysis does not wait for it
        ]
        plan = [(chance.randrange(1, GOOD // 2), fault) for fault in early]
        plan += [(chance.randrange(1, 2 * GOOD), fault) for fault in others]
        for stages, fault in sorted(plan, key=lambda step: step[0]):
            eventually(lambda stages=stages: stages_done(cluster) >= stages, seconds=240)
            assert stages_done(cluster) < 3 * GOOD, "The work ended before the faults did"
            fault()
        restarts[0].result()


def jobs_by_path(client):
    jobs = {job["track_id"]: job for job in client.items("/api/jobs")}
    return {track["path"]: (track, jobs[track["id"]]) for track in client.tracks()}


def stages_done(cluster):
    topics = ["analysis.stage_completed.v1", "analysis.job_completed.v1"]
    return cluster.query("SELECT count(*) FROM analysis.stored_events WHERE topic = ANY(%s)", topics)[0][0]


def kill(pod):
    pod.kill()
    pod.start()


def kill_while_busy(cluster, stage, pod):
    """Frozen first, so that it is sure to die holding a lease, and on a first attempt."""

    def attempts_under_lease():
        latest = """
            SELECT DISTINCT ON (originator_id) state FROM analysis.leases JOIN analysis.stored_events
            ON originator_id = 'job/' || name ORDER BY originator_id, originator_version DESC"""
        runs = [run for (state,) in cluster.query(latest) for run in json.loads(state)["event"]["job"]["stages"]]
        return {run.get("attempts") for run in runs if run["stage"] == stage and "finished_at" not in run}

    def frozen_with_a_lease():
        pod.signal_group(signal.SIGSTOP)
        time.sleep(0.3)  # for the ledger to take what the worker has already sent
        if attempts_under_lease() - {None} == {1}:
            return True
        pod.signal_group(signal.SIGCONT)
        return False

    eventually(frozen_with_a_lease)
    kill(pod)


def crash(server):
    with server.crashed():
        time.sleep(1)


async def failed_queue(cluster):
    async with await aio_pika.connect(cluster.rabbitmq.url) as connection:
        queue = await (await connection.channel()).get_queue(f"{cluster.name}.failed")
        messages = [await queue.get() for _ in range(queue.declaration_result.message_count)]
        return {json.loads(message.body)["job_id"] for message in messages}


def read_models(cluster):
    """The current generation's name, and its rows by table."""
    with pymongo.MongoClient(cluster.mongodb_url) as client:
        database = client.get_default_database()
        generation = database.generations.find_one({"current": True}, sort=[("since", -1)])["_id"]
        return generation, {
            name.partition(".")[2]: rows
            for name in database.list_collection_names()
            if name.startswith(generation)
            and (rows := list(database[name].find({"_live": True}, {"_stamp": False}, sort=[("_id", 1)])))
        }
