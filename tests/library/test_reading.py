import os
import shutil

import av
import mediafile
import pytest
from mutagen import apev2, flac, id3

from slipmat_library.reading import fields, names, tags
from slipmat_library.reading.tasks import ReadFile, StillArriving
from slipmat_library.reading.worker import perform
from slipmat_shared.media.probe import probe_file
from slipmat_shared.media.source import open_file
from slipmat_shared.music.keys import Key
from tests.library.rig import noise
from tests.support.audio import write_tone

FORMATS = ["a.mp3", "a.flac", "a.wav", "a.aiff", "a.m4a", "alac.m4a", "a.ogg", "a.opus", "a.wma"]


def tone(path, seed=0, **options):
    return write_tone(path, seed, seconds=1, codec="alac" if path.stem == "alac" else None, **options)


def read(path):
    status = path.stat()
    return perform(ReadFile(bytes(path), "", os.fsencode(path.name), (status.st_size, status.st_mtime_ns)))


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_its_tags(music, name):
    written = {"title": "Ünï", "artist": "AC/DC", "album": "Back", "genre": "Rock", "year": 1980, "grouping": "Peak"}
    path = tone(music / name, **written, albumartist="V", track=3, disc=2, bpm=128, initial_key="Am", label="Warp")
    found = read(path).reading.tags
    assert {field: getattr(found.details, field) for field in written} == written
    assert (found.details.album_artist, found.details.track_number, found.details.disc_number) == ("V", 3, 2)
    assert (found.bpm, found.key, found.details.record_label) == (128, Key.A_MINOR, "Warp")


@pytest.mark.parametrize("name", FORMATS)
def test_the_fingerprint_follows_the_audio_and_not_the_tags(music, name):
    path = tone(music / name)
    before = read(path).fingerprint
    tagged = mediafile.MediaFile(path)
    tagged.update({"title": "New", "comments": "long " * 5000, "art": b"\xff\xd8\xff" + os.urandom(100_000)})
    tagged.save()
    assert read(path).fingerprint == before
    assert read(path).picture
    assert read(tone(music / "other" / name, seed=1)).fingerprint != before


@pytest.mark.parametrize("name", FORMATS)
def test_a_picture_is_found_in_a_file_with_no_other_tags(music, name):
    art = b"\xff\xd8\xff" + bytes(range(256))
    with open_file(tone(music / name, art=art)) as file:
        assert tags.read(file, probe_file(file)).picture == art


def test_tags_after_the_audio_leave_the_fingerprint_alone(music):
    path = tone(music / "a.mp3", title="Old")
    before = read(path).fingerprint
    ape = apev2.APEv2()
    ape["Title"] = "Ape"
    ape.save(path)
    id3.ID3(path).save(path, v1=2)
    assert read(path).fingerprint == before


def test_an_edit_in_the_middle_of_a_wav_changes_the_fingerprint(music):
    path = noise(music / "a.wav", frames=800_000)
    before = read(path).fingerprint
    with path.open("r+b") as file:
        file.seek(610_000)
        file.write(bytes(60_000))
    assert read(path).fingerprint != before


def test_the_content_decides_the_format(music):
    reading = read(tone(music / "a.flac", title="Lossless").rename(music / "a.mp3")).reading
    assert (reading.file.container, reading.tags.details.title) == ("flac", "Lossless")


def test_several_artists_are_all_kept(music):
    mp3, lossless = id3.ID3(tone(music / "a.mp3", title="T")), flac.FLAC(tone(music / "a.flac"))
    mp3.add(id3.TPE1(encoding=3, text=["A", "B"]))
    lossless["artist"] = ["A", "B"]
    mp3.save()
    lossless.save()
    assert [read(music / name).reading.tags.details.artist for name in ("a.mp3", "a.flac")] == ["A; B", "A; B"]


def test_id3v1_fills_gaps_and_never_wins(music):
    path = tone(music / "a.mp3", title="Second version", year=2004)
    with path.open("ab") as file:
        file.write(b"TAG" + b"".join(t.ljust(30, b"\0") for t in (b"First", b"Who", b"")) + b"1999" + bytes(30) + b"#")
    details = read(path).reading.tags.details
    assert (details.title, details.artist, details.year, details.genre) == ("Second version", "Who", 2004, "House")


def test_a_wav_info_list_is_read(music):
    with av.open(noise(music / "plain.wav")) as source, av.open(music / "a.wav", "w") as out:
        out.metadata.update(title="Listed", artist="Someone")
        stream = out.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.dts is not None:
                packet.stream = stream
                out.mux(packet)
    assert read(music / "a.wav").reading.tags.details.artist == "Someone"


def test_damaged_tags_do_not_keep_good_audio_out(music):
    path = tone(music / "Artist - Title.mp3")
    path.write_bytes(b"ID3\x09\0\0\0\0\0\x10" + b"\xff" * 16 + path.read_bytes())
    assert read(path).reading.tags.details.title == "Title"


@pytest.mark.parametrize(
    ("text", "bpm"),
    [
        ("127.98", 127.98),
        ("127,98", 127.98),
        ("0", None),
        ("fast", None),
        ("1352", 135.2),
        ("12800", 128),
        ("9850", 98.5),
        ("9999.5", None),
    ],
)
def test_bpm_tags_are_numbers_or_nothing(text, bpm):
    assert fields.interpret([{"tbpm": [text]}], b"a.mp3").bpm == bpm


@pytest.mark.parametrize(
    ("text", "key"),
    [
        *((t, Key.A_MINOR) for t in ("Am", "A min", "8A", "08a", "1m")),
        ("B♭m", "Bb minor"),
        ("A#m +50", "Bb minor"),
        ("o", None),
    ],
)
def test_key_tags_are_parsed_or_blank_and_their_text_is_kept(text, key):
    found = fields.interpret([{"tkey": [text]}], b"a.mp3")
    assert (found.key, found.key_text) == (key, text)


def test_tag_text_is_bounded_and_has_no_control_characters():
    details = fields.interpret([{"tit2": ["\ufeffa\0\x1b\ud800b"], "tpe1": ["x" * 9000] * 2}], b"a.mp3").details
    assert (details.title, len(details.artist)) == ("ab", 2000)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("03 Artist - Title.wav", (3, "Artist", "Title")),
        ("12 Artist - Title.wav", (12, "Artist", "Title")),
        ("12. Title.wav", (12, None, "Title")),
        ("07 - Artist - Title - Dub.wav", (7, "Artist", "Title - Dub")),
        ("2-11 Title.m4a", (11, None, "Title")),
        ("01_artist_-_title.mp3", (1, "artist", "title")),
        ("808 State - Pacific.mp3", (None, "808 State", "Pacific")),
        ("50 Cent - In Da Club.mp3", (None, "50 Cent", "In Da Club")),
        ("2 Unlimited - No Limit.mp3", (None, "2 Unlimited", "No Limit")),
        ("1999.mp3", (None, None, "1999")),
    ],
)
def test_names_come_from_the_file_name(name, expected):
    details = names.of_track(b"folder/" + name.encode())
    assert (details.track_number, details.artist, details.title) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Alien (1979).mkv", ("Alien", 1979)),
        ("Blade.Runner.2049.2017.1080p.mkv", ("Blade Runner 2049", 2017)),
        ("2001 A Space Odyssey (1968).mp4", ("2001 A Space Odyssey", 1968)),
        ("1917.mp4", ("1917", None)),
        ("Blade Runner 2049.webm", ("Blade Runner 2049", None)),
        ("Blade Runner 2049 (2017).webm", ("Blade Runner 2049", 2017)),
        ("Alien 1979 2160p.mkv", ("Alien", 1979)),
        ("Alien.(1979).mkv", ("Alien", 1979)),
    ],
)
def test_a_movie_is_named_and_dated_by_its_file_name(name, expected):
    assert names.of_video(name.encode()) == expected


def test_a_file_that_differs_from_its_listing_is_still_arriving(music):
    assert perform(ReadFile(bytes(noise(music / "a.wav")), "", b"a.wav", (10, 10))) == StillArriving()


def test_reading_never_changes_a_file(music):
    path = tone(music / "a.mp3")
    before = shutil.copy2(path, music / "copy")
    read(path)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == (before.read_bytes(), before.stat().st_mtime_ns)
