"""Faults in handlers, and data from a newer release, as a user of the whole embedded server meets them."""

import json
from contextlib import closing

import pytest
from eventsourcing.persistence import StoredEvent

from slipmat.data_folder import DataFolder
from slipmat_catalog import service as catalog_service
from slipmat_gateway.read_models.store import Put
from slipmat_shared.contracts.deletions import DeletionApproved
from slipmat_shared.contracts.files import FilesChanged
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import Refusal
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.library.rig import noise
from tests.support.command import slipmat
from tests.support.server import start_server
from tests.support.waiting import eventually


@pytest.fixture
def faults(monkeypatch):
    """The catalog's handlers raise for the types of event that the test puts in this set."""
    kinds, make_host = set(), catalog_service.host

    def fail(_catalog, record):
        if type(record.event) in kinds:
            raise KeyError("a bug")

    def faulty_host(catalog):
        host = make_host(catalog)
        for kind in (FilesChanged, DeletionApproved):
            host._routes._handlers[kind.topic()].insert(0, fail)
        return host

    monkeypatch.setattr(catalog_service, "host", faulty_host)
    return kinds


def held_up(server, accepted):
    path = f"/api/operations/{accepted['operation']}"
    return eventually(lambda: (operation := server.get(path))["reason"] == "parked" and operation)


def start_scan(server, music, files):
    for number in range(files):
        noise(music / f"{number}.wav")
    library = server.post("/api/libraries", {"name": "Music", "path": str(music), "type": "music"})
    return server.post(f"/api/libraries/{library['id']}/scan")


def test_a_scan_waits_for_a_faulty_handler_and_loses_no_file(faults, server, music):
    faults.add(FilesChanged)
    scan = start_scan(server, music, files=40)
    waiting = held_up(server, scan)
    assert waiting["status"] == "running"
    assert "catalog service could not handle an event" in waiting["detail"]

    faults.clear()
    assert server.post("/api/parked/retry") == {"items": [], "unreachable": []}
    assert server.finish(scan)["status"] == "completed"
    assert len(server.tracks()) == 40


def test_a_delete_waits_for_a_faulty_handler_and_the_mended_release_frees_the_library(faults, settings, music):
    faults.add(DeletionApproved)
    with start_server(settings) as server:
        server.finish(start_scan(server, music, files=2))
        deletion = server.post("/api/deletions", {"track_ids": [server.tracks()[0]["id"]]})
        held_up(server, deletion)
    faults.clear()
    with start_server(settings) as server:
        assert server.finish(deletion)["status"] == "completed"
        server.scan(music)
        assert len(server.tracks()) == 1


def test_the_command_line_lists_and_retries_what_is_parked(faults, server, settings, music):
    faults.add(FilesChanged)
    held_up(server, start_scan(server, music, files=1))
    still = slipmat(settings.data_dir, "parked", "retry", check=False)
    assert still.returncode == 1
    assert f"({FilesChanged.topic()})" in still.stdout

    faults.clear()
    assert json.loads(slipmat(settings.data_dir, "parked", "retry", "--json").stdout)["items"] == []


def test_a_command_stops_waiting_for_an_operation_that_stays_parked(faults, server, music, monkeypatch):
    monkeypatch.setattr("slipmat.client.PARKED_SECONDS", 0)
    faults.add(FilesChanged)
    with pytest.raises(Refusal, match="Nothing is lost"):
        server.finish(start_scan(server, music, files=1))


def test_a_write_that_reads_cannot_show_says_so_until_they_do(server, monkeypatch):
    def fail(put, encode=Put.encode_changes):
        if put.table.name == "crates":
            raise KeyError("a bug")
        return encode(put)

    with monkeypatch.context() as patch:
        patch.setattr(Put, "encode_changes", fail)
        created = server.http.post("/api/crates", json={"name": "Friday"})
        assert created.headers["Slipmat-Stale"] == "true"
        assert server.http.get(f"/api/crates/{created.json()['id']}").json()["reason"] == "not_shown_yet"
    server.post("/api/parked/retry")
    listed = server.http.get("/api/crates")
    assert "Slipmat-Stale" not in listed.headers
    assert "Friday" in listed.text


def add_a_field(record):
    record["event"]["mood"] = "sunny"


def add_an_event_type(record):
    record["event"] = {"topic": "catalog.track_starred.v1"}


@pytest.fixture(params=[add_a_field, add_an_event_type])
def track_with_newer_event(request, settings, music):
    """The id of a track, whose latest event a newer release has written."""
    with start_server(settings) as server:
        server.finish(start_scan(server, music, files=1))
        (track,) = server.tracks()
        server.call("PATCH", f"/api/tracks/{track['id']}", json={"rating": 2})
    with closing(SqliteDatabase(DataFolder(settings.data_dir).log(Source.CATALOG))) as database, database.exclusive():
        last = database.recorder.select_events(f"track/{track['id']}")[-1]
        record = json.loads(last.state) | {"originator_version": last.originator_version + 1}
        request.param(record)
        newer = StoredEvent(
            last.originator_id, record["originator_version"], record["event"]["topic"], json.dumps(record).encode()
        )
        database.recorder.insert_events([newer])
    return track["id"]


def test_an_older_release_neither_erases_nor_skips_what_a_newer_one_stored(track_with_newer_event, settings):
    with start_server(settings) as server:
        head = server.app.catalog.head()
        with pytest.raises(Refusal, match="Upgrade Slipmat"):
            server.call("PATCH", f"/api/tracks/{track_with_newer_event}", json={"rating": 5})
        assert server.app.catalog.head() == head
        (projection,) = [item for item in server.get("/api/parked")["items"] if item["service"] == "gateway"]
        assert (projection["reason"], projection["position"]) == ("newer_data", head)
