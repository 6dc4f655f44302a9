"""Damaged logs are refused by a start, a backup and a restore. Damaged caches are made again."""

import os
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from slipmat import archive, integrity
from slipmat.data_folder import DataFolder, with_journals
from slipmat_gateway.read_models.sqlite_file import SqliteFile
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import Refusal
from tests.support.command import slipmat
from tests.support.server import start_server
from tests.support.waiting import eventually

BLOCK = 4096


def zero_block(path, number):
    with path.open("r+b") as file:
        file.seek(number * BLOCK)
        file.write(bytes(BLOCK))


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def zero_a_block_of_events(path):
    zero_block(path, path.read_bytes().index(b'"originator_id"') // BLOCK)


def lose_the_last_event(path):
    execute(path, "DELETE FROM stored_events WHERE rowid = (SELECT max(rowid) FROM stored_events)")


DAMAGE = {
    "the first block zeroed": lambda path: zero_block(path, 0),
    "a block of events zeroed": zero_a_block_of_events,
    "halved": halve,
    "emptied": lambda path: os.truncate(path, 0),
    "removed": lambda path: [file.unlink(missing_ok=True) for file in with_journals(path)],
    "an event garbled": lambda path: path.write_bytes(path.read_bytes().replace(b'"event":', bytes(8))),
    "its last event lost": lose_the_last_event,
}


def refusal_to_start(settings):
    with pytest.raises(Refusal) as refused, start_server(settings):
        pass
    return refused.value


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_log_is_refused_at_the_start_with_the_remedy(folder, settings, damage):
    DAMAGE[damage](folder.log(Source.CATALOG))
    refusal = refusal_to_start(settings)
    assert "catalog.sqlite" in refusal.detail
    assert "slipmat restore" in refusal.detail


@pytest.mark.parametrize("service", Source)
def test_every_services_log_is_missed(folder, settings, service):
    DAMAGE["removed"](folder.log(service))
    assert f"{service}.sqlite is missing" in refusal_to_start(settings).detail


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_log_never_replaces_a_good_backup(folder, stopped_library, tmp_path, damage):
    (tmp_path / "backups").mkdir()
    good = shutil.copy(stopped_library.backup, tmp_path / "backups" / "good.zip")
    DAMAGE[damage](folder.log(Source.CATALOG))
    with pytest.raises(Refusal, match="slipmat restore"):
        archive.write(folder, good)
    assert [path.read_bytes() for path in good.parent.iterdir()] == [stopped_library.backup.read_bytes()]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_backup_with_a_damaged_log_is_refused(stopped_library, tmp_path, damage):
    with zipfile.ZipFile(stopped_library.backup) as zipped:
        zipped.extractall(tmp_path / "bad")
    DAMAGE[damage](DataFolder(tmp_path / "bad").log(Source.CATALOG))
    shutil.make_archive(tmp_path / "bad", "zip", tmp_path / "bad")
    with pytest.raises(Refusal, match=r"not a whole Slipmat backup.*catalog"):
        archive.unpack(tmp_path / "bad.zip", tmp_path)


def test_damage_that_leaves_the_files_time_alone_is_noticed_in_a_small_log(folder, settings):
    before = (path := folder.log(Source.CATALOG)).stat()
    DAMAGE["an event garbled"](path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert refusal_to_start(settings).reason == "data_damaged"


def test_a_large_log_is_read_through_if_it_has_changed_since_the_last_stop(folder, settings, monkeypatch):
    monkeypatch.setattr(integrity, "ALWAYS_READ_BYTES", 0)
    DAMAGE["an event garbled"](folder.log(Source.CATALOG))
    assert refusal_to_start(settings).reason == "data_damaged"


def test_a_log_that_is_shorter_than_another_services_cursor_is_refused(folder, settings):
    folder.heads.unlink()
    folder.discard_read_models()
    execute(folder.log(Source.LIBRARY), "DELETE FROM stored_events WHERE rowid > 1")
    assert "library.sqlite had" in refusal_to_start(settings).detail


def test_a_log_that_is_behind_the_read_models_is_refused_until_they_are_deleted(folder, settings):
    folder.heads.unlink()
    lose_the_last_event(folder.log(Source.CATALOG))
    for service in Source:
        execute(folder.log(service), "UPDATE cursors SET position = position - 1 WHERE name = 'catalog'")
    assert f"delete {folder.read_models}" in refusal_to_start(settings).detail
    folder.read_models.unlink()
    with start_server(settings) as server:
        assert len(server.tracks()) == 3


def test_a_log_of_a_later_release_is_refused_and_not_left_out(folder, settings):
    folder.heads.write_text('{"catalog": 1, "lighting": 5}')
    assert refusal_to_start(settings).reason == "newer_format"


def test_a_service_that_is_new_to_the_folder_starts_its_log(folder, settings):
    heads = integrity.recorded_heads(folder)
    del heads[Source.INDEXER]
    integrity.record_heads(folder, heads)
    DAMAGE["removed"](folder.log(Source.INDEXER))
    with start_server(settings):
        assert integrity.recorded_heads(folder).keys() == set(Source)


def test_a_command_refuses_damage_and_works_again_after_a_restore(folder, stopped_library):
    slipmat(folder.path, "search")
    zero_a_block_of_events(folder.log(Source.CATALOG))
    assert "(data_damaged)" in slipmat(folder.path, "search", check=False).stderr
    assert "Restored 3 tracks" in slipmat(folder.path, "restore", stopped_library.backup).stdout


@pytest.mark.parametrize("damage", ["halved", "the first block zeroed", "emptied"])
def test_damaged_read_models_are_made_again(folder, settings, damage):
    DAMAGE[damage](folder.read_models)
    with start_server(settings) as server:
        assert [track["title"] for track in server.tracks()] == ["One", "Two", "Upload"]


def test_read_models_that_a_crash_caught_in_bulk_work_are_made_again(folder, settings):
    file = SqliteFile(folder.read_models)
    with file.writing(in_bulk=True) as database:
        database.execute("DELETE FROM tracks")  # as a page that never reached the disk would
    left_by_a_crash = shutil.copytree(folder.read_models.parent, folder.path / "crashed")
    file.close()
    assert [path.name for path in folder.read_models.parent.glob("read-models*")] == ["read-models.sqlite"]

    shutil.copytree(left_by_a_crash, folder.read_models.parent, dirs_exist_ok=True)
    with start_server(settings) as server:
        assert len(server.tracks()) == 3


def test_a_clean_stop_leaves_no_vectors_to_write_again(folder, settings, monkeypatch):
    with start_server(settings) as server:
        eventually(lambda: server.app.indexer.has_written(server.app.indexer.head()))
    written = []
    monkeypatch.setattr(EdgeVectors, "write", lambda _, points, removed: written.extend(points))
    with start_server(settings) as server:
        eventually(lambda: server.app.indexer.has_written(server.app.indexer.head()))
    assert written == []


@pytest.mark.parametrize("name", ["status.dat", "mutable_id_tracker.mappings"])
def test_damaged_vectors_are_made_again(folder, settings, name):
    def similar():
        return [server.get(f"/api/tracks/{track['id']}/similar")["items"] for track in server.tracks()]

    with start_server(settings) as server:
        expected = eventually(lambda: any(found := similar()) and found)
    for path in folder.vectors.rglob(name):
        halve(path)
    with start_server(settings) as server:
        assert eventually(lambda: similar() == expected, 30)


@pytest.mark.parametrize("name", ["token", "closed.json", "logs/heads.json"])
@pytest.mark.parametrize("content", [b"", bytes(32), b"\xff" * 32], ids=["empty", "zeroed", "garbled"])
def test_a_damaged_token_or_note_is_made_again(folder, settings, name, content):
    (folder.path / name).write_bytes(content)
    with start_server(settings) as server:
        assert len(server.tracks()) == 3
    assert (folder.path / name).read_bytes() != content
