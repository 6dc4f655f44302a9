"""Transfers as operations: crashes, cancelling, limits and the command line."""

import json
import os
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from slipmat.main import main
from slipmat_exchange import handlers, tasks
from slipmat_exchange.application import Exchange
from slipmat_exchange.destinations import folder
from slipmat_shared.contracts.club import KEEP_SECONDS, CheckReadiness, ExportTracks, TransferFiles
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.operations import OperationEnded
from slipmat_shared.contracts.track_facts import WorkImported
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from slipmat_shared.settings import RunMode
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.exchange.dj import Dj, collection, entry, files_in, playlist
from tests.support.audio import write_tone
from tests.support.server import start_server
from tests.support.waiting import eventually

INPUT = "0" * 64
DIE_AT = """
import os, sys
from slipmat.main import main
from slipmat_exchange.destinations.folder import Folder
from slipmat_catalog.crates.playlists import PlaylistImport
Folder.finish = PlaylistImport.run = lambda *_: os.kill(os.getpid(), 9)
main(sys.argv[1:])
"""


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def exchange(request, settings):
    if request.param == "postgres":
        database = request.getfixturevalue("postgres_database")("exchange")
    else:
        database = SqliteDatabase(settings.data_dir / "exchange.db")
    yield Exchange(database, settings)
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


def add(exchange, workspace="w"):
    with exchange.transaction():
        return handlers.start_readiness_check(exchange, Caller(workspace), CheckReadiness(INPUT, ("any",)))


def test_after_a_kill_an_import_finishes_and_an_export_fails_visibly(settings, music, tmp_path):
    write_tone(music / "a.wav", seconds=1)
    with start_server(settings) as server:
        server.scan(music)
    xml, out = tmp_path / "in.xml", tmp_path / "bundle"
    cue = '<POSITION_MARK Type="0" Start="0.5" Num="0"/>'  # a new rating would change the copy's tags
    xml.write_text(collection(entry(music / "a.wav", cue, TrackID=1), playlists=playlist("Set", 1)))
    for words in (["export", "--out", out], ["import", xml]):
        environment = os.environ | {"SLIPMAT_DATA_DIR": str(settings.data_dir)}
        assert subprocess.run([sys.executable, "-c", DIE_AT, *words], env=environment).returncode == -9
    assert not (out / "rekordbox.xml").exists()
    with start_server(settings) as server:
        dj = Dj(server, music, out)
        dj.scan()
        assert eventually(dj.crates) == {"Set": ["a"]}
        log = [*server.app.catalog.read_log(0).entries, *server.app.exchange.read_log(0).entries]
        ended = [json.loads(bytes(e.record))["event"]["operation"] for e in log if e.topic == OperationEnded.topic()]
        assert [operation["reason"] for operation in ended if operation["kind"] == "export"] == ["interrupted"]
        assert [entry.topic for entry in log].count(WorkImported.topic()) == 1
        summary = dj.export()["summary"]
        assert (summary["unchanged"], summary["set_aside"]) == (1, 0)


def test_only_so_many_transfers_wait(exchange):
    for _ in range(tasks.MAX_WAITING):
        add(exchange)
    with pytest.raises(Refusal, match="waiting"):
        add(exchange)


def test_a_cluster_writes_to_no_folder_that_a_request_names(exchange, tmp_path):
    exchange.settings = replace(exchange.settings, mode=RunMode.CLUSTER)
    with pytest.raises(Refusal) as refused:
        handlers.start_export(exchange, Caller("w"), ExportTracks(INPUT, ("any",), folder=str(tmp_path)))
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
    exchange = dj.server.app.exchange
    later = exchange.now() + KEEP_SECONDS + 1
    exchange.clock = lambda: later
    tasks.sweep(exchange)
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
    assert (partial.exit_code, "It is not in the export" in partial.output) == (1, True)
