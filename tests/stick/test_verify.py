"""Each rule is broken on purpose, at offsets that are written out here, so that the layouts are checked as well."""

import json
import random
import shutil
import struct
from binascii import crc_hqx

import pytest
from msgspec.structs import replace
from PIL import Image

from slipmat_formats.stick.library import History, StickPlaylist, StickTrack, rows_of
from slipmat_formats.stick.one_library import write_one_library
from slipmat_formats.stick.pages import write_database
from slipmat_formats.stick.pdb import write_pdb
from slipmat_formats.stick.places import ONE_LIBRARY, PDB, TAGS_PDB
from slipmat_formats.stick.rows import Table
from slipmat_formats.stick.verify.run import verify
from tests.stick.sticks import colliding_names, peek, poke, put, replace_section, section_at
from tests.support.command import slipmat


def page_at(pdb, table, nth):
    """Where a table's index page starts, or with `nth` one of its data pages."""
    return 4096 * (peek(pdb, 0x1C + 16 * table + 8, "<I") + nth)


def row_at(pdb, table, slot):
    page = page_at(pdb, table, 1)
    return page + 0x28 + peek(pdb, page + 4096 - 6 - 2 * slot, "<H")


def analysis_file(stick, library, track, suffix):
    return stick.file(library.tracks[track].analysis_path).with_suffix(suffix)


def test_a_stick_as_written_has_neither_faults_nor_cautions(stick):
    assert verify(stick.root).counts == {}


@pytest.mark.parametrize(
    ("rule", "at", "value"),
    [
        ("file-header", 0x04, 8192),
        ("file-header", 0x10, 2),
        ("tables", 0x08, 19),
        ("sequence", 0x14, 2),
        ("empty-page", 0x0C, 3),
        ("empty-page", 0x20, 4),
        ("chain", 0x28, 9999),
        ("chain", 0x24, 9999),
    ],
)
def test_a_fault_in_the_first_page_is_found(stick, rule, at, value):
    poke(stick.database(PDB), at, "<I", value)
    assert rule in verify(stick.root).counts


def test_two_tables_that_share_their_empty_page_are_found(stick):
    pdb = stick.database(PDB)
    shared = peek(pdb, 0x20, "<I")
    poke(pdb, 0x30, "<I", shared)
    poke(pdb, page_at(pdb, 1, 1) + 0x0C, "<I", shared)
    assert verify(stick.root).counts == {"empty-page": 1}


@pytest.mark.parametrize(
    ("rule", "table", "nth", "at", "form", "values"),
    [
        ("chain", 0, 1, 0x08, "<I", [3]),
        ("chain", 0, 0, 0x0C, "<I", [1]),
        ("chain-end", 0, 1, 0x0C, "<I", [0x03FFFFFF]),
        ("index-page", 0, 0, 0x1B, "B", [0x44]),
        ("index-page", 0, 0, 0x1C, "<H", [4056]),
        ("index-page", 0, 0, 0x20, "<H", [0]),
        ("index-page", 0, 0, 0x24, "<H", [0]),
        ("index-page", 0, 0, 0x28, "<I", [7]),
        ("index-page", 9, 0, 0x2C, "<I", [0]),
        ("index-page", 0, 0, 0x30, "<I", [0]),
        ("index-page", 0, 0, 0x38, "<I", [0]),
        ("index-page", 0, 0, 0x3C + 4 * 1003, "<I", [0]),
        ("index-page", 0, 0, 4095, "B", [1]),
        ("index-entries", 0, 1, 0x1B, "B", [0x34]),
        ("row-counts", 0, 1, 0x19, "<H", [0]),
        ("row-counts", 0, 1, 0x18, "<H", [0x1FFF]),
        ("page-flags", 0, 1, 0x1B, "B", [0x34]),
        ("free-bytes", 0, 1, 0x1C, "<H", [100]),
        ("used-bytes", 0, 1, 0x1E, "<H", [4]),
        ("row-alignment", 8, 1, 4096 - 8, "<H", [14]),
        ("last-write", 16, 1, 0x20, "<HH", [1, 26]),
        ("last-write", 8, 1, 0x20, "<HH", [5, 0]),
        ("last-write-mask", 8, 1, 4096 - 2, "<H", [0b11111]),
    ],
)
def test_a_fault_in_a_page_is_found(stick, rule, table, nth, at, form, values):
    pdb = stick.database(PDB)
    poke(pdb, page_at(pdb, table, nth) + at, form, *values)
    assert rule in verify(stick.root).counts


@pytest.mark.parametrize(
    ("rule", "table", "slot", "at", "form", "value"),
    [
        ("row-constants", 0, 0, 0, "<H", 0),
        ("row-constants", 2, 0, 0, "<H", 0x61),
        ("row-constants", 3, 0, 0, "<H", 0),
        ("row-constants", 0, 0, 0x04, "<I", 0),
        ("row-constants", 0, 0, 0x56, "<H", 0),
        ("row-constants", 0, 0, 0x5C, "<H", 0),
        ("row-slot", 0, 1, 2, "<H", 1),
        ("file-type", 0, 0, 0x5A, "<H", 9),
        ("row-contents", 0, 0, 0x5E + 2 * 20, "<H", 3000),
        ("row-contents", 0, 0, 0x88, "B", 0x42),
        ("string-form", 2, 0, 14, "B", 0),
        ("string-form", 2, 0, 11, "B", 0xE9),
        ("string-form", 2, 1, 15, "B", 1),
        ("ids", 0, 1, 0x48, "<I", 1),
        ("ids", 0, 0, 0x44, "<I", 99),
        ("ids", 8, 0, 4, "<I", 99),
        ("ids", 12, 0, 0, "<I", 99),
        ("entry-numbers", 8, 0, 0, "<I", 0),
        ("entry-numbers", 12, 0, 8, "<I", 0),
        ("menus", 16, 0, 8, "<H", 0x41),
        ("properties", 19, 0, 4, "<I", 0),
        ("properties", 19, 0, 26, "4s", b"2000"),
    ],
)
def test_a_fault_in_a_row_is_found(stick, rule, table, slot, at, form, value):
    pdb = stick.database(PDB)
    poke(pdb, row_at(pdb, table, slot) + at, form, value)
    assert rule in verify(stick.root).counts


def test_a_track_row_that_is_too_short_is_found(stick, library):
    pdb = stick.database(PDB)
    pdb.write_bytes(write_pdb(replace(library, tracks=[StickTrack(id=1, path="/a.mp3")])))
    poke(pdb, page_at(pdb, 0, 1) + 0x1E, "<H", 220)
    assert "row-size" in verify(stick.root).counts


def test_a_wide_string_that_starts_off_a_multiple_of_four_is_found(stick):
    pdb = stick.database(PDB)
    row = row_at(pdb, 2, 1)
    poke(pdb, row + 9, "B16s", 10, pdb.read_bytes()[row + 12 : row + 28])
    assert verify(stick.root).counts == {"string-alignment": 1}


@pytest.mark.parametrize(
    ("rule", "table", "change"),
    [
        *(("menus", table, list.clear) for table in (6, 16, 17, 18)),
        ("properties", 19, list.clear),
        ("unsafe-text", 0, lambda rows: rows[0].update(title="Z" + "\u0352" * 30)),
        ("unsafe-text", 2, lambda rows: rows[0].update(name="aжაதب")),
        ("unsafe-text", 0, lambda rows: rows[0].update(comment="x" * 256)),
        ("row-constants", 0, lambda rows: rows[0].update(load_hot_cues="YES")),
        ("path-form", 0, lambda rows: rows[0].update(path="/Contents/Ame\u0301lie/a.mp3")),
        ("name-length", 0, lambda rows: rows[0].update(path=f"/Contents/{'a' * 45}.mp3")),
        ("audio-size", 0, lambda rows: rows[0].update(size_bytes=1)),
        ("analysis-folder", 0, lambda rows: rows[0].update(analysis_path=rows[1]["analysis_path"])),
        ("artwork-path", 13, lambda rows: rows[0].update(path="/PIONEER/Artwork/00000/a1.jpg")),
        ("analysis-folder", 0, lambda rows: rows[0].update(analysis_path="/../../etc/ANLZ0000.DAT")),
    ],
)
def test_a_fault_in_what_a_table_says_is_found(stick, library, rule, table, change):
    tables = {name: [dict(row) for row in rows] for name, rows in rows_of(library).items()}
    change(tables[Table(table)])
    stick.database(PDB).write_bytes(write_database(tables))
    assert rule in verify(stick.root).counts


def test_two_tracks_with_one_analysis_file_are_found(stick, library):
    paths = [f"/Contents/A/B/{name}.mp3" for name in colliding_names("/Contents/A/B/{}.mp3")]
    tracks = [
        replace(t, path=p, analysis_path=stick.analysis_path(p)) for t, p in zip(library.tracks, paths, strict=True)
    ]
    stick.database(PDB).write_bytes(write_pdb(replace(library, tracks=tracks)))
    assert "analysis-shared" in verify(stick.root).counts


MP3, FLAC = 0, 1


@pytest.mark.parametrize(
    ("rule", "track", "suffix", "tag", "nth", "at", "form", "value"),
    [
        ("section-lengths", MP3, ".DAT", "PQTZ", 0, 8, ">I", 1 << 20),
        ("section-lengths", MP3, ".DAT", "PQTZ", 0, 20, ">I", 99),
        ("section-order", MP3, ".DAT", "PVBR", 0, 0, "4s", b"PXXX"),
        ("section-order", MP3, ".2EX", "PWV6", 0, 0, "4s", b"PWVC"),
        ("section-header", MP3, ".DAT", "PQTZ", 0, 4, ">I", 20),
        ("section-header", MP3, ".DAT", "PQTZ", 0, 0x10, ">I", 0),
        ("section-header", MP3, ".DAT", "PWAV", 0, 0x10, ">I", 0),
        ("section-header", MP3, ".EXT", "PWV3", 0, 0x14, ">I", 0),
        ("section-header", MP3, ".EXT", "PWV5", 0, 0x14, ">I", 0x960000),
        ("section-header", MP3, ".EXT", "PWV4", 0, 0x0C, ">I", 3),
        ("section-header", MP3, ".2EX", "PWV7", 0, 0x14, ">I", 0),
        ("section-header", MP3, ".2EX", "PWVC", 0, 0x0C, ">H", 1),
        ("stored-path", MP3, ".DAT", "PPTH", 0, 12, ">I", 64),
        ("stored-path", MP3, ".EXT", "PPTH", 0, 18, ">H", ord("c")),
        ("stored-path", MP3, ".DAT", "PPTH", 0, 16 + 64, ">H", ord("x")),
        ("mp3-seeking", MP3, ".DAT", "PVBR", 0, 1616, ">I", 0),
        ("mp3-seeking", FLAC, ".DAT", "PVBR", 0, 1616, ">I", 132_300),
        ("flac-seeking", FLAC, ".EXT", "PVB2", 0, 32 + 20, ">Q", 9000),
        ("flac-seeking", FLAC, ".EXT", "PVB2", 0, 32 + 8, ">Q", 42),
        ("flac-seeking", FLAC, ".EXT", "PVB2", 0, 0, "4s", b"PXXX"),
        ("beats", MP3, ".DAT", "PQTZ", 0, 24, ">H", 5),
        ("beats", MP3, ".DAT", "PQTZ", 0, 28, ">I", 99_999),
        ("fine-beats", MP3, ".EXT", "PQT2", 0, 0x10, ">I", 0),
        ("fine-beats", MP3, ".EXT", "PQT2", 0, 56, ">H", 1000),
        ("files-disagree", MP3, ".EXT", "PQT2", 0, 0x2C, ">I", 1),
        ("files-disagree", MP3, ".EXT", "PQT2", 0, 0x24, ">I", 1),
        ("files-disagree", MP3, ".DAT", "PCOB", 0, 24 + 32, ">I", 1),
        ("waveform-length", MP3, ".DAT", "PVBR", 0, 1616, ">I", 132_300),
        ("waveform-length", MP3, ".DAT", "PWAV", 0, 12, ">I", 399),
        ("preview-heights", MP3, ".DAT", "PWAV", 0, 20, "B", 0xA1),
        ("preview-heights", MP3, ".DAT", "PWV2", 0, 20, "B", 0),
        ("waveform-values", MP3, ".DAT", "PWV2", 0, 20, "B", 16),
        ("waveform-values", MP3, ".2EX", "PWV7", 0, 1000, "B", 128),
        ("waveform-values", MP3, ".EXT", "PWV5", 0, 600, ">H", 1),
        ("cue-lists", MP3, ".DAT", "PCOB", 0, 12, ">I", 0),
        ("cue-lists", MP3, ".EXT", "PCO2", 0, 16, ">H", 1),
        ("cue-placement", MP3, ".DAT", "PCOB", 0, 24 + 12, ">I", 4),
        ("cue-placement", MP3, ".EXT", "PCOB", 0, 24 + 12, ">I", 1),
        ("cue-links", MP3, ".DAT", "PCOB", 1, 20, ">I", 0xFFFFFFFF),
        ("cue-links", MP3, ".DAT", "PCOB", 1, 24 + 26, ">H", 0xFFFF),
        ("cue-links", MP3, ".DAT", "PCOB", 0, 24 + 26, ">H", 1),
        ("cue-entry", MP3, ".DAT", "PCOB", 0, 24 + 30, ">H", 0),
        ("cue-kind", MP3, ".DAT", "PCOB", 0, 24 + 36, ">I", 0),
        ("cue-kind", MP3, ".EXT", "PCO2", 0, 20 + 16, "B", 2),
        ("active-loop", MP3, ".DAT", "PCOB", 1, 24 + 16, ">I", 4),
        ("cue-name", MP3, ".EXT", "PCO2", 0, 20 + 40, ">I", 22),
        ("cue-colour", MP3, ".EXT", "PCO2", 1, 20 + 28, "B", 9),
        ("cue-colour", MP3, ".EXT", "PCO2", 0, 20 + 44 + 24, "B", 0x7F),
    ],
)
def test_a_fault_in_an_analysis_file_is_found(stick, library, rule, track, suffix, tag, nth, at, form, value):
    file = analysis_file(stick, library, track, suffix)
    poke(file, section_at(file, tag, nth) + at, form, value)
    assert rule in verify(stick.root).counts


@pytest.mark.parametrize(
    ("mood", "beats", "found"), [(2, (1, 33), {}), (7, (1, 33), {"phrases": 1}), (2, (33, 1), {"phrases": 1})]
)
def test_masked_phrases_are_checked(stick, library, mood, beats, found):
    plain = struct.pack(">H12x", mood) + b"".join(struct.pack(">HH20x", *entry) for entry in enumerate(beats, 1))
    key = bytes.fromhex("CBE1EEFAE5EEADEEE9D2E9EBE1E9F3E8E9F4E1") * 4
    masked = bytes(byte ^ (mask + len(beats)) % 256 for byte, mask in zip(plain, key, strict=False))
    file = analysis_file(stick, library, MP3, ".EXT")
    file.write_bytes(file.read_bytes() + struct.pack(">4sIIIH", b"PSSI", 32, 18 + len(masked), 24, 2) + masked)
    poke(file, 8, ">I", file.stat().st_size)
    assert verify(stick.root).counts == found


def test_an_empty_fine_grid_is_accepted_as_players_accept_it(stick, library):
    empty = struct.pack(">4sIIII36x", b"PQT2", 56, 56, 0, 0x01000002)
    replace_section(analysis_file(stick, library, MP3, ".EXT"), "PQT2", empty)
    assert verify(stick.root).counts == {}


@pytest.mark.parametrize(
    ("rule", "pattern"),
    [("audio-missing", "*.flac"), ("analysis-missing", "*.EXT"), ("artwork-missing", "a1_m.jpg")],
)
def test_a_missing_file_is_found(stick, rule, pattern):
    next(stick.root.rglob(pattern)).unlink()
    assert verify(stick.root).counts == {rule: 1}


@pytest.mark.parametrize(("side", "progressive"), [(80, True), (100, False)])
def test_a_picture_that_players_cannot_show_is_found(stick, side, progressive):
    Image.new("RGB", (side, side)).save(next(stick.root.rglob("a1.jpg")), progressive=progressive)
    assert verify(stick.root).counts == {"artwork-form": 1}


def test_a_picture_that_claims_a_vast_size_is_found(stick):
    picture = next(stick.root.rglob("a1.jpg"))
    poke(picture, picture.read_bytes().index(b"\xff\xc0") + 5, ">HH", 0xFFFF, 0xFFFF)
    assert verify(stick.root).counts == {"artwork-form": 1}


@pytest.mark.parametrize(
    ("name", "checked_from", "found"),
    [("MYSETTING.DAT", 104, {}), ("DJMMYSETTING.DAT", 0, {}), ("DJMMYSETTING.DAT", 104, {"settings": 1})],
)
def test_the_checksum_of_a_settings_file_is_checked(stick, name, checked_from, found):
    start = struct.pack("<I32s32s32sI8s", 96, b"PIONEER", b"rekordbox", b"1.000", 8, b"settings")
    put(stick.root, f"PIONEER/{name}", start + struct.pack("<HH", crc_hqx(start[checked_from:], 0), 0))
    assert verify(stick.root).counts == found


def test_a_tag_database_must_have_nine_tables(stick):
    shutil.copy(stick.database(PDB), stick.database(TAGS_PDB))
    assert verify(stick.root).counts == {"tables": 1}


def test_a_second_database_with_last_weeks_tracks_is_found(stick, library):
    lists = {"playlists": [StickPlaylist(id=1, name="Old", track_ids=(2,))], "histories": [History(1, "H", (2,))]}
    old = replace(library, tracks=library.tracks[1:], artwork={}, **lists)
    stick.database(ONE_LIBRARY).write_bytes(write_one_library(old))
    assert verify(stick.root).counts == {"stale-database": 1}


def test_the_log_of_a_database_that_has_gone_is_found(stick):
    stick.database(f"{ONE_LIBRARY}-wal").touch()
    assert verify(stick.root).counts == {"stale-database": 1}


def test_a_hidden_player_folder_must_be_in_the_stored_paths_too(stick):
    (stick.root / "PIONEER").rename(stick.root / ".PIONEER")
    assert "analysis-folder" in verify(stick.root).counts


def test_no_damage_makes_the_check_itself_fail(stick, library):
    chance = random.Random(1)
    files = [stick.database(PDB), *(analysis_file(stick, library, FLAC, suffix) for suffix in (".DAT", ".EXT"))]
    found = set()
    for file in files * 15:
        sound = file.read_bytes()
        damaged = bytearray(sound)
        for _ in range(1 + len(sound) // 400):
            damaged[chance.randrange(len(sound))] = chance.choice((0, 0xFF, chance.randrange(256)))
        file.write_bytes(damaged)
        found |= set(verify(stick.root).counts)
        file.write_bytes(sound)
    assert len(found) > 10


def test_the_command_passes_a_sound_stick(stick, tmp_path):
    assert slipmat(tmp_path / "data", "verify", stick.root).stdout == "No faults: 2 tracks in 2 playlists.\n"


def test_the_command_fails_a_broken_stick_and_says_why(stick, tmp_path):
    next(stick.root.rglob("*.mp3")).unlink()
    done = slipmat(tmp_path / "data", "verify", stick.root, "--json", check=False)
    assert done.returncode == 1
    assert json.loads(done.stdout)["faults"] == [
        {
            "rule": "audio-missing",
            "where": "/Contents/Moss/Tides/Harbour.mp3",
            "detail": "The file is not on the stick.",
        }
    ]
