import base64
import struct
from datetime import UTC, datetime

import mutagen
import pytest
from mutagen.id3 import GEOB, TXXX

from slipmat_formats import serato
from slipmat_formats.collection import Malformed, PlaylistNode
from slipmat_formats.serato import audio_tags
from slipmat_formats.serato.records import record
from slipmat_shared.contracts.tracks import Cue
from tests.formats import samples
from tests.support.audio import write_tone

SUFFIXES = [".mp3", ".aiff", ".wav", ".flac", ".m4a"]


def tagged(folder, suffix=".mp3", **work):
    file = write_tone(folder / f"a{suffix}", seconds=1)
    audio_tags.write_file(file, samples.track(file.name, **work))
    return file


def with_frames(folder, **payloads):
    file = write_tone(folder / "a.mp3", seconds=1, title="A")
    audio = mutagen.File(file)
    for name, data in payloads.items():
        audio.tags.add(GEOB(encoding=0, mime="application/octet-stream", desc=f"Serato {name}", data=data))
    audio.save()
    return file


def markers2(*entries):
    data = b"".join(name + b"\0" + struct.pack(">I", len(body)) + body for name, body in entries)
    return b"\1\1" + base64.b64encode(b"\1\1" + data + b"\0").rstrip(b"=") + bytes(300)


def cue_entry(pad, milliseconds, name=b""):
    return b"CUE", bytes([0, pad]) + struct.pack(">I", milliseconds) + b"\0\xcc\0\0\0\0" + name + b"\0"


def play(row, path, start, end=None, played=1):
    fields = {1: row, 2: path + "\0", 28: start, 29: end or start, 50: bytes([played])}
    return record(b"oent", record(b"adat", b"".join(record(id.to_bytes(4), value) for id, value in fields.items())))


@pytest.fixture
def drive(tmp_path):
    serato.PROGRAM.write(samples.collection("Music/a.mp3", "Music/é.flac"), tmp_path)
    return tmp_path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cues_and_loops_come_back_from_every_format(tmp_path, suffix):
    assert audio_tags.read_file(tagged(tmp_path, suffix)).work.cues == samples.CUES


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("grid", [samples.STEADY, samples.CHANGING])
def test_every_beat_and_bar_comes_back_within_two_milliseconds(tmp_path, suffix, grid):
    read = audio_tags.read_file(tagged(tmp_path, suffix, grid=grid)).work.grid
    assert samples.beat_error_seconds(read, grid) < 0.002
    assert samples.downbeats(read)[:10] == pytest.approx(samples.downbeats(grid)[:10], abs=0.002)


def test_memory_cues_take_the_free_pads_and_what_does_not_fit_is_named(tmp_path):
    cues = (Cue(seconds=0.5, pad=1), Cue(seconds=0.5), *(Cue(seconds=second) for second in range(1, 9)))
    read = audio_tags.read_file(tagged(tmp_path, cues=cues)).work.cues
    assert [(cue.seconds, cue.pad) for cue in read] == [(0.5, 1), (1, 0), *((n, n) for n in range(2, 8))]
    assert list(audio_tags.left_out(samples.track("a.mp3", cues=cues))) == [
        "The cue at 8 s was left out: Serato has eight cues and eight loops."
    ]


def test_a_long_name_is_cut_between_letters(tmp_path):
    file = tagged(tmp_path, cues=(Cue(seconds=1, pad=0, name="東" * 30),))
    assert audio_tags.read_file(file).work.cues[0].name == "東" * 16


def test_the_old_tag_moves_and_hides_cues_as_it_does_in_serato(tmp_path):
    empty = b"\x7f" * 10 + b"\0" + b"\x7f" * 5 + bytes(6)
    at_1000_ms = b"\0\0\0\x07\x68" + b"\x7f" * 5 + b"\0" + b"\x7f" * 5 + b"\x06\x30\0\0\1\0"
    old = b"\2\5\0\0\0\x0e" + at_1000_ms + empty * 13 + b"\x07\x7f\x7f\x7f"
    newer = markers2(cue_entry(0, 500, b"Start"), cue_entry(1, 2000), cue_entry(5, 3000))
    cues = audio_tags.read_file(with_frames(tmp_path, Markers2=newer, Markers_=old)).work.cues
    assert [(cue.pad, cue.seconds, cue.name) for cue in cues] == [(0, 1.0, "Start"), (5, 3.0, "")]


def test_writing_keeps_flips_and_other_frames(tmp_path):
    file = with_frames(tmp_path, Markers2=markers2((b"FLIP", b"\0\1steps"), cue_entry(3, 10)))
    audio = mutagen.File(file)
    audio.tags.add(TXXX(desc="EnergyLevel", text="7"))
    audio.save()
    audio_tags.write_file(file, samples.track("a.mp3"))
    tags = mutagen.File(file).tags
    assert b"FLIP\0\0\0\0\x07\0\1steps" in base64.b64decode(tags["GEOB:Serato Markers2"].data[2:].strip(b"\0") + b"==")
    assert tags["TXXX:EnergyLevel"] == "7"


@pytest.mark.parametrize("grid", [b"", b"\1\0\0\0\0\0\0", b"\1\0\xff\xff\xff\xff", b"\1\0\0\0\0\1" + b"\xff" * 8])
def test_an_empty_or_damaged_grid_leaves_the_cues(tmp_path, grid):
    work = audio_tags.read_file(with_frames(tmp_path, Markers2=markers2(cue_entry(0, 500)), BeatGrid=grid)).work
    assert work.grid is None
    assert [cue.seconds for cue in work.cues] == [0.5]


def test_a_file_that_serato_never_saw_says_nothing(tmp_path):
    assert audio_tags.read_file(write_tone(tmp_path / "a.flac", seconds=1)) is None


@pytest.mark.parametrize("folder", ["", "_Serato_"])
def test_a_drive_reads_back(drive, folder):
    read, meant = samples.read(drive / folder), samples.collection("Music/a.mp3", "Music/é.flac")
    assert read.folder == str(drive)
    assert samples.outline(read.playlists) == samples.outline(meant.playlists)
    for field in ("details", "seconds", "added_on", "play_count"):
        assert getattr(read.tracks["Music/é.flac"], field) == getattr(meant.tracks["Music/é.flac"], field)


def test_crates_whose_names_clash_as_files_stay_apart(tmp_path):
    collection = samples.collection("a.mp3")
    collection.playlists = [PlaylistNode(name, paths=["a.mp3"]) for name in ("A/B", "a:b", "100%%")]
    serato.PROGRAM.write(collection, tmp_path)
    assert [node.name for node in samples.read(tmp_path).playlists] == ["A_B", "a_b (2)", "100％％"]


@pytest.mark.parametrize(
    ("origin", "top"),
    [
        ("/Users/me/Music/_Serato_", "/"),
        (r"C:\Users\me\Music\_Serato_", "C:/"),
        ("/Volumes/Music/_Serato_", "/Volumes/Music"),
    ],
)
def test_paths_start_at_the_top_of_the_drive(drive, origin, top):
    assert samples.read(drive / "_Serato_", origin).folder == top


def test_a_session_counts_each_play_once(drive):
    sessions = drive / "_Serato_/History/Sessions"
    sessions.mkdir(parents=True)
    first, other = f"{drive}/Music/a.mp3", "/elsewhere/b.mp3"
    rows = [
        play(1, first, 1_700_000_000),
        play(2, other, 1_700_000_100, played=0),
        play(1, first, 1_700_000_000, 1_700_000_200),
    ]
    (sessions / "4.session").write_bytes(record(b"vrsn", "1.0/Serato Scratch LIVE Review") + b"".join(rows))
    (sessions / "._4.session").write_bytes(b"\0\5\x16\7")
    (gig,) = samples.read(drive).gigs
    assert gig.started_at == datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)
    assert [(p.path, p.seconds, p.heard) for p in gig.plays] == [("Music/a.mp3", 200, True), (other, None, False)]
    assert [found.id for found in samples.read(sessions).gigs] == [gig.id]


def test_a_crate_that_is_cut_short_is_refused_by_name(drive):
    crate = drive / "_Serato_/Subcrates/Gigs%%Peak.crate"
    crate.write_bytes(crate.read_bytes()[:-3])
    with pytest.raises(Malformed, match=r"Gigs%%Peak\.crate is cut short"):
        samples.read(drive)
