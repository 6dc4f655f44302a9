"""Transfers as operations: crashes, replicas, cancelling, limits and the command line."""

import json
import os
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from slipmat.main import main
from slipmat_catalog.application import Catalog
from slipmat_catalog.club import handlers, ledger, runner
from slipmat_catalog.club.bundle import folder
from slipmat_shared.contracts.club import KEEP_SECONDS, CheckReadiness, ExportBundle, TransferFiles
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.operations import Operation, OperationEnded
from slipmat_shared.contracts.tracks import WorkImported
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.club.dj import Dj, collection, entry, files_in, playlist
from tests.support.audio import write_tone
from tests.support.server import start_server
from tests.support.waiting import eventually

INPUT = "0" * 64
DIE_AT = """
import os, sys
from slipmat.main import main
from slipmat_catalog.club.bundle.folder import Folder
from slipmat_catalog.club.moving_in.crates import CrateImport
Folder.finish = CrateImport.add = lambda *_: os.kill(os.getpid(), 9)
main(sys.argv[1:])
"""


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def catalog(request, settings):
    if request.param == "postgres":
        database = request.getfixturevalue("postgres_database")("catalog")
    else:
        database = SqliteDatabase(settings.data_dir / "catalog.db")
    yield Catalog(database, settings)
    database.close()


@pytest.fixture
def slipmat(dj, settings):
    """Runs a command against the test's server."""
    write_tone(dj.music / "a.mp3", 1, 1)
    write_tone(dj.music / "b.flac", 2, 1)
    dj.scan()
    return lambda *words: CliRunner().invoke(
        main, list(map(str, words)), env={"SLIPMAT_DATA_DIR": str(settings.data_dir)}
    )


def add(catalog, workspace="w"):
    with catalog.transaction():
        return ledger.add(catalog, Caller(workspace), CheckReadiness(INPUT, ("any",)))


def test_after_a_kill_an_import_finishes_and_an_export_fails_visibly(settings, music, tmp_path):
    write_tone(music / "a.wav", seconds=1)
    with start_server(settings) as server:
        server.scan(music)
    xml, out = tmp_path / "in.xml", tmp_path / "bundle"
    xml.write_text(collection(entry(music / "a.wav", TrackID=1, Rating=255), playlists=playlist("Set", 1)))
    for words in (["export", "--out", out], ["import", xml]):
        environment = os.environ | {"SLIPMAT_DATA_DIR": str(settings.data_dir)}
        assert subprocess.run([sys.executable, "-c", DIE_AT, *words], env=environment).returncode == -9
    assert not (out / "rekordbox.xml").exists()
    with start_server(settings) as server:
        dj = Dj(server, music, out)
        dj.scan()
        assert eventually(dj.crates) == {"Set": ["a"]}
        log = server.app.catalog.read_log(0).entries
        ended = [json.loads(bytes(e.record))["event"]["operation"] for e in log if e.topic == OperationEnded.topic()]
        assert [operation["reason"] for operation in ended if operation["kind"] == "export"] == ["interrupted"]
        assert [entry.topic for entry in log].count(WorkImported.topic()) == 1
        summary = dj.export()["summary"]
        assert (summary["unchanged"], summary["set_aside"]) == (1, 0)


def test_one_replica_at_a_time_runs_a_transfer(catalog):
    first_id, _, other_id = add(catalog), add(catalog), add(catalog, "other")
    first = ledger.claim(catalog, set())
    assert (first.request.id, ledger.claim(catalog, set()).request.id) == (first_id, other_id)
    assert ledger.claim(catalog, set()) is None
    later = catalog.now() + ledger.LEASE_SECONDS + 1
    catalog.clock = lambda: later
    second, outcome = ledger.claim(catalog, set()), Operation(id=first_id, kind="readiness")
    assert second.request.id == first_id
    assert not ledger.keep(catalog, first, None)
    assert not ledger.release(catalog, first, outcome)
    assert ledger.release(catalog, second, outcome)


def test_a_transfer_that_keeps_crashing_the_server_is_given_up(catalog):
    add(catalog)
    for _ in range(ledger.MAX_ATTEMPTS):
        assert ledger.claim(catalog, set())
        handlers.take_over(catalog)
    assert ledger.claim(catalog, set()) is None
    assert ledger.requests(catalog) == []


def test_only_so_many_transfers_wait(catalog):
    for _ in range(ledger.MAX_WAITING):
        add(catalog)
    with pytest.raises(Refusal, match="waiting"):
        add(catalog)


def test_a_cluster_writes_to_no_folder_that_a_request_names(catalog, tmp_path):
    catalog.settings = replace(catalog.settings, allowed_roots=(tmp_path,))
    with pytest.raises(Refusal) as refused:
        handlers.start_export(catalog, Caller("w"), ExportBundle(INPUT, ("any",), folder=str(tmp_path)))
    assert refused.value.reason == "folder_not_allowed"


def test_a_cancelled_export_stops(dj, slipmat, monkeypatch):
    started, cancelled = threading.Event(), threading.Event()

    def finish(destination, *_):
        started.set()
        try:
            eventually(destination._check)
        finally:
            cancelled.set()

    monkeypatch.setattr(folder.Folder, "finish", finish)
    accepted = dj.server.post("/api/exports", {"folder": str(dj.out), "players": ["cdj-3000"]})
    assert started.wait(60)
    dj.server.post(f"/api/exports/{accepted['operation']}/cancel")
    assert dj.server.finish(accepted)["reason"] == "cancelled"
    assert cancelled.wait(60)
    eventually(lambda: not (dj.out / "tracks.csv").exists())


def test_a_repeated_request_starts_one_operation(dj, slipmat):
    replies = [dj.server.call("POST", "/api/readiness", json={}, headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert replies[0] == replies[1]


def test_old_downloads_expire(dj, slipmat, settings):
    ids = [
        dj.server.finish(dj.server.post("/api/exports", {"base_path": "/S", "search": "q=a"}))["id"] for _ in range(4)
    ]
    folder = TransferFiles(settings, EMBEDDED_WORKSPACE).folder
    eventually(lambda: sorted(path.suffix for path in folder.iterdir()) == [".json"] * 4 + [".zip"] * 3)
    assert [dj.server.http.get(f"/api/exports/{id}/bundle").status_code for id in ids] == [410, 200, 200, 200]
    catalog = dj.server.app.catalog
    later = catalog.now() + KEEP_SECONDS + 1
    catalog.clock = lambda: later
    runner.sweep(catalog)
    assert not files_in(folder)


def test_the_commands_check_export_and_import(dj, slipmat):
    dj.crate("Set", "b.flac", parent_id=dj.crate("Gigs", kind="folder"))
    failing = slipmat("readiness", "--crate", "set")
    assert (failing.exit_code, "FLAC does not play on the CDJ-2000NXS." in failing.output) == (1, True)
    assert slipmat("readiness", "--player", "CDJ-3000").exit_code == 0
    assert "no crate named" in slipmat("export", "--out", dj.out, "--crate", "nope").output

    exported = slipmat("export", "--out", dj.out, "--player", "cdj-3000", "--crate", "Gigs/Set", "--base-path", "D:\\S")
    assert (exported.exit_code, "1 copied" in exported.output) == (0, True)
    mapping = f"D:/S/Contents/Unknown artist={dj.music}"
    summary = json.loads(slipmat("import", dj.out / "rekordbox.xml", "--map", mapping, "--json").stdout)["summary"]
    assert (summary["matched_by_path"], summary["crates_created"]) == (1, 0)

    (m3u := dj.music / "new.m3u").write_text("a.mp3\nlost.mp3")
    previewed = slipmat("import", m3u, "--preview")
    assert (previewed.exit_code, "Not matched: lost.mp3" in previewed.output, "new" in dj.crates()) == (0, True, False)
    assert (slipmat("import", m3u).exit_code, dj.crates()["new"]) == (0, ["a"])

    (dj.music / "a.mp3").unlink()
    partial = slipmat("export", "--out", dj.out, "--player", "cdj-3000")
    assert (partial.exit_code, "It is not in the bundle" in partial.output) == (1, True)
