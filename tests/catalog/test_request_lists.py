import base64
import json

import pytest

from slipmat_formats.request_lists import decode, read_requests
from slipmat_shared.errors import Refusal
from tests.support.command import slipmat
from tests.support.tracks import audio_file, new_track

OWNED = [
    ("Moss", "Night Bus (Dirty)", {"rating": 5}),
    ("Moss", "Night Bus (Clean)", {}),
    ("Moss", "Night Bus (Fern Remix)", {"rating": 5}),
    ("Moss", "Night Bus (Instrumental)", {"rating": 5}),
    ("Zoë & The Lamps", "Café Noir", {}),
    ("The Harbour Lights feat. Mira", "Salt & Smoke", {}),
    ("Lichen", "Low Tide", {"file": audio_file(path=b"Lichen - Low Tide (Explicit).mp3")}),
    ("Lichen", "Dirty Water", {}),
    ("Lichen", "Long Way (Dub)", {}),
    ("Lichen", "Chapter 1", {}),
    ("Bracken", "Home", {}),
    ("Heather", "Home", {}),
    ("50 Steps", "Stand By You", {}),
    (None, "Sorrel - First Light", {}),
    ("Yarrow", "Old Road - 2011 Remaster", {}),
    ("Мира", "Полночь", {}),
]
TWO = [("Zoë", "Café, Noir"), ("Moss", "Night Bus")]


@pytest.fixture(scope="module", autouse=True)
def collection(desk):
    desk.tracks(*(new_track(artist=artist, title=title, **more) for artist, title, more in OWNED))


def outcomes(desk, lines, **options):
    items = desk.server.post("/api/request-list", {"text": "\n".join(lines), **options})["items"]
    return {
        line: (item["status"], item["track_id"] and item["choices"][0]["title"])
        for line, item in zip(lines, items, strict=True)
    }


def test_a_song_is_found_however_a_guest_writes_it(desk):
    expected = {
        "1. zoe – cafe noir": ("found", "Café Noir"),
        "Café Noir - Zoë and the Lamps": ("found", "Café Noir"),
        "Salt and Smoke by Harbour Lights": ("found", "Salt & Smoke"),
        "Mira, The Harbour Lights - Salt & Smoke - 2011 Remaster": ("found", "Salt & Smoke"),
        "lichen dirty water": ("found", "Dirty Water"),
        "dirty water lichen": ("found", "Dirty Water"),
        "50 Steps - Stand By You": ("found", "Stand By You"),
        "stand by you": ("found", "Stand By You"),
        "Sorrel - First Light": ("found", "Sorrel - First Light"),
        "Yarrow - Old Road": ("found", "Old Road - 2011 Remaster"),
        "[01:02] мира — полночь": ("found", "Полночь"),
        "Moss - Night Bus - Fern Remix": ("found", "Night Bus (Fern Remix)"),
        "Moss - Night Bus (Instrumental)": ("found", "Night Bus (Instrumental)"),
        "Moss - Night Bus": ("found", "Night Bus (Dirty)"),
    }
    assert outcomes(desk, list(expected)) == expected


def test_a_doubtful_match_is_marked_and_another_song_is_never_taken(desk):
    expected = {
        "Lichin - Low Tied": ("check", "Low Tide"),
        "Lichen - Long Way": ("check", "Long Way (Dub)"),
        "Moss - Night Bus (Gorse Remix)": ("check", "Night Bus (Dirty)"),
        "lichen dirty watr": ("check", "Dirty Water"),
        "Home": ("check", "Home"),
        "Gorse - Home": ("missing", None),
        "Lichen - Chapter 2": ("missing", None),
        "Moss - Night Train": ("missing", None),
        "Lichen": ("missing", None),
    }
    assert outcomes(desk, list(expected)) == expected


def test_clean_versions_are_preferred_if_asked(desk):
    expected = {
        "Moss - Night Bus": ("found", "Night Bus (Clean)"),
        "Lichen - Low Tide": ("check", "Low Tide"),
        "Lichen - Dirty Water": ("found", "Dirty Water"),
    }
    assert outcomes(desk, list(expected), prefer_clean=True) == expected


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            'Track URI,Track Name,Album Name,Artist Name(s)\r\nx,"Café, Noir",A,Zoë\r\nx,Night Bus,B,Moss\r\n',
            "utf-8-sig",
        ),
        ("My wedding\n\nTitle;Artist;\nCafé, Noir;Zoë;\n;;\nNight Bus;Moss;\n", "cp1252"),
        ('Name\tArtist\tComments\rCafé, Noir\tZoë\t"12 inch\rNight Bus\tMoss\t\r', "utf-16"),
        ("• Zoë - Café, Noir\n\n\u00a0 2) Moss\tNight Bus\n", "utf-8"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(text, encoding):
    assert [(request.artist, request.title) for request in read_requests(decode(text.encode(encoding)))] == TWO


def test_utf_8_is_never_taken_for_another_encoding_and_no_row_is_dropped():
    title = "黎扣峨番" * 5
    text = f"Track Name,Artist Name(s),Album Name\n{title},Moss,Routes\nCafé Noir,Zoë,Lamps\n,Lichen,\n"
    assert read_requests(decode(text.encode())) == [(2, "Moss", title), (3, "Zoë", "Café Noir"), (4, "Lichen", "")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"PK\x03\x04\x00\x00", "not text"),
        (b"a - b\n" * 2001, "2,000 songs"),
        (b"x" * 5_000_000, "4 MiB"),
        (b"a - " + b"b" * 400, "Line 1"),
        (b"1,2,3\n4,5,6\n", "headings"),
        (b'Title,Artist\n"Open,Moss\nNight Bus,Moss\n', "quotation mark"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_list_is_refused_with_its_cause(data, cause):
    with pytest.raises(Refusal) as refused:
        read_requests(decode(data))
    assert cause in refused.value.detail


def test_a_list_becomes_a_crate_only_when_it_is_named(desk, tmp_path):
    text = "Title,Artist\nNight Bus,Moss\nNight Train,Moss\nCafé Noir,Zoë\nnight bus,moss\n"
    preview = desk.server.post("/api/request-list", {"file": base64.b64encode(text.encode()).decode()})
    assert (preview["crate_id"], desk.get("/api/crates")["total"]) == (None, 0)

    (tmp_path / "list.csv").write_text(text)
    data = desk.server.app.catalog.settings.data_dir
    made = json.loads(
        slipmat(data, "requests", tmp_path / "list.csv", "--crate", "Wedding", "--clean", "--json").stdout
    )
    assert made["missing"] == ["Moss - Night Train"]
    assert desk.order(made["crate_id"]) == "Night Bus (Clean)Café Noir"
