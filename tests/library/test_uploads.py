import os
import shutil

import pytest
from msgspec.structs import replace
from mutagen import apev2, id3

from slipmat_library import service
from slipmat_library.uploading import handlers
from slipmat_shared.contracts.deletions import RestoreEntries
from slipmat_shared.contracts.jobs import Priority
from slipmat_shared.contracts.libraries import ScanCounts
from tests.library.pictures import picture
from tests.library.rig import noise, refusal
from tests.support.audio import write_beat, write_tone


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
    monkeypatch.setattr(handlers, "CLAIM_WAIT_SECONDS", 0)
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


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.wav", "a.aiff", "a.ogg"])
def test_an_upload_that_is_cut_short_is_imported_and_says_so(rig, music, name):
    assert rig.upload(write_beat(music / name, seconds=5)).damage is None
    uploaded = rig.upload(cut_short(music / name))
    rig.settle()
    assert (uploaded.status, uploaded.damage) == ("imported", "cut_short")
    assert rig.track(uploaded.track_id).damage == "cut_short"


def test_damage_far_into_an_upload_is_found(rig, music):
    path = write_tone(music / "a.flac", seconds=90, rate=8000, channels=1)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size * 9 // 10)
        file.write(bytes(200))
    assert rig.upload(path).damage == "damaged"


def test_tags_after_the_audio_are_no_damage(rig, music):
    path = write_beat(music / "a.mp3", seconds=2, title="Tagged")
    ape = apev2.APEv2()
    ape["Title"] = "Ape"
    ape.save(path)
    id3.ID3(path).save(path, v1=2)
    assert rig.upload(path).damage is None


@pytest.mark.parametrize("name", ["a.mp3", "a.wav"])
def test_a_scan_sees_a_cut_that_the_header_shows(rig, music, name):
    cut_short(write_beat(music / name, seconds=5))
    rig.imported(music)
    assert rig.tracks()[name].damage == "cut_short"


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_of_mp3s_is_no_track_whatever_it_is_called(rig, music, tmp_path, kind):
    for seed in (1, 2):
        write_beat(tmp_path / f"songs/{seed}.mp3", seconds=2, seed=seed)
    os.rename(shutil.make_archive(tmp_path / "packed", kind, tmp_path / "songs"), music / "songs.mp3")
    (problem,) = rig.state(rig.imported(music)).scan.problems
    assert problem.detail.endswith("archive, not audio.")


@pytest.mark.parametrize("order", [("Cover.JPG", "01.wav"), ("01.wav", "Cover.JPG")])
def test_an_uploaded_folder_keeps_its_cover(rig, music, order):
    noise(music / "01.wav"), (music / "Cover.JPG").write_bytes(picture("red"))
    statuses = {rig.upload(music / name, f"Album/{name}").status for name in order}
    rig.find_art()
    track = rig.tracks()["Album/01.wav"]
    assert statuses == {"imported", "cover"}
    assert track.art_id
    rig.scan(track.file.library_id)
    rig.find_art()
    assert rig.tracks()["Album/01.wav"].art_id == track.art_id


def test_a_folder_keeps_its_first_cover_and_only_a_picture_is_one(rig, music, settings):
    for colour in ("red", "blue"):
        (music / colour).write_bytes(picture(colour))
    statuses = [rig.upload(music / colour, "Album/cover.jpg").status for colour in ("red", "red", "blue")]
    assert statuses == ["cover", "cover", "skipped"]
    assert refusal(rig.upload, noise(music / "a.wav"), "Other/cover.jpg") == (422, "not_a_picture")
    assert refusal(rig.upload, music / "red", "cover.jpg") == (422, "not_audio")
    assert stored(settings) == {"uploads/Album/cover.jpg"}


def test_covers_count_towards_the_quota_until_they_are_cleared_as_unused(rig, music, settings):
    (music / "cover.png").write_bytes(picture("red"))
    rig.library.settings = replace(settings, quota_bytes=4044 + 2 * len(picture("red")))
    rig.upload(noise(music / "a.wav"), "Used/a.wav")
    for folder in ("Used", "Unused"):
        rig.upload(music / "cover.png", f"{folder}/cover.png")
    assert refusal(rig.upload, music / "cover.png", "Third/cover.png") == (413, "quota_exceeded")
    rig.now += 2 * 24 * 3600
    service.clear_uploads(rig.library)
    assert stored(settings) == {"uploads/Used/a.wav", "uploads/Used/cover.png"}


def test_an_upload_never_takes_the_path_of_a_trashed_one(rig, music):
    rig.upload(noise(music / "a.wav"))
    rig.settle()
    rig.delete(rig.selection("a.wav"), trash=True)
    rig.upload(noise(music / "a.wav", seed=2))
    rig.finish(RestoreEntries(None))
    assert set(rig.ids()) == {"a.wav", "a (2).wav"}
