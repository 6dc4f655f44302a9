"""An edit writes only some of a track's columns and words, and must end with the same row as writing them all."""

from datetime import date

import pytest
from msgspec.structs import replace

from slipmat_gateway.folding import Step, fold
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_gateway.read_models.store import Drop, Is, Put, Words
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.tracks import Approval, Cue, Details, Kind, Plays, Preparation, Tags
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key
from tests.support.tracks import audio_file, musical_summary, native_summary, new_track

pytestmark = pytest.mark.anyio

PLAIN = replace(new_track(title="Blue", artist="Ann", album="One").state, musical=musical_summary(), pcm_id="pcm")
DETAILS = {
    **dict.fromkeys(Details.__struct_fields__, "Red"),
    **dict.fromkeys(("year", "track_number", "disc_number", "rating", "energy"), 3),
    "colour": "red",
    "labels": ("red",),
    "kind": Kind.SAMPLE,
}
CHANGES = [
    *({"edited_details": Details(**{name: value})} for name, value in DETAILS.items()),
    *({"imported_details": Details(**{name: value})} for name, value in DETAILS.items()),
    {"edited_details": Details(title="", labels=("red",))},
    {"tags": Tags(details=Details(title="Red"), energy=2)},
    {"file": audio_file(path=b"Red/Away.mp3", codec="mp3")},
    {"native": native_summary(duration_seconds=10.0)},
    {"musical": musical_summary(90.0, Key.C_MAJOR, energy=1, needs_review=True)},
    {"offered": musical_summary(90.0)},
    {"imported": Preparation(bpm=64, key=Key.D_MAJOR, grid=Grid((Segment(0.3, 64),)))},
    {"reviewed": Preparation(bpm=100, key=Key.E_MAJOR)},
    {"approval": Approval(user=None, revision=1, at=0)},
    {"cues": (Cue(seconds=1),)},
    {"gigs": {"gig": Plays("serato", 2, date(2024, 1, 1))}},
    {"play_counts": {"serato": Plays("serato", 5, date(2025, 1, 1))}},
    {"added_at": 5.0, "revision": 9},
    {"available": False, "album_split": True, "art_id": "art"},
]


@pytest.fixture
async def store(tmp_path):
    yield (models := SqliteReadModels(tmp_path / "read.sqlite", [TRACKS]))
    await models.close()


async def write(store, writes):
    assert await store.apply(await store.mark(Source.CATALOG), 1, writes)


async def contents(store):
    searches = [Words([word], field) for word in ("red", "blue", "ann") for field in TRACKS.word_fields]
    return await store.select(TRACKS, TRACKS.columns, []), [await store.select(TRACKS, ["id"], [s]) for s in searches]


async def test_every_change_gives_the_row_that_a_rebuild_would_and_so_does_taking_it_back(store):
    changed = {f"{number:02}": replace(PLAIN, **change) for number, change in enumerate(CHANGES)}
    plain = dict.fromkeys(changed, PLAIN)
    await write(store, [Put(TRACKS, id, "home", PLAIN) for id in changed])
    for before, after in ((plain, changed), (changed, plain)):
        await write(store, [Put(TRACKS, id, "home", after[id], stored=before[id]) for id in changed])
        in_parts = await contents(store)
        await write(store, [Put(TRACKS, id, "home", after[id]) for id in changed])
        assert in_parts == await contents(store)
        assert any(in_parts[1])


@pytest.mark.parametrize("drop", [Is("id", "a"), Is("library_id", "music")])
async def test_a_row_that_is_dropped_and_put_back_in_one_batch_is_written_whole(store, drop):
    await write(store, [stored := Put(TRACKS, "a", "home", PLAIN)])
    whole = await contents(store)
    steps = [Step(None, "home", [Drop(TRACKS, [drop]), Put(TRACKS, "a", "home", PLAIN)])]
    await write(store, fold(steps, {(TRACKS, "a"): stored}).writes)
    assert await contents(store) == whole


async def test_a_change_does_not_bring_back_a_row_that_has_gone(store):
    await write(store, [Put(TRACKS, "a", "home", replace(PLAIN, revision=2), stored=PLAIN)])
    assert await store.count(TRACKS, []) == 0
