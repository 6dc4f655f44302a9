"""Whatever is done to another program's files, they are read into usable values or refused by name."""

from contextlib import suppress

import msgspec
import mutagen
import pytest
from msgspec.structs import replace

from slipmat_formats import rekordbox, serato, traktor
from slipmat_formats.collection import CollectionTrack, Malformed
from slipmat_formats.serato import audio_tags, payloads
from slipmat_formats.serato.records import record
from slipmat_formats.stick.verify.run import verify
from slipmat_formats.timeline import shifted
from tests.formats import samples, test_apple_music, test_engine, test_mixxx, test_serato, test_traktor, test_virtualdj
from tests.fuzzing.damage import damage_bytes, damage_file
from tests.fuzzing.rounds import fuzz, long_enough
from tests.stick.sticks import small_stick

pytestmark = long_enough


def written_by(program):
    def write(folder):
        collection = samples.collection("/Music/a.mp3", "/Music/é.flac")
        collection.tracks["/Music/a.mp3"] = samples.track("/Music/a.mp3", samples.CHANGING)
        program.write(collection, folder)
        return next(folder.iterdir())

    return write


def one_file(name, text):
    def write(folder):
        (folder / name).write_text(text, "utf-8")
        return folder / name

    return write


def serato_drive(folder):
    serato.PROGRAM.write(samples.collection("Music/a.mp3", "Music/é.flac"), folder)
    (sessions := folder / "_Serato_/History/Sessions").mkdir(parents=True)
    play = test_serato.play(1, "/Music/a.mp3", 1_700_000_000, 1_700_000_200)
    (sessions / "4.session").write_bytes(record(b"vrsn", "1.0/Serato Scratch LIVE Review") + play)
    return folder


def stick(folder):
    small_stick(folder)
    return folder


LIBRARIES = {
    "apple_music": test_apple_music.write_library,
    "engine": test_engine.write_library,
    "m3u": one_file("a.m3u8", "#EXTM3U\n#PLAYLIST:Set\n#EXTINF:200,Moss - Bus\nfile:///m/a%20b.mp3\n..\\é.mp3\n"),
    "mixxx": test_mixxx.write_library,
    "rekordbox": written_by(rekordbox.XML),
    "serato": serato_drive,
    "stick": stick,
    "traktor": written_by(traktor.PROGRAM),
    "traktor_history": one_file("history.nml", test_traktor.HISTORY),
    "virtualdj": test_virtualdj.write_library,
}


def assert_can_be_stored(track):
    """JSON has no place for an infinity, and decoding checks each value's bounds."""
    track = replace(track, path="", work=shifted(track.work, 0))
    assert msgspec.json.decode(msgspec.json.encode(track), type=CollectionTrack) == track


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_damaged_library_is_read_or_refused(tmp_path, name):
    path = LIBRARIES[name](tmp_path)
    assert samples.read(path).tracks
    files = [file for file in sorted(tmp_path.rglob("*")) if file.is_file() and file.suffix not in (".mp3", ".flac")]

    def attempt(chance):
        sound = (file := chance.choice(files)).read_bytes()
        for _ in range(chance.randint(1, 3)):
            damage_file(file, chance)
        with suppress(Malformed):
            if name == "stick":
                verify(path)
            for track in samples.read(path).tracks.values():
                assert_can_be_stored(track)
        file.write_bytes(sound)

    fuzz(attempt)


def test_damaged_serato_tags_are_read_or_passed_over(tmp_path):
    tags = mutagen.File(test_serato.tagged(tmp_path, grid=samples.CHANGING)).tags

    def attempt(chance):
        sound = (frame := chance.choice(tags.getall("GEOB"))).data
        if frame.desc == audio_tags.MARKERS2:
            inside = payloads.from_base64(sound[2:].rstrip(b"\0"))
            frame.data = sound[:2] + payloads.to_base64(damage_bytes(inside, chance))
        else:
            frame.data = damage_bytes(sound, chance)
        assert_can_be_stored(audio_tags.read(tags, samples.SECONDS))
        frame.data = sound

    fuzz(attempt, times=10)
