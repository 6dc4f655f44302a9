from PIL import Image

from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.deletions import RestoreEntries, Selection
from slipmat_shared.contracts.libraries import LibraryType, ScanCounts
from tests.library.pictures import picture, write_video
from tests.library.rig import noise, outcomes
from tests.support.audio import write_tone


def thumbnail(rig, path):
    """Its format, its width, and its strongest channel."""
    art_id = rig.tracks()[path].art_id
    with Image.open(art_path(rig.settings.workspace_dir("default"), art_id)) as image:
        return image.format, image.width, max(zip(image.getpixel((0, 0)), "RGB", strict=True))[1]


def test_art_comes_from_the_tags_before_the_folder(rig, music):
    write_tone(music / "a.mp3", seconds=1, art=picture("red", side=900))
    (music / "Folder.JPG").write_bytes(picture("blue"))
    rig.imported(music, "b.wav", "c.wav", "bare/d.wav")
    rig.readers.opened.clear()
    rig.find_art()
    assert (thumbnail(rig, "a.mp3"), thumbnail(rig, "c.wav")) == (("JPEG", 500, "R"), ("JPEG", 64, "B"))
    assert (rig.tracks()["bare/d.wav"].art_id, sorted(rig.readers.opened)) == (None, [b"Folder.JPG", b"a.mp3"])


def test_a_cover_that_comes_or_goes_is_noticed_without_reading_the_music(rig, music):
    library = rig.imported(music, "a.wav")
    (music / "cover.png").write_bytes(picture("green"))
    rig.scan(library)
    rig.find_art()
    assert (thumbnail(rig, "a.wav")[2], rig.readers.opened) == ("G", [b"cover.png"])
    (music / "cover.png").unlink()
    rig.scan(library)
    rig.find_art()
    assert rig.tracks()["a.wav"].art_id is None


def test_a_cover_that_is_no_picture_or_lies_outside_gives_no_art(rig, music, tmp_path):
    library = rig.register(music)
    noise(music / "x/a.wav"), noise(music / "y/b.wav")
    (music / "x/cover.jpg").write_text("<svg onload='alert(1)'/>")
    (tmp_path / "private.png").write_bytes(picture("red"))
    (music / "y/cover.png").symlink_to(tmp_path / "private.png")
    rig.scan(library)
    rig.find_art()
    assert [track.art_id for track in rig.tracks().values()] == [None, None]


def test_movies_are_probed_followed_and_deleted_but_not_analysed(rig, music):
    write_video(music / "Alien (1979).mkv")
    write_tone(music / "sound only.m4a", seconds=1).rename(music / "sound only.mp4")
    noise(music / "ignored.wav")
    library = rig.register(music, LibraryType.MOVIES)
    assert rig.scan(library).counts == ScanCounts(new=1, unreadable=1)
    (movie,) = rig.videos(library)
    file = movie.file
    assert (file.title, file.year, file.duration_seconds, file.video_codec, file.width) == (
        "Alien",
        1979,
        2,
        "mpeg4",
        64,
    )
    assert (rig.tracks(), rig.offers()) == ({}, [])

    selection = Selection(video_ids=(movie.id,))
    rig.delete(selection, files=False)
    (music / "Alien (1979).mkv").rename(music / "Aliens (1986).mkv")
    rig.scan(library)
    assert rig.videos(library) == []
    rig.finish(RestoreEntries((movie.id,)))
    assert [(video.id, video.file.year) for video in rig.videos(library)] == [(movie.id, 1986)]
    assert (outcomes(rig.delete(selection)), rig.videos(library)) == ({"Aliens (1986).mkv": "removed"}, [])
