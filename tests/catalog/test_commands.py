"""`slipmat track`, `cues`, `crate`, `activity` and `undo`, against a running server."""

import json
import shlex

import pytest
from click.testing import CliRunner

from slipmat.main import main


@pytest.fixture
def run(desk, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # the command would take over pytest's own signals
    runner = CliRunner(env={"SLIPMAT_DATA_DIR": str(desk.server.app.catalog.settings.data_dir)})

    def run_command(line, exit_code=0):
        done = runner.invoke(main, shlex.split(line), catch_exceptions=False)
        assert done.exit_code == exit_code, done.output
        return json.loads(done.stdout) if "--json" in line else done.output

    return run_command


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
