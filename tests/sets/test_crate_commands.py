"""Planning, sorting, searching and copying a crate, from the command line."""

import pytest


@pytest.fixture(scope="module")
def tracks(studio):
    return [studio.analysed(bpm, title=title) for title, bpm in {"C": 128, "A": 120, "B": 124}.items()]


@pytest.fixture
def crate(studio, tracks):
    return studio.server.post("/api/crates", {"name": "Set", "track_ids": tracks})["id"]


def test_a_plan_changes_the_crate_only_when_it_is_applied(studio, run, crate, tracks):
    proposal = run(f"crate plan {crate} --first {tracks[1]} --json")
    assert [track["title"] for track in proposal["present"]["tracks"]] == ["C", "A", "B"]
    assert studio.order(crate) == "CAB"
    assert "3.3% faster" in run(f"crate plan {crate} --first {tracks[1]} --apply")
    assert studio.order(crate) == "ABC"


def test_sorting_keeps_repeats_and_is_undone(studio, run, crate, tracks):
    run(f"crate add {crate} {tracks[0]} --repeat")
    run(f"crate sort {crate} --by -bpm")
    assert studio.order(crate) == "CCBA"
    run("undo")
    assert studio.order(crate) == "CABC"
    assert studio.refused("POST", f"/crates/{crate}/sort", sort="smell")["status"] == 422


def test_a_saved_searchs_copy_is_a_crate(studio, run, tracks):
    saved = run("crate create Quick --search 'bpm_min=122&sort=bpm' --json")["id"]
    copy = run(f"crate copy {saved} Fixed --json")
    assert (copy["kind"], studio.order(copy["id"])) == ("crate", "BC")
    assert studio.refused("POST", f"/crates/{saved}/sort", sort="bpm")["reason"] == "not_a_crate"


def test_a_match_keeps_the_number_of_its_place(run, crate, tracks):
    assert run(f"crate find {crate} b").split()[:2] == ["3", tracks[2]]


def test_seams_are_listed_kept_and_marked(run, crate, tracks):
    run(f"track seam {tracks[0]} {tracks[1]} --out-bar 97 --keep")
    run(f"track pair {tracks[0]} {tracks[1]}")
    assert run(f"crate seams {crate}").startswith("C, bar 97, into A, bar 1, for 16 bars\n")
    assert [seam["marked"] for seam in run(f"crate seams {crate} --json")["items"]] == [True, False]
