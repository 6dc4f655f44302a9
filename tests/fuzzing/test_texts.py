"""Whatever people type, paste or put in a tag is understood or refused, and never stalls the server."""

import base64
import csv
import io
import os
from collections import Counter
from typing import get_args

import msgspec
import pytest

from slipmat_formats import my_tags, names, spreadsheets
from slipmat_formats.locations import plain_path
from slipmat_gateway import spellings
from slipmat_gateway.search import fields, grammar
from slipmat_gateway.search_words import indexed_words, sort_text
from slipmat_library.reading import fields as tag_fields
from slipmat_library.reading import names as file_names
from slipmat_shared.contracts import tidying
from slipmat_shared.contracts.tracks import MAX_TEXT, Details, Tags
from slipmat_shared.music.songs import song_names
from slipmat_shared.settings import Settings
from slipmat_shared.tidying.fixing import MAX_FIND_LETTERS, SUGGESTED, fix_details
from tests.fuzzing.damage import TEXTS, damage_bytes
from tests.fuzzing.rounds import fuzz, long_enough
from tests.support.audio import write_tone
from tests.support.server import start_server

pytestmark = long_enough

LETTERS = (*"aZ07éßİǆй夜ก🎵²٣\u0301\u200b\ufeff\0\t\n\r\\/%_*?.,;:'’\"“”&+-–()[]{}<>=~|#@!", "ﷺ", *"     ")
NAMES = (
    *LETTERS,
    " - ",
    " feat. ",
    " ft ",
    "Moss",
    "Night Bus",
    "Remix",
    " (Clean)",
    "www.",
    ".com",
    "Ã©",
    "01 ",
    "DJ ",
)
NAMES += ("01 ", "DJ ", " by ", "/* ", " */", " / ", "1999", "the ", "Energy 7", "8A", "file://", "C:", "con")
QUERIES = (
    *NAMES,
    " OR ",
    " -",
    "..",
    "1e999",
    "99999999",
    "2026-13",
    "30d",
    "3:30",
    "today",
    "yes",
    "nigth",
    *TEXTS[:9],
)
QUERIES += tuple(f" {name}{sign}" for name in fields.FIELDS for sign in (":", ">"))
TABLES = (*NAMES, "Title,Artist\n", "Name\tArtist\tMix\n", "Artist;Title\n", *'\n\n,,;\t""', "1. ", "[0:30] ")


def text_from(pieces, chance, limit=MAX_TEXT):
    """Sometimes a short run is repeated up to the limit, which is what makes a regular expression backtrack."""

    def run(longest):
        return "".join(chance.choices(pieces, k=chance.randint(0, longest)))

    if chance.random() < 0.8:
        return run(12)[:limit]
    ending = run(3)[: limit // 2]
    return (run(3) + run(3)[:20] * limit)[: limit - len(ending)] + ending


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    music = tmp_path_factory.mktemp("music")
    for seed, (artist, title) in enumerate((("Moss", "Night Bus (Clean)"), ("!!!", "夜 🎵"), (None, "a - 7"))):
        write_tone(music / f"{seed}.flac", seed, seconds=0.2, artist=artist, title=title)
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("data"), port=0, workers=1, watch=False)) as running:
        running.scan(music)
        running.post("/api/crates", {"name": "Moss"})
        yield running


@pytest.mark.parametrize("route", ["/api/tracks", "/api/search/completions", "/api/search/advice"])
def test_any_text_is_a_query_unless_it_passes_a_limit(server, route):
    def attempt(chance):
        query = text_from(QUERIES, chance, grammar.MAX_LETTERS)
        answer = server.http.get(route, params={"q": query})
        assert answer.is_success or answer.json()["reason"] in ("search_too_long", "search_too_deep"), query

    fuzz(attempt, times=2)


def test_a_request_list_is_matched_or_refused(server):
    def attempt(chance):
        text = "\n".join(text_from(TABLES, chance, 400) for _ in range(chance.randint(1, 4)))
        content = text.encode(chance.choice(("utf-8", "utf-16", "cp1252")), "replace")
        file = base64.b64encode(damage_bytes(content, chance)).decode()
        answer = server.http.post("/api/request-list", json=chance.choice(({"text": text}, {"file": file})))
        assert answer.is_success or answer.json()["reason"] == "bad_request_list", text

    fuzz(attempt, times=2)


def any_fix(chance):
    def choose(kind, name):
        return chance.choice(get_args(kind.__annotations__[name]))

    def either():
        return chance.random() < 0.5

    replacing = tidying.Replace(
        find=text_from((*NAMES, *"*" * 20), chance, MAX_FIND_LETTERS) or "*",
        replacement=text_from(NAMES, chance, MAX_FIND_LETTERS),
        match=choose(tidying.Replace, "match"),
        wildcards=either(),
    )
    others = (
        tidying.LetterCase(style=choose(tidying.LetterCase, "style"), always=either()),
        tidying.Garbled(code_page=choose(tidying.Garbled, "code_page")),
        tidying.SplitArtist(always=either()),
        tidying.MixName(remove_from_title=either()),
        tidying.Featuring(move_to=chance.choice(("artist", "title"))),
    )
    return chance.choice((replacing, replacing, *others, *SUGGESTED))


def test_fixes_leave_details_that_a_track_can_hold():
    def attempt(chance):
        details = Details(title=text_from(NAMES, chance).strip() or "a", artist=text_from(NAMES, chance))
        if fixed := fix_details(details, [any_fix(chance) for _ in range(3)]):
            assert fixed.after.title != ""
            assert msgspec.json.decode(msgspec.json.encode(fixed.after), type=Details) == fixed.after
        chosen = spellings.preferred(Counter({text_from(NAMES, chance): count for count in (1, 1, 9)}), typos=True)
        assert not chosen.keys() & set(chosen.values())

    fuzz(attempt, times=10)


def test_tags_and_file_names_give_details_that_can_be_stored_and_searched():
    items = [item for names in tag_fields.ITEMS.values() for item in names]

    def attempt(chance):
        tag = {item: [text_from((*NAMES, *TEXTS), chance)] for item in chance.sample(items, 8)}
        path = damage_bytes(text_from(NAMES, chance, 250).encode(), chance) + b"a.mp3"
        read = tag_fields.interpret([tag], path)
        assert msgspec.json.decode(msgspec.json.encode(read), type=Tags) == read
        assert read.details.title
        assert file_names.of_video(path)[0]
        for text in (*song_names(read.details.artist, read.details.title), read.details.comment or ""):
            assert set(sort_text(text).split()[:-1]) <= set(indexed_words(text).split())

    fuzz(attempt, times=10)


def test_text_that_leaves_slipmat_stays_text():
    def attempt(chance):
        text = text_from(NAMES, chance)
        name = names.safe(os.path.basename(plain_path(text)), names.MAX_STEM)
        assert name == names.safe(name, names.MAX_STEM)
        assert 0 < len(name.encode()) < 250

        spreadsheets.write_table(table := io.StringIO(), ["a"], [[text, 1]])
        for delimiter in ",;":
            _, row = csv.reader(io.StringIO(table.getvalue()), delimiter=delimiter)
            assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in row)

        labels = (" ".join(text_from(NAMES, chance, 50).split()) or "a", "Peak")
        commented = my_tags.into_comment(Details(comment=text, labels=labels))
        assert my_tags.out_of_comment(Details(comment=commented.comment)).labels == labels

    fuzz(attempt, times=10)
