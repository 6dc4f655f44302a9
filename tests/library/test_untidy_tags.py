"""Tags as several programs leave them."""

import struct

import pytest
from mutagen import apev2, flac, id3, mp4, wave

from slipmat_library.reading import fields
from tests.library.rig import noise
from tests.library.test_reading import read, tone

LONG_TITLE = "A Very Long Night By The Harbour (Dub Mix)"


def details(path):
    return read(path).reading.tags.details


def with_id3(path, *frames):
    tag = id3.ID3()
    for frame in frames:
        tag.add(frame)
    tag.save(path)
    return path


def with_id3v1(path, title, artist):
    with path.open("ab") as file:
        file.write(b"TAG" + title[:30].ljust(30, b"\0") + artist.ljust(30, b"\0") + bytes(64) + b"\xff")
    return path


def with_ape(path, **items):
    tag = apev2.APEv2()
    tag.update(items)
    tag.save(path)
    return path


def with_info_list(path, **items):
    info = b"INFO"
    for name, value in items.items():
        info += name.encode() + struct.pack("<I", len(value) + 1) + value + bytes(1 + (len(value) + 1) % 2)
    body = path.read_bytes()[8:] + b"LIST" + struct.pack("<I", len(info)) + info
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def with_raw_text(path, raw):
    """Puts bytes where the format prescribes UTF-8."""
    placeholder = "X" * len(raw)
    tone(path, title="Title", artist=placeholder)
    path.write_bytes(path.read_bytes().replace(placeholder.encode(), raw))
    return path


EIGHT_BIT_TAGS = {
    "INFO list": lambda music, raw: with_info_list(noise(music / "a.wav"), INAM=b"Title", IART=raw),
    "ID3v1": lambda music, raw: with_id3v1(tone(music / "a.mp3"), b"Title", raw),
    "ID3v2": lambda music, raw: with_id3(tone(music / "a.mp3"), id3.TPE1(encoding=0, text=raw.decode("latin-1"))),
    "Vorbis comment": lambda music, raw: with_raw_text(music / "a.flac", raw),
    "MP4": lambda music, raw: with_raw_text(music / "a.m4a", raw),
}


@pytest.mark.parametrize("kind", EIGHT_BIT_TAGS)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_eight_bit_text_is_read_as_it_was_written(music, kind, encoding):
    artist = "Jörg Müller\N{RIGHT SINGLE QUOTATION MARK}s Café"
    assert details(EIGHT_BIT_TAGS[kind](music, artist.encode(encoding))).artist == artist


def test_text_in_an_unknown_code_page_is_not_guessed_at(music):
    raw = "Привет".encode("cp1251")
    assert details(EIGHT_BIT_TAGS["ID3v2"](music, raw)).artist == raw.decode("latin-1")


def test_a_blank_frame_does_not_hide_an_older_tag(music):
    path = with_id3(tone(music / "a.mp3"), id3.TIT2(text="Harbour"), id3.TPE1(text=" "))
    assert details(with_id3v1(path, b"Old", b"Someone")).artist == "Someone"


def test_an_ape_tag_fills_what_id3v2_lacks(music):
    path = with_ape(with_id3(tone(music / "a.mp3"), id3.TBPM(text="124")), Title="Harbour", Artist="Someone", BPM="99")
    found = read(path).reading.tags
    assert (found.details.title, found.details.artist, found.bpm) == ("Harbour", "Someone", 124)


def test_an_ape_tag_outranks_the_thirty_letters_of_id3v1(music):
    path = with_id3v1(with_ape(tone(music / "a.mp3"), Title=LONG_TITLE), LONG_TITLE.encode(), b"Someone")
    assert details(path).title == LONG_TITLE


def test_an_info_list_fills_what_id3_lacks(music):
    tagged = wave.WAVE(with_info_list(noise(music / "a.wav"), INAM=b"Old", IART=b"Old", IPRD=b"Blue"))
    tagged.add_tags()
    tagged.tags.add(id3.TIT2(text="Harbour"))
    tagged.tags.add(id3.TPE1(text="Someone"))
    tagged.save()
    found = details(music / "a.wav")
    assert (found.title, found.artist, found.album) == ("Harbour", "Someone", "Blue")


@pytest.mark.parametrize(
    ("item", "values"),
    [
        ("popm", (1, 64, 128, 196, 255)),
        ("popm", (51, 102, 153, 204, 255)),
        ("rating", (1, 2, 3, 4, 5)),
        ("rating", (20, 40, 60, 80, 100)),
        ("fmps_rating", (0.2, 0.4, 0.6, 0.8, 1.0)),
        ("wm/shareduserrating", (1, 25, 50, 75, 99)),
    ],
)
def test_each_programs_ratings_are_stars(item, values):
    stars = [fields.interpret([{item: [value]}], b"a").details.rating for value in (0, *values)]
    assert stars == [None, 1, 2, 3, 4, 5]


def test_ratings_and_energy_reach_the_track_from_each_kind_of_tag(rig, music):
    with_id3(tone(music / "a.mp3"), id3.POPM(email="dj", rating=204), id3.TXXX(desc="EnergyLevel", text="7"))
    lossless, atoms = flac.FLAC(tone(music / "b.flac", 1)), mp4.MP4(tone(music / "c.m4a", 2))
    lossless.update({"RATING": "80", "COMMENT": "8A - Energy 7"})
    atoms.update({"----:com.apple.iTunes:RATING": [b"4"], "----:com.apple.iTunes:energylevel": [b"7"]})
    lossless.save(), atoms.save()
    rig.imported(music)
    assert [(track.details.rating, track.energy) for track in rig.tracks().values()] == [(4, 7)] * 3
