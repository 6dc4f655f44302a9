import json

from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import unavailable
from tests.support.audio import write_tone
from tests.support.tracks import new_track
from tests.support.waiting import eventually


def counts(server):
    return {state: count for state, count in server.get("/api/queue")["counts"].items() if count}


def test_thousands_of_tracks_are_cancelled_queued_and_retried_in_one_request_each(server, add):
    add(*(new_track(bpm=100 + n % 2) for n in range(2000)))
    assert server.post("/api/jobs/cancel") == {"changed": 2000}
    assert server.post("/api/jobs", {"search": "bpm_min=101", "mode": "native"})["total"] == 1000
    assert counts(server) == {"queued": 1000, "cancelled": 1000}
    assert server.post("/api/jobs/retry") == {"changed": 1000}
    assert counts(server) == {"queued": 2000}


def test_refusals_name_their_cause(server, add):
    (track,) = add(new_track())
    (job,) = server.items("/api/jobs")

    def reason(path, body=None):
        response = server.http.post(path, json=body)
        return response.status_code, response.json()["reason"]

    assert reason("/api/jobs", {"track_ids": [track], "mode": "index"}) == (409, "job_active")
    assert reason(f"/api/jobs/{job['id']}/retry") == (409, "not_retryable")
    assert reason(f"/api/tracks/{track}/review", {"expected_revision": 9}) == (409, "stale_revision")
    server.post(f"/api/tracks/{track}/review", {"expected_revision": 1, "bpm": 120, "key": "8a"})
    eventually(lambda: counts(server) == {"failed": 1})
    assert reason(f"/api/jobs/{job['id']}/retry") == (409, "stale")
    assert reason(f"/api/jobs/{job['id']}/cancel") == (409, "job_ended")


def test_jobs_are_accepted_and_shown_as_queued_while_the_bus_is_down(server, add, monkeypatch):
    (track,) = add(new_track())
    server.post("/api/jobs/cancel")

    async def down(*_):
        raise unavailable("The broker is down.")

    with monkeypatch.context() as outage:
        outage.setattr(server.app.bus, "call", down)
        outage.setattr(server.app.bus, "publish", down)
        (job,) = server.post("/api/jobs", {"track_ids": [track], "mode": "native"})["items"]
        assert counts(server) == {"queued": 1}
        assert server.get("/api/jobs")["items"] == server.post("/api/jobs", {"search": "", "mode": "native"})["items"]
        assert server.http.patch(f"/api/tracks/{track}", json={"rating": 1}).status_code == 503
    eventually(lambda: server.app.ledger.cursor(Source.GATEWAY) == 2)
    eventually(lambda: server.get(f"/api/jobs/{job['id']}") and not server.app.gateway.held_jobs("default"))
    assert [listed["id"] for listed in server.items("/api/jobs", state="queued")] == [job["id"]]


def test_live_events_carry_the_queue(server, add):
    with server.http.stream("GET", "/api/events") as stream:
        queues = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(queues)["remaining"] == 0
        add(new_track())
        assert next(queues)["remaining"] == 1


def test_a_selection_of_the_wrong_type_is_the_callers_fault(server):
    response = server.http.post("/api/jobs", json={"search": False})
    assert (response.status_code, response.json()["reason"]) == (422, "invalid_request")


def test_jobs_that_ended_early_can_be_dismissed_and_their_tracks_queued_again(server, add):
    add(new_track(), new_track(), new_track())
    first, *_ = server.items("/api/jobs")
    assert server.http.post(f"/api/jobs/{first['id']}/dismiss").json()["reason"] == "not_dismissable"
    server.post("/api/jobs/cancel")
    server.post(f"/api/jobs/{first['id']}/dismiss")
    assert counts(server) == {"cancelled": 2}
    assert server.post("/api/jobs/dismiss?state=failed") == {"changed": 0}
    assert server.post("/api/jobs/dismiss") == {"changed": 2}
    server.post("/api/rebuild")
    assert counts(server) == {}
    assert server.post("/api/jobs", {"search": ""})["total"] == 3


def test_a_track_whose_file_is_missing_is_neither_queued_nor_retried(server, music):
    write_tone(music / "kept.flac", seconds=1)
    gone = write_tone(music / "gone.flac", seed=1, seconds=1)
    server.scan(music)
    gone.unlink()
    server.scan(music)
    (job,) = server.items("/api/jobs", state="cancelled")
    assert server.http.post(f"/api/jobs/{job['id']}/retry").json()["reason"] == "file_missing"
    assert server.http.post("/api/jobs", json={"track_ids": [job["track_id"]]}).json()["reason"] == "file_missing"
    assert server.post("/api/jobs/retry") == {"changed": 0}
    assert server.post("/api/jobs", {"search": ""})["missing"] == 1
    assert counts(server) == {"queued": 1, "cancelled": 1}
