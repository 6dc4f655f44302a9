import shutil

import pytest
from msgspec.structs import replace

from slipmat_library import service, uploads
from slipmat_shared.contracts.jobs import Priority
from slipmat_shared.contracts.libraries import ScanCounts
from tests.library.rig import noise, refusal


def stored(settings):
    top = settings.workspace_dir("default")
    return {str(path.relative_to(top)) for path in top.rglob("*") if path.is_file()}


def test_an_upload_keeps_the_original_and_goes_ahead_of_the_backlog(rig, music, settings):
    id = rig.upload(noise(music / "Artist - Title.wav")).track_id
    rig.settle()
    kept = settings.workspace_dir("default") / "uploads/Artist - Title.wav"
    assert kept.read_bytes() == (music / "Artist - Title.wav").read_bytes()
    assert (rig.track(id).details.artist, rig.job(id).priority) == ("Artist", Priority.PICKED)
    assert (rig.scan(rig.track(id).file.library_id).counts, rig.readers.opened) == (ScanCounts(), [])


def test_only_the_very_same_file_is_already_there(rig, music, tmp_path, settings):
    noise(music / "a.wav", frames=400_000)
    rig.imported(music)
    copy = shutil.copy(music / "a.wav", tmp_path / "copy.wav")
    again = rig.upload(copy)
    assert (again.status, again.track_id, stored(settings)) == ("already_there", rig.ids()["a.wav"], set())
    assert rig.upload(copy, workspace="other").status == "imported"
    with copy.open("r+b") as file:
        file.seek(10_000)  # between two of the fingerprint's windows
        file.write(b"edit")
    assert rig.upload(copy).status == "imported"


def test_an_upload_is_kept_when_its_twin_has_lost_its_file(rig, music, tmp_path):
    rig.imported(music, "a.wav")
    assert rig.upload((music / "a.wav").rename(tmp_path / "a.wav")).status == "imported"


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("../../../a.wav", "a.wav"),
        ("/Album/CD 1/a.wav", "Album/CD 1/a.wav"),
        ("C:\\Music\\a.wav", "C:/Music/a.wav"),
        (".hidden/@eaDir/._a\0\n.wav", "hidden/_@eaDir/_a .wav"),
        ("..", "Upload.wav"),
        ("page.html", "page.html.wav"),
        ("é" * 300 + ".wav", "é" * 100 + ".wav"),
    ],
)
def test_any_name_stays_inside_the_uploads_folder(rig, music, settings, name, path):
    rig.upload(noise(music / "a.wav"), name)
    assert stored(settings) == {f"uploads/{path}"}


def test_an_upload_never_overwrites_another(rig, music, settings):
    for seed, name in enumerate(("a.wav", "a.wav", "a.wav/a.wav")):
        rig.upload(noise(music / "a.wav", seed), name)
    assert stored(settings) == {"uploads/a.wav", "uploads/a (2).wav", "uploads/a (3).wav"}


def test_the_quota_is_freed_only_by_deleting_files(rig, music, settings):
    rig.library.settings = replace(settings, quota_bytes=5000)
    rig.upload(noise(music / "a.wav"))
    rig.settle()
    selection = rig.selection("a.wav")
    rig.delete(selection, files=False)
    assert refusal(rig.upload, noise(music / "b.wav")) == (413, "quota_exceeded")
    rig.delete(selection)
    assert (rig.upload(music / "b.wav").status, stored(settings)) == ("imported", {"uploads/b.wav"})


def test_nothing_is_imported_while_a_delete_holds_the_uploads(rig, music, settings, monkeypatch):
    monkeypatch.setattr(uploads, "CLAIM_WAIT_SECONDS", 0)
    rig.upload(noise(music / "a.wav"))
    rig.settle()
    rig.start_deletion(rig.selection("a.wav"))
    assert (refusal(rig.upload, noise(music / "b.wav")), stored(settings)) == ((409, "library_busy"), {"uploads/a.wav"})


def test_uploads_follow_the_data_folder_and_leftovers_are_cleared(rig, music, tmp_path, settings):
    rig.upload(noise(music / "a.wav"))
    noise(settings.workspace_dir("default") / "incoming/half")
    moved = rig.library.settings = replace(settings, data_dir=tmp_path / "moved")
    shutil.copytree(settings.data_dir / "workspaces", tmp_path / "moved/workspaces")
    service.take_over(rig.library)
    assert rig.library.libraries()[0].state.root == bytes(moved.workspace_dir("default") / "uploads")
    assert stored(moved) == {"uploads/a.wav"}
