import json
import random

import pytest
from msgspec.structs import replace

from slipmat_gateway.comparisons import compare
from slipmat_shared.contracts.jobs import Mode, RequestJobs, Stage
from slipmat_shared.contracts.tracks import Cue, Preparation, SourceWork
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key
from tests.support.command import slipmat
from tests.support.tracks import new_track, stage_result

BEAT = 60 / 132


def imported(title="Track", analysis=None, **work):
    """Analysis hears 132 BPM in A minor, with a bar starting at 0.1 s."""
    track = new_track(title=title)
    job = RequestJobs({track.id: 1}, Mode.FULL, False, "request").job(track.id, 0)
    track.take_result(job, Stage.NEURAL, stage_result(Stage.NEURAL, **{"bpm": 132.0} | (analysis or {})))
    track.import_work("serato", SourceWork(work=Preparation(**work)))
    return track


def grid(start=0.1, bpm=132.0, beat=1):
    return Grid((Segment(start, bpm, beat),))


def said(track):
    comparison = compare(track.state)
    return [(each.kind, each.what) for each in comparison.differences] if comparison else []


def wavering():
    """A marker on every beat, each a few milliseconds out, as a program's dynamic analysis leaves them."""
    chance = random.Random(1)
    times = [0.1 + count * BEAT + chance.uniform(-0.006, 0.006) for count in range(600)]
    return Grid(tuple(Segment(times[n], 60 / (times[n + 1] - times[n]), n % 4 + 1) for n in range(599)))


@pytest.mark.parametrize(
    "work",
    [
        {"grid": grid()},
        {"grid": grid(0.112)},
        {"grid": grid(0.1 + 202 * BEAT, beat=3)},
        {"grid": grid(bpm=132.005)},
        {"grid": wavering(), "bpm": 132},
        {"bpm": 132, "key": Key.A_MINOR},
        {"key": Key.C_MAJOR, "analysis": {"key_confidence": 0.1}},
        {"grid": grid(), "key": Key.C_MAJOR, "analysis": {"bpm": 132.0, "grid": None, "key": None}},
    ],
)
def test_the_same_music_described_another_way_is_not_listed(work):
    assert said(imported(**work)) == []


@pytest.mark.parametrize(
    ("work", "kind", "what"),
    [
        ({"grid": grid(bpm=88)}, "tempo", "The imported tempo is 88 BPM, and analysis hears 132."),
        ({"bpm": 88}, "tempo", "The imported tempo is 88 BPM, and analysis hears 132."),
        ({"grid": grid(bpm=66)}, "octave", "The imported 66 BPM is half the analysed 132."),
        ({"grid": grid(bpm=264)}, "octave", "The imported 264 BPM is double the analysed 132."),
        (
            {"grid": grid(bpm=132.05)},
            "tempo",
            "The grids drift apart: 132.05 BPM was imported, and analysis hears 132.",
        ),
        ({"grid": grid(0.126)}, "phase", "The imported beats fall 26 ms later."),
        ({"grid": grid(0.05)}, "phase", "The imported beats fall 50 ms earlier."),
        ({"grid": grid(0.1 + BEAT)}, "bar", "The imported bars start 1 beat later."),
        ({"grid": grid(beat=2)}, "bar", "The imported bars start 3 beats later."),
        ({"key": Key.C_MAJOR}, "key", "The imported key is C major (8B), and analysis hears A minor (8A)."),
    ],
)
def test_each_kind_of_disagreement_is_named(work, kind, what):
    assert said(imported(**work)) == [(kind, what)]


def test_a_grid_on_the_off_beat_or_one_that_goes_wrong_halfway_is_listed():
    halfway = Grid((Segment(0.1, 132), Segment(0.1 + 320.25 * BEAT, 132)))
    assert [kind for kind, _ in said(imported(grid=grid(0.1 + BEAT / 2)))] == ["phase"]
    assert [kind for kind, _ in said(imported(grid=halfway))] == ["phase"]


def test_a_confidence_goes_only_with_the_value_that_analysis_found(desk):
    (id,) = desk.tracks(imported(bpm=88, analysis={"key_confidence": 0.95}))
    track = desk.shown(id)
    assert track["confidences"] == {"tempo": None, "grid": None, "key": 0.95}
    assert track["confidence"] == 0.95
    assert track["audit"]["programs"] == ["serato"]
    assert (track["audit"]["theirs"]["bpm"], track["audit"]["ours"]["bpm"]) == (88, 132)


def test_tracks_in_crates_come_first_and_a_query_narrows_the_list(desk):
    titles = {"Order A": grid(0.2), "Order B": grid(), "Order C": grid(bpm=88)}
    *_, last = desk.tracks(*(imported(title, grid=theirs) for title, theirs in titles.items()))
    desk.write("POST", "/crates", name="Friday", track_ids=[last])
    items = desk.get("/api/audit", q="order")["items"]
    assert [(item["track"]["title"], item["crates"]) for item in items] == [("Order C", ["Friday"]), ("Order A", [])]
    assert [track["title"] for track in desk.server.tracks(q="order audit:phase")] == ["Order A"]


def test_the_grid_and_the_key_are_chosen_apart_and_each_choice_can_be_undone(desk):
    (id,) = desk.tracks(imported(grid=grid(bpm=88), key=Key.F_MINOR, cues=(Cue(seconds=5, pad=0),)))
    before = desk.shown(id)
    action = desk.write("POST", f"/tracks/{id}/audit", keep="ours", part="grid")
    assert (desk.answer["bpm"], desk.answer["grid"]) == (132, before["audit"]["ours"]["grid"])
    assert [each["kind"] for each in desk.answer["audit"]["differences"]] == ["key"]
    stale = desk.refused("POST", f"/tracks/{id}/audit", keep="theirs", expected_revision=before["revision"])
    assert stale["reason"] == "stale_revision"

    desk.write("POST", f"/tracks/{id}/audit", keep="theirs")
    assert (desk.answer["bpm"], desk.answer["key"], desk.answer["audit"]) == (132, "F minor", None)
    assert (desk.answer["cues"], desk.answer["approval"]) == (before["cues"], None)
    assert desk.get("/api/activity")["items"][0]["summary"].endswith("Kept the imported key")

    desk.undo(action)
    assert desk.shown(id)["bpm"] == 88
    assert [each["kind"] for each in desk.shown(id)["audit"]["differences"]] == ["tempo"]


def test_a_reviewed_track_is_not_asked_about():
    track = imported(grid=grid(bpm=88))
    assert compare(replace(track.state, reviewed=Preparation(bpm=88, grid=grid(bpm=88)))) is None


def test_the_command_line_settles_many_at_once_as_one_undo(desk):
    ids = desk.tracks(
        imported("Many", grid=grid(bpm=66)), imported("Many", grid=grid(bpm=66)), imported("Many", bpm=88)
    )
    data = desk.server.app.catalog.settings.data_dir
    kept = slipmat(data, "audit", "keep", "ours", "--search", "many audit:octave", "--json")
    assert json.loads(kept.stdout)["result"] == {"changed": 2}
    assert [desk.shown(id)["bpm"] for id in ids] == [132, 132, 88]
    assert "The imported tempo is 88 BPM" in slipmat(data, "audit", "list", "--search", "many").stdout
    desk.undo(desk.get("/api/activity")["items"][0]["id"])
    assert desk.get("/api/audit", q="many")["total"] == 3
