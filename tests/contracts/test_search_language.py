"""The search language gives the same answers from both stores."""

import asyncio
import math
import random
import time
from datetime import datetime
from types import SimpleNamespace
from urllib.parse import urlsplit

import pymongo
import pytest
from msgspec.structs import replace

from slipmat_gateway.identity.sign_in import Identity
from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.libraries import LIBRARIES, MEMBERSHIPS
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.mongo import MongoReadModels
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_gateway.read_models.store import Put
from slipmat_gateway.search import completion, grammar, spelling
from slipmat_gateway.track_search import TrackSearch
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.crates import Crate, CrateEntry, CrateKind
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.tracks import Cue
from slipmat_shared.errors import Refusal
from tests.support.servers import unique_name
from tests.support.tracks import audio_file, new_track

DAY = 86_400
MP3 = {"container": "mp3", "codec": "mp3", "bitrate_kbps": 192, "bit_depth": None, "duration_seconds": 210.9}


def track(id, title, days_old=400, cues=(), file=None, **details):
    state = new_track(title=title, file=audio_file(**{"path": b"x.flac"} | (file or {})), **details).state
    return replace(state, id=id, added_at=time.time() - days_old * DAY, cues=cues)


def crate(name, tracks="", kind=CrateKind.CRATE, parent_id=None, search=None):
    entries = tuple(CrateEntry(id, id) for id in tracks)
    kind = CrateKind.SEARCH if search else kind
    return Crate(
        id=name, revision=1, name=name, kind=kind, parent_id=parent_id, entries=entries, search=search, created_at=0
    )


SHELF = [
    track(
        "a",
        "Night Bus",
        2,
        artist="Moss",
        genre="House",
        bpm=124,
        key="8A",
        year=2001,
        rating=4,
        labels=("Peak time",),
        record_label="Night Shift",
        cues=(Cue(seconds=1),),
    ),
    track(
        "b",
        "Bus Night (Dirty)",
        45,
        artist="Mossy; Fern",
        genre="Deep House",
        bpm=136.02,
        key="9A",
        year=1999,
        rating=5,
        labels=("peak",),
        file=MP3,
    ),
    track(
        "c",
        "Night Business",
        artist="Bus",
        genre="Techno",
        bpm=62.5,
        key="3B",
        comment="Big piano, see http://shop.example",
        colour="red",
    ),
    track(
        "d",
        "Moss",
        artist="Night",
        album="Bus",
        bpm=136.06,
        remixer="Lichen",
        mix_name="Extended Mix",
        track_number=3,
        file={"path": b"Promos/2026 March/white_label.wav", "container": "wav", "codec": "pcm_s16le"},
    ),
]
SHELF[2] = replace(SHELF[2], added_at=datetime(2020, 2, 29, 23, 59).timestamp())
NAMES = {
    "L'Amour Toujours": ["amour", "lamour", "l'amour", "l’amour touj", "l amour", '"lamour toujours"'],
    "Gigi D'Agostino": ["agostino", "dagostino", "d'ago"],
    "Rock'n'Roll Star": ["rock n roll", "rocknroll", "rock'n'roll", "rock and roll", '"rock n roll star"'],
    "D.A.N.C.E.": ["dance", "d.a.n.c.e.", '"dance"'],
    "AC/DC": ["acdc", "ac/dc", "ac dc", "dc", "ac-dc"],
    "Salt & Smoke": ["salt and smoke", "salt & smoke", "salt smoke", '"salt and smoke"', '"salt & smoke"'],
    "Pepper and Fog": ["pepper & fog", '"pepper & fog"'],
    "Linkin/Jay-Z": ["jayz", "jay-z"],
    "Deadmau5": ["dead-mau5"],
    "東京Remix": ["remix", "東京", "京", "東京remix", '"東京"'],
    "МоскваVIP": ["vip", "моск"],
    "🔥 Fire": ["🔥", "fire", "🔥fire", "🔥\ufe0f"],
    "!!!": ["!!!", "!!", "!!! format:flac", "title:!!!", 'title="!!!"'],
    'Slow 12" Cut (Part 1)': ['12" cut', "cut (part 1)", "cut (part", "slow - cut", 'title:"12"" cut"'],
}
CRATE_SHELF = [
    crate("Gigs", kind=CrateKind.FOLDER),
    crate("Friday", "ab", parent_id="Gigs"),
    crate("Friday late", "c", parent_id="Gigs"),
    crate("Not on Friday", search="q=-crate:fri"),
    crate("Itself", search="q=crate:itself OR techno"),
    crate("Fast", search="bpm_min=130"),
]


@pytest.fixture(scope="module", params=["sqlite", pytest.param("mongo", marks=pytest.mark.servers)])
def ask(request, tmp_path_factory):
    """Runs a question of the shelf's workspace, or of the one with the awkward names."""
    tables = [TRACKS, CRATES, LIBRARIES, MEMBERSHIPS]
    names = [track(name, name) for name in NAMES]
    rows = [(TRACKS, "shelf", SHELF), (TRACKS, "names", names), (CRATES, "shelf", CRATE_SHELF)]
    server, database = request.param == "mongo" and request.getfixturevalue("mongodb"), unique_name()
    mongo_url = server and urlsplit(server.url)._replace(path=f"/{database}").geturl()

    async def fill():
        path = tmp_path_factory.mktemp("search") / "read.db"
        models = MongoReadModels(mongo_url, tables) if mongo_url else SqliteReadModels(path, tables)
        puts = [Put(table, row.id, workspace, row) for table, workspace, some in rows for row in some]
        await models.apply(await models.mark(Source.CATALOG), 1, puts)
        return models

    def run(question, *arguments, workspace="shelf"):
        backend = SimpleNamespace(projector=SimpleNamespace(models=models), gateway=SimpleNamespace(settings=None))
        identity = Identity(user="dj", name="DJ", workspace=workspace, admin=False)
        return runner.run(question(Workspace(backend, identity), *arguments))

    with asyncio.Runner() as runner:
        models = runner.run(fill())
        yield run
        runner.run(models.close())
    if server:
        with pymongo.MongoClient(server.url) as client:
            client.drop_database(database)


async def found(workspace, search):
    search = search if isinstance(search, TrackSearch) else TrackSearch(q=search)
    where = [workspace.own, *await search.conditions(workspace)]
    ids = [track.id for _, track in await workspace.models.find(TRACKS, where, search.order, 100)]
    assert await workspace.models.count(TRACKS, where) == len(ids)
    assert await workspace.models.select(TRACKS, ["id"], where, search.order) == [(id,) for id in ids]
    return "".join(sorted(ids))


ANSWERS = {
    "words": {
        "": "abcd", "night bus": "abcd", "nig bu": "abcd", "ight": "", "piano": "c", "shift": "a", "lichen": "d",
        "promos white": "d", "white_label.wav": "d", "wav": "", "peak": "ab", "moss - night bus": "abd",
    },
    "phrases": {'"night bus"': "a", "“night bus”": "a", '"bus night"': "b", '"moss night"': "", '"night bu"': ""},
    "fields": {
        "artist:moss": "ab", 'artist:"moss"': "a", "title:moss": "d", "ARTIST:Fern": "b", 'label:"night shift"': "a",
        "label:peak": "", "tag:peak": "ab", "tag:time": "a", "mix:ext": "d", "remixer:lichen": "d", "album:bus": "d",
        "path:promos/2026": "d", "comment:http://shop.example": "c", "genre:(techno OR deep)": "bc",
    },
    "whole values": {
        "artist=moss": "a", "artist=fern": "b", "genre=house": "a", 'genre="deep house"': "b", "tag=peak": "b",
        'title="night bus"': "a", "title=night": "",
    },
    "blanks": {'genre:""': "d", "-has:genre": "d", "has:comment": "c", "has:key": "abc", "-has:year": "cd"},
    "tempo": {
        "bpm:124..136": "ab", "bpm:136..124": "ab", "bpm<=136": "abc", "bpm>136": "d", "bpm<136": "ac",
        "bpm:136": "bd", "bpm=136": "b", "bpm:136.1": "d", "bpm:136.06": "d", "bpm:130..": "bd", "bpm:..100": "c",
        "bpm~124..126": "ac", "bpm:124,62.5": "ac", "bpm:>=136": "bd", "bpm:~125..126": "c",
    },
    "numbers": {
        "year>=2000": "a", "year<2000": "b", "year:1990..1999": "b", "rating>=4": "ab", "rating>4": "b",
        "rating:0": "cd", "cues:0": "bcd", "plays:0": "abcd", "plays>0": "", "bitrate<256": "b", "track:3": "d",
        "length:3:30": "b", "length>4m": "acd", "length<=3:30": "b", "loudness>-9": "", "bitdepth:16": "acd",
    },
    "dates": {
        "added<30d": "a", "added:30d": "a", "added>30d": "bcd", "added:1w..2m": "b", "added>1y": "cd",
        "added:2020": "c", "added:2020-02": "c", "added:2020-02-29": "c", "added>2020-02": "abd", "added:today": "",
        "added<2020-03-01": "c", "added:2019..2020-01": "", "played>1d": "", "-played<1y": "abcd",
    },
    "kinds": {
        "format:mp3": "b", "format:lossless": "acd", "format:WAV,mp3": "bd", "key:8A": "a", "key:Am": "a",
        'key:"a minor"': "a", "key~8a": "ab", "key:1m,3B": "ac", "colour:red": "c", "kind:sample": "",
        "available:yes": "abcd", "damaged:yes": "", "review:unreviewed": "abcd",
    },
    "not, or and brackets": {
        "-dirty": "acd", "moss -dirty": "ad", "genre:house OR piano": "abc", "-genre:house -piano": "d",
        '-"night bus"': "bcd", "-(moss OR techno)": "", "fern OR shift rating:4": "ab", "(fern OR shift) rating:4": "a",
        "night -(artist:moss -bpm>130)": "bcd", "-dirty OR rating:5": "abcd", "piano or fern": "",
    },
    "crates": {
        "crate:friday": "ab", "crate:fri": "abc", "crate:late": "c", "crate=fri": "", "crate:gigs -dirty": "ac",
        "-crate:friday": "cd", "crate:fast": "bd", 'crate:"not on friday"': "d", "crate:itself": "c", "crate:x": "",
    },
    "what does not parse is plain words": {
        "big:piano": "c", "bpm:fast": "", "-dirty (moss": "ad", 'label:"night sh': "a", "piano)": "c", "piano ()": "c",
        "piano -": "c", "OR": "", "piano OR": "", "genre:": "", "()": "", "-": "", "added:2020-13": "", "artist>m": "",
    },
}  # fmt: skip


@pytest.mark.parametrize("topic", ANSWERS)
def test_each_query_finds_its_tracks(ask, topic):
    assert {query: ask(found, query) for query in ANSWERS[topic]} == ANSWERS[topic]


def test_a_name_is_found_joined_split_and_as_written(ask):
    expected = {query: name for name, queries in NAMES.items() for query in (name, *queries)}
    assert {query: ask(found, query, workspace="names") for query in expected} == expected


def test_the_tempo_filter_agrees_with_the_figure_shown(ask):
    assert ask(found, TrackSearch(bpm_min=124, bpm_max=136)) == "ab"
    assert ask(found, TrackSearch(bpm_min=136.1, bpm_max=math.inf)) == "d"


def test_any_nesting_agrees_with_set_arithmetic(ask):
    chance = random.Random(1)
    terms = [(query, set(ids)) for topic in ("fields", "tempo", "phrases") for query, ids in ANSWERS[topic].items()]

    def nested(depth):
        if not depth:
            return chance.choice(terms)
        (one, ones), (other, others) = nested(depth - 1), chance.choice(terms)
        options = [
            (f"({other} {one})", ones & others),
            (f"({other} OR {one})", ones | others),
            (f"-({other} OR {one})", set("abcd") - ones - others),
            (f"(-{other} {one})", ones - others),
        ]
        return chance.choice(options)

    for _ in range(60):
        query, ids = nested(chance.randrange(grammar.MAX_DEPTH))
        assert set(ask(found, query)) == ids, query


@pytest.mark.parametrize("term", ["ac/dc", '"a-b c"', "bpm~124,126", "-path:a/b-c.mp3"])
def test_the_deepest_and_the_longest_queries_are_answered(ask, term):
    deepest = term
    for _ in range(grammar.MAX_DEPTH):
        deepest = f"night OR bus -{term.lstrip('-')} -({deepest})"
    assert ask(found, deepest) == "abcd"
    assert ask(found, " OR ".join(["night", *[term] * 16])) == "abcd"


def test_any_text_is_a_query(ask):
    chance = random.Random(1)
    pieces = [
        "(",
        ")",
        " ",
        " ",
        "-",
        '"',
        "OR",
        "bpm",
        "added",
        "artist",
        "crate",
        ":",
        "<",
        "=",
        "..",
        "1",
        "d",
        "\0",
        ",",
    ]
    for _ in range(400):
        assert set(ask(found, "".join(chance.choices(pieces, k=chance.randint(1, 12))))) <= set("abcd")


@pytest.mark.parametrize(
    ("query", "reason"),
    [("a" * 1001, "search_too_long"), ("a-" * 101, "search_too_long"), ("(" * 9 + "a" + ")" * 9, "search_too_deep")],
)
def test_a_query_past_a_limit_is_refused(query, reason):
    with pytest.raises(Refusal) as refused:
        grammar.parse(query)
    assert refused.value.reason == reason


def test_fields_and_values_are_completed(ask):
    expected = {
        "moss -ge": ["moss -genre:"],
        "genre:hou": ['genre:"Deep House" ', "genre:House "],
        '(artist:"fe': ["(artist:Fern "],
        "tag:": ['tag:"Peak time" ', "tag:peak "],
        "crate:la": ['crate:"Friday late" '],
        "format:m": ["format:mp3 ", "format:m4a "],
        '"night ge"': [],
        "title:salt": [],
    }
    assert {query: [item.query for item in ask(completion.complete, query)] for query in expected} == expected


def test_the_nearest_spelling_is_one_that_finds_tracks(ask):
    expected = {
        "nihgt bus": "night bus",
        "tehcno paino -dirty": "techno piano -dirty",
        "artist:mosy bpm>130": "artist:mossy bpm>130",
        '"nigth bus"': '"night bus"',
        "artsit:fern": "artist:fern",
        "crate:firday": "crate:friday",
        "format:flca": "format:flac",
        "tag:paek": "tag:peak",
        "busni": "business",
        "night bus": None,
        "zzzzzz": None,
        "tehcno rating:5": None,
        "agostnio": None,  # It is in another workspace.
    }
    assert {query: ask(spelling.nearest, query) for query in expected} == expected
