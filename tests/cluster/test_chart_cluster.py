"""The processes that the chart renders, with the real waits."""

import os
import shutil
import subprocess
import sys

import pytest

from slipmat_shared.errors import Refusal
from tests.cluster.harness import Cluster, patiently
from tests.deploy.rendering import chart_containers, chart_objects, example_secret
from tests.support.audio import write_beat, write_tone
from tests.support.command import slipmat
from tests.support.servers_local import free_port
from tests.support.snapshot import fill, human_work
from tests.support.waiting import eventually

SERVICES = ("gateway", "library", "catalog", "exchange", "analysis", "indexer")


@pytest.fixture
def cluster(request, tool, tmp_path_factory):
    objects = chart_objects(tool, {"music": [{"claim": "pool", "path": "/music"}]})
    with Cluster(
        chart_containers(objects, example_secret), tmp_path_factory.mktemp("cluster"), request
    ).running() as cluster:
        yield cluster


@pytest.mark.timeout(600)
def test_a_cluster_rides_out_a_rolling_update_and_a_broker_outage(cluster):
    pods = {name: cluster.start(name) for name in SERVICES}
    write_beat(cluster.music / "beat.wav", bpm=126, seconds=20)
    write_tone(cluster.music / "tone.flac", seconds=1)
    cluster.wait_until_ready()
    ada = cluster.client(pods["gateway"], "ada")

    with pytest.raises(Refusal, match="operator allows"):
        ada.scan(cluster.folder)
    ada.scan(cluster.music)
    assert ada.call(
        "POST", "/api/uploads", files={"files": ("up.mp3", write_tone(cluster.folder / "up.mp3", 1).read_bytes())}
    )
    eventually(lambda: pods["analysis"].metric("slipmat_stage_backlog", stage="native") == 3)
    assert pods["gateway"].metric("slipmat_command_seconds_count", command="library.scan_library", status="200") == 1

    roll_out_during_a_stage(cluster, pods)
    assert ada.drain()["completed"] == 3
    assert {run["attempts"] for job in ada.items("/api/jobs") for run in job["stages"]} == {1}
    (track,) = ada.tracks(q="beat")
    assert track["bpm"] == pytest.approx(126, abs=0.1)
    assert ada.http.get(f"/api/tracks/{track['id']}/audio").is_success
    assert cluster.client(pods["gateway"], "ben").tracks() == []
    assert {stage for worker in ada.get("/api/queue")["workers"] for stage in worker["stages"]} == {
        "native",
        "neural",
        "index",
    }

    ride_out_a_broker_outage(cluster, pods, ada, track)
    assert [pod.stop() for pod in pods.values()] == [0] * len(pods)
    assert cluster.logged_errors() == []


def roll_out_during_a_stage(cluster, pods):
    pods["native"] = cluster.start("native")
    # Its first stage is slow, since the worker has yet to load its libraries.
    eventually(lambda: cluster.query("SELECT 1 FROM analysis.leases"))
    assert pods["native"].stop() == 0
    assert cluster.query("SELECT 1 FROM analysis.leases") == []

    pods |= {stage: cluster.start(stage) for stage in ("native", "neural")}
    replacements = {name: cluster.start(name) for name in ("library", "catalog", "analysis")}
    for name, replacement in replacements.items():
        replacement.wait_until_ready()
        assert pods[name].stop() == 0
    pods |= replacements


def ride_out_a_broker_outage(cluster, pods, client, track):
    review = {"expected_revision": track["revision"], "bpm": 63}
    with cluster.rabbitmq.crashed():
        (job,) = client.post("/api/jobs", {"track_ids": [track["id"]], "mode": "index"})["items"]
        assert job["state"] == "queued"
        assert client.get("/api/queue")["counts"]["queued"] == 1
        assert client.http.get(f"/library/tracks/{track['id']}").is_success
        assert client.http.post(f"/api/tracks/{track['id']}/review", json=review).status_code == 503
        eventually(lambda: pods["catalog"].probe("/readyz").status_code == 503)
        assert pods["catalog"].probe("/healthz").is_success
        assert pods["gateway"].probe("/readyz").is_success
    eventually(lambda: client.get(f"/api/jobs/{job['id']}")["state"] == "completed")
    assert client.get(f"/api/tracks/{track['id']}")["revision"] == track["revision"]
    assert patiently(lambda: client.post(f"/api/tracks/{track['id']}/review", review))["bpm"] == 63


def test_a_backup_moves_an_embedded_library_into_a_workspace(cluster, analysing_server, settings, tmp_path):
    gateway, *_ = (cluster.start(name) for name in SERVICES)
    fill(analysing_server, tmp_path / "home")
    slipmat(settings.data_dir, "backup", tmp_path / "backup.zip")
    shutil.copytree(tmp_path / "home", cluster.music / "ada")
    cluster.wait_until_ready()
    ada = cluster.client(gateway, "ada")
    target = ("--to", ada.http.base_url, "--token", ada.http.headers["authorization"].split()[1])
    moved = f"{tmp_path / 'home'}={cluster.music / 'ada'}"
    slipmat(tmp_path / "unused", "restore", tmp_path / "backup.zip", *target, "--map", moved)
    assert human_work(ada) == human_work(analysing_server)
    assert cluster.client(gateway, "ben").tracks() == []


@pytest.mark.parametrize(
    ("service", "settings", "complaint"),
    [
        ("catalog", {}, "Set SLIPMAT_BROKER_URL"),
        ("schemas", {}, "Set SLIPMAT_LIBRARY_POSTGRES_URL"),
        ("gateway", {"SLIPMAT_BROKER_URL": "amqp://127.0.0.1:{closed}/"}, "does not start without sign-in"),
    ],
)
def test_a_process_names_the_setting_that_it_lacks(service, settings, complaint):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SLIPMAT_")}
    environment |= {name: value.format(closed=free_port()) for name, value in settings.items()}
    command = [sys.executable, "-m", "slipmat", "run", service]
    done = subprocess.run(
        command, timeout=60, env=environment | {"SLIPMAT_HEALTH_PORT": "0"}, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert complaint in done.stderr.splitlines()[-1]
