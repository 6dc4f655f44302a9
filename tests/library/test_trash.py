import errno
import os
import shutil

import pytest
from msgspec.structs import replace

from slipmat_library import claims, service
from slipmat_library.deleting import guard, steps
from slipmat_library.deleting.deletion import Phase
from slipmat_shared.contracts.deletions import RestoreEntries, Selection, StopDeletion
from slipmat_shared.contracts.libraries import RegisterLibrary, RemoveLibrary, ScanCounts, ScanLibrary, ScanMode
from slipmat_shared.contracts.trash import EmptyTrash, ListTrash, SummariseTrash
from tests.library.pictures import picture
from tests.library.rig import Rig, noise, outcomes, refusal


class Crash(BaseException):
    pass


def crash(*_):
    raise Crash


def in_trash(root):
    return sorted(path.name for path in root.glob("**/.slipmat-trash/**/*") if path.is_file())


def trash(rig, *paths):
    rig.now += 1
    return rig.delete(rig.selection(*paths), trash=True)


def reasons(operation):
    return {file["path"]: file["reason"] for file in operation.result["left"]}


def test_a_trashed_file_returns_to_its_path_with_its_work(rig, music):
    rig.imported(music, "x/y/a.wav", "b.wav")
    reviewed, content = rig.review("x/y/a.wav"), (music / "x/y/a.wav").read_bytes()
    assert outcomes(trash(rig, "x/y/a.wav")) == {"x/y/a.wav": "trashed"}
    assert set(rig.tracks()) == {"b.wav"}
    shutil.rmtree(music / "x")
    assert rig.finish(RestoreEntries((reviewed.id,))).result == {"restored": 1, "left": []}
    assert (music / "x/y/a.wav").read_bytes() == content
    assert rig.ids()["x/y/a.wav"] == reviewed.id
    assert rig.track(reviewed.id).approval == reviewed.approval
    assert sorted(os.listdir(music)) == ["b.wav", "x"]


@pytest.mark.parametrize("mode", [ScanMode.IMPORT, ScanMode.FORCE])
def test_scans_know_nothing_of_the_trash(rig, music, mode):
    library = rig.imported(music, "x/a.wav", "b.wav")
    trashed_id = rig.ids()["x/a.wav"]
    trash(rig, "x/a.wav")
    assert rig.scan(library, mode).counts == ScanCounts()
    noise(music / "x/a.wav")
    assert rig.scan(library, mode).counts == ScanCounts(new=1)
    assert rig.ids()["x/a.wav"] != trashed_id


def test_a_library_whose_every_file_is_trashed_is_still_online(rig, music):
    library = rig.imported(music, "a.wav")
    trash(rig, "a.wav")
    assert rig.scan(library).status == "completed"


@pytest.mark.parametrize("scanned", [False, True])
def test_restoring_never_replaces_another_file(rig, music, scanned):
    library = rig.imported(music, "a.wav", "b.wav")
    trash(rig, "a.wav", "b.wav")
    newcomer = noise(music / "a.wav", seed=2).read_bytes()
    if scanned:
        rig.scan(library)
    assert reasons(rig.finish(RestoreEntries(None))) == {"a.wav": "path_taken"}
    assert (music / "a.wav").read_bytes() == newcomer
    assert in_trash(music) == ["a.wav"]


def test_deleting_a_trashed_entry_never_takes_the_file_now_at_its_path(rig, music):
    rig.imported(music, "a.wav")
    selection = rig.selection("a.wav")
    trash(rig, "a.wav")
    noise(music / "a.wav", seed=2)
    assert rig.delete(selection).reason == "not_found"
    assert (music / "a.wav").exists()


def test_emptying_takes_only_trashed_files_that_were_there_when_it_was_shown(rig, music):
    rig.imported(music, "kept.wav", "old.wav", "late.wav")
    rig.delete(rig.selection("kept.wav"), files=False)
    trash(rig, "old.wav")
    shown = rig.ask(SummariseTrash())
    assert (shown.entries, shown.files, shown.bytes) == (2, 1, 4044)
    trash(rig, "late.wav")
    assert rig.finish(EmptyTrash(None, shown.as_of)).result == {"removed": 1, "removed_bytes": 4044, "left": []}
    assert in_trash(music) == ["late.wav"]
    assert rig.finish(RestoreEntries(None)).result["restored"] == 2
    assert set(rig.ids()) == {"kept.wav", "late.wav"}


def test_the_trash_lists_the_latest_removal_first_across_pages(rig, music):
    rig.imported(music, "a.wav", "b.wav", "c.wav")
    trash(rig, "a.wav", "b.wav")
    trash(rig, "c.wav")
    first = rig.ask(ListTrash(2)).files
    rest = rig.ask(ListTrash(2, (first[-1].removed_at, first[-1].id))).files
    assert first[0].path == b"c.wav"
    assert sorted(file.path for file in first + rest) == [b"a.wav", b"b.wav", b"c.wav"]


@pytest.mark.parametrize("command", [RestoreEntries(None), EmptyTrash(None)])
@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_the_trash_of_an_absent_disk_is_not_forgotten(rig, music, tmp_path, command, mount_point_stays):
    rig.imported(music, "a.wav")
    trash(rig, "a.wav")
    music.rename(tmp_path / "away")
    if mount_point_stays:
        music.mkdir()
    assert reasons(rig.finish(command)) == {"a.wav": "root_unavailable"}
    assert rig.ask(SummariseTrash()).files == 1


def test_a_trash_that_was_cleared_by_hand_can_be_forgotten(rig, music):
    rig.imported(music, "a.wav")
    trash(rig, "a.wav")
    shutil.rmtree(music / ".slipmat-trash")
    assert reasons(rig.finish(RestoreEntries(None))) == {"a.wav": "missing"}
    assert rig.finish(EmptyTrash(None)).result == {"removed": 1, "removed_bytes": 0, "left": []}


def test_cancelling_brings_back_the_tracks_whose_files_were_left(rig, music, monkeypatch):
    monkeypatch.setattr(steps, "UNLINK_SECONDS", 0)
    library = rig.imported(music, "a.wav", "b.wav")
    reviewed = rig.review("b.wav")
    id = rig.start_deletion(rig.selection("a.wav", "b.wav"), trash=True)
    rig.advance_to(id, Phase.UNLINKING)
    rig.step_deletions()
    assert rig.library.progress.get(id).done == 1
    rig.ask(StopDeletion(id))
    rig.run_deletions()
    assert outcomes(rig.deletion(id).operation) == {"a.wav": "trashed", "b.wav": "cancelled"}
    assert rig.deletion(id).operation.result["deleted"] == 1
    assert rig.tracks()["b.wav"].approval == reviewed.approval
    assert rig.scan(library).counts == ScanCounts()


@pytest.mark.parametrize("stopped", [False, True])
def test_a_file_that_was_moved_just_before_a_crash_is_found_in_the_trash(rig, music, stopped):
    rig.imported(music, "a.wav")
    id = rig.start_deletion(rig.selection("a.wav"), trash=True)
    rig.advance_to(id, Phase.UNLINKING)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(claims, "save_deletion", crash)
        with pytest.raises(Crash):
            rig.step_deletions()
    if stopped:
        rig.ask(StopDeletion(id))
    assert not rig.step_deletions()
    rig.now += steps.TURN_LEASE_SECONDS + 1
    rig.run_deletions()
    assert outcomes(rig.deletion(id).operation) == {"a.wav": "trashed"}
    assert rig.finish(RestoreEntries(None)).result["restored"] == 1


def test_a_restoration_goes_on_after_a_crash_and_no_scan_comes_between(rig, music):
    library, before = rig.imported(music, "a.wav"), rig.ids()
    trash(rig, "a.wav")
    rig.ask(RestoreEntries(None))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rig.library.index, "put", crash)
        with pytest.raises(Crash):
            rig.run_tasks()
    service.take_over(rig.library)
    assert refusal(rig.scan, library) == (409, "library_busy")
    rig.run_tasks()
    assert rig.ids() == before
    assert rig.state(library).claim is None


def test_a_disk_mounted_inside_the_library_has_a_trash_of_its_own(rig, music, monkeypatch):
    rename_into = guard._rename_into

    def only_within_the_mount(root, location, *rest):
        if not location.startswith(b"mounted/"):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename_into(root, location, *rest)

    monkeypatch.setattr(guard, "_rename_into", only_within_the_mount)
    rig.imported(music, "mounted/x/a.wav")
    trash(rig, "mounted/x/a.wav")
    assert sorted(os.listdir(music / "mounted")) == [".slipmat-trash", "x"]
    rig.finish(RestoreEntries(None))
    assert (music / "mounted/x/a.wav").exists()


def test_a_trash_folder_that_is_a_link_is_never_followed(rig, music, tmp_path):
    rig.imported(music, "a.wav")
    (tmp_path / "outside").mkdir()
    (music / ".slipmat-trash").symlink_to(tmp_path / "outside")
    assert outcomes(trash(rig, "a.wav")) == {"a.wav": "changed"}
    assert os.listdir(tmp_path / "outside") == []
    assert set(rig.ids()) == {"a.wav"}


def test_restorations_wait_for_each_other_but_not_for_a_persons_scan(rig, music):
    library, ids = rig.imported(music, "a.wav", "b.wav"), rig.ids()
    trash(rig, "a.wav", "b.wav")
    rig.ask(ScanLibrary(library))
    assert refusal(rig.ask, RestoreEntries(None)) == (409, "library_busy")
    rig.run_scan(library)
    for path in ("a.wav", "a.wav", "b.wav"):
        rig.ask(RestoreEntries((ids[path],)))
    rig.run_tasks()
    assert rig.ids() == ids


def test_a_library_cannot_be_removed_with_its_trash_nor_the_trash_registered(rig, music):
    library = rig.imported(music, "a.wav")
    trash(rig, "a.wav")
    assert refusal(rig.ask, RemoveLibrary(library)) == (409, "trash_not_empty")
    assert refusal(rig.ask, RegisterLibrary(bytes(music / ".slipmat-trash"))) == (422, "own_storage")


def test_another_workspace_sees_and_empties_nothing(rig, music):
    rig.imported(music, "a.wav")
    id = rig.ids()["a.wav"]
    trash(rig, "a.wav")
    assert rig.ask(ListTrash(10), "other").total == 0
    assert refusal(rig.ask, EmptyTrash((id,)), "other") == (404, "not_found")
    rig.ask(EmptyTrash(None), "other")
    rig.run_tasks()
    assert in_trash(music) == ["a.wav"]


def test_files_are_moved_and_unlinked_outside_the_services_lock(rig, music, monkeypatch):
    in_transaction = []

    def noting(real):
        def call(*arguments, **options):
            in_transaction.append(rig.library._transaction.started_at is not None)
            return real(*arguments, **options)

        return call

    rig.imported(music, "a.wav", "b.wav")
    ids = rig.ids()
    for name in ("rename", "unlink"):
        monkeypatch.setattr(os, name, noting(getattr(os, name)))
    trash(rig, "a.wav", "b.wav")
    rig.finish(RestoreEntries((ids["a.wav"],)))
    rig.finish(EmptyTrash(None))
    rig.delete(Selection(track_ids=(ids["a.wav"],)))
    assert set(in_transaction) == {False}


@pytest.mark.servers
def test_an_upload_with_its_cover_is_trashed_restored_and_emptied_on_postgresql(postgres_database, settings, music):
    rig = Rig(postgres_database, replace(settings, quota_bytes=1 << 20))
    (music / "cover.png").write_bytes(picture("red"))
    for source in (noise(music / "a.wav"), music / "cover.png", noise(music / "b.wav")):
        rig.upload(source, f"Album/{source.name}")
    rig.find_art()
    trash(rig, "Album/a.wav", "Album/b.wav")
    (first,) = rig.ask(ListTrash(1)).files
    assert len(rig.ask(ListTrash(5, (first.removed_at, first.id))).files) == 1
    assert rig.finish(RestoreEntries((first.id,))).result["restored"] == 1
    assert rig.finish(EmptyTrash(None, rig.ask(SummariseTrash()).as_of)).result["removed"] == 1
    rig.now += 2 * 24 * 3600
    service.clear_uploads(rig.library)
    assert rig.track(first.id).art_id


def test_the_trash_through_the_api(server, music):
    noise(music / "Moss - Night.wav"), noise(music / "b.wav")
    server.scan(music)
    preview = server.post("/api/deletions/preview", {"search": "", "delete_files": True, "trash": True})
    noise(music / "late.wav")
    server.scan(music)
    assert server.finish(server.post("/api/deletions", preview["confirm"]))["result"]["trashed_bytes"] == 8088
    assert [track["path"] for track in server.tracks()] == ["late.wav"]

    first = server.get("/api/trash", limit=1)
    items = first["items"] + server.get("/api/trash", cursor=first["next_cursor"])["items"]
    night, other = sorted(items, key=lambda item: item["path"])
    assert (night["artist"], night["title"], night["file"]) == ("Moss", "Night", "trashed")
    server.finish(server.post("/api/trash/restore", {"ids": [night["id"]]}))
    assert server.http.get(f"/api/tracks/{night['id']}/audio").status_code == 200

    assert refusal(server.post, "/api/trash/empty", {}) == (422, "bad_selection")
    server.finish(server.post("/api/trash/empty", {"all": True}))
    assert server.get("/api/trash/summary")["entries"] == 0
    assert refusal(server.post, "/api/trash/restore", {"ids": [other["id"]]}) == (404, "not_found")


def test_a_file_that_changed_since_the_preview_refuses_the_deletion(server, music):
    noise(music / "a.wav")
    server.scan(music)
    preview = server.post("/api/deletions/preview", {"search": "", "delete_files": True})
    (music / "a.wav").rename(music / "keep this.wav")
    server.scan(music)
    assert refusal(server.post, "/api/deletions", preview["confirm"]) == (409, "selection_changed")


def test_trashing_is_one_action_that_can_be_undone_and_done_again(server, music):
    noise(music / "a.wav"), noise(music / "b.wav")
    server.scan(music)
    answer = server.http.post("/api/deletions", json={"search": "", "delete_files": True, "trash": True})
    server.finish(answer.json())
    undoing = server.http.post(f"/api/activity/{answer.headers['Slipmat-Action']}/undo")
    server.finish(undoing.json())
    assert (len(server.tracks()), in_trash(music)) == (2, [])
    server.finish(server.post(f"/api/activity/{undoing.headers['Slipmat-Action']}/undo"))
    assert (server.tracks(), in_trash(music)) == ([], ["a.wav", "b.wav"])
