"""`slipmat track`, `cues`, `crate`, `activity` and `undo`, against a running server."""

from functools import partial

import pytest

from slipmat_shared.contracts.messages import new_id
from tests.support.command import run_line


@pytest.fixture
def run(desk):
    return partial(run_line, desk.server)


@pytest.mark.parametrize(
    "search",
    [
        "genre:{0}",
        "{0} rating>=4",
        "genre={0}",
        "genre={0} -dirty",
        "genre={0} rating:4",
        "title={0}",
        "q={0}",
        "q={0}&kind=track",
    ],
)
def test_search_takes_a_query_or_the_apis_filters(desk, run, search):
    genre = f"g{new_id()}"
    track = desk.track(genre=genre, title=genre, rating=4)
    desk.track(genre="Other", rating=4)
    saved = run(f"crate create {genre} --search '{search.format(genre)}' --json")
    assert saved["track_ids"] == [track]


def test_the_latest_action_is_listed_undone_and_redone(desk, run):
    track = desk.track(title="Tune")
    run(f"track edit {track} --set rating=4 --tag peak")
    assert run("activity --limit 1").endswith("Tune: Rated 4. Tagged “peak”\n")
    assert run("undo") == "Undid: Tune: Rated 4. Tagged “peak”\n"
    assert run(f"track show {track} --json")["rating"] == 0
    run("undo --redo")
    assert "my tags:  peak" in run(f"track show {track}")


def test_an_undo_by_id_names_what_it_left(desk, run):
    track = desk.track(title="Tune")
    action = desk.edit(track, rating=1, genre="House")
    desk.edit(track, rating=2)
    assert "Left: Tune: Its rating has changed since" in run(f"undo {action}", exit_code=1)


def test_an_approval_is_given_and_withdrawn(desk, run):
    track = desk.track()
    assert run(f"track approve {track} --bpm 124 --json")["review"] == "reviewed"
    run(f"track unapprove {track}")
    assert "No longer approved" in run(f"track history {track}")


def test_cues_are_added_changed_and_removed(desk, run):
    track = desk.track()
    run(f"cues add {track} 8 --end 12 --pad b --name Drop")
    memory = run(f"cues add {track} 1 --json")["items"][0]["id"]
    run(f"cues change {track} B --to 16 --colour '#ff0000'")
    run(f"cues remove {track} {memory}")
    assert run(f"cues list {track}").split()[1:] == ["B", "16.000", "to", "20.000", "#ff0000", "Drop"]


def test_a_crate_is_made_rearranged_put_back_deleted_and_restored(desk, run):
    def order(options=""):
        return "".join(track["title"] for track in run(f"crate show gigs/friday {options} --json")["tracks"])

    a, b, c = desk.titled("abc")
    run("crate create Gigs --folder")
    run(f"crate create Draft {a} {b} --in Gigs")
    run("crate change Draft --name Friday")
    run(f"crate add Friday {c} --before 1")
    run("crate move Friday 2")
    run("crate remove Friday 1")
    assert order() == "ba"
    assert order("--revision 3") == "cab"
    run("crate put-back Friday --revision 3")
    run("crate delete Gigs")
    assert "Gigs" in run("crate list --deleted")
    run("crate restore Gigs")
    assert order("--at 2999-01-01") == "cab"
    assert "Moved “a”" in run("crate history Friday")


def test_a_name_that_two_crates_have_is_refused(desk, run):
    for _ in range(2):
        desk.crate(name="Twin")
    assert "Several crates" in run("crate show Twin", exit_code=1)


def test_a_place_past_the_end_of_a_crate_is_refused(desk, run):
    desk.crate("ab", name="Short")
    assert "places 1 to 2" in run("crate remove Short 3", exit_code=1)
