"""Gigs from crates and from other programs' histories, and the play counts that follow from them."""

import csv
import io
import json
from datetime import date

import pytest
from click.testing import CliRunner

from slipmat.main import main
from slipmat_catalog.gigs.carrying import carry_plays
from slipmat_shared.contracts.gigs import Gig, GigDetails, ImportGigs, Play
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from tests.exchange.dj import collection, entry
from tests.support.waiting import eventually

NEW_YEARS_EVE = 2024 * 65536 + 12 * 256 + 31


def history(dj, *names, uuid, unheard=(), counts=None):
    """A Traktor history, with a track every 200 seconds from 23:00."""
    folder = f"{dj.music}/".replace("/", "/:")
    entries = "".join(
        f'<ENTRY><LOCATION VOLUME="" DIR="{folder}" FILE="{name}"/><INFO PLAYCOUNT="{count}"/></ENTRY>'
        for name, count in (counts or {}).items()
    )
    plays = "".join(
        f'<ENTRY><PRIMARYKEY KEY="{folder}{name}"/><EXTENDEDDATA PLAYEDPUBLIC="{int(name not in unheard)}" '
        f'STARTDATE="{NEW_YEARS_EVE}" STARTTIME="{82_800 + 200 * number}"/></ENTRY>'
        for number, name in enumerate(names)
    )
    return (
        f'<NML VERSION="19"><COLLECTION>{entries}</COLLECTION><PLAYLISTS><NODE TYPE="FOLDER" NAME="$ROOT"><SUBNODES>'
        f'<NODE TYPE="PLAYLIST" NAME="HISTORY"><PLAYLIST TYPE="PROTOCOL" UUID="{uuid}">{plays}</PLAYLIST></NODE>'
        "</SUBNODES></NODE></PLAYLISTS></NML>"
    )


def counts(dj):
    return {track["path"][0]: track["play_count"] for track in dj.server.tracks() if track["play_count"]}


def gigs(dj):
    return dj.server.get("/api/gigs")["items"]


def mark(dj, *paths, **fields):
    return dj.server.post("/api/gigs", {"track_ids": [dj.ids[path] for path in paths], **fields})


def change(dj, gig, **fields):
    return dj.server.call("PATCH", f"/api/gigs/{gig['id']}", json=fields)


def tracklist(dj, gig, **parameters):
    return dj.server.http.get(f"/api/gigs/{gig['id']}/tracklist", params=parameters).content.decode()


def undo(dj, action=None):
    action = action or dj.server.get("/api/activity", next="undo")["items"][0]["id"]
    return dj.server.finish(dj.server.post(f"/api/activity/{action}/undo"))["result"]


def test_a_crate_that_is_marked_as_played_twice_is_one_gig(dj):
    request = {"crate_id": dj.crate("Friday", "b.flac", "a.flac", "b.flac"), "venue": "Loft", "played_on": "2026-03-06"}
    first, second = (dj.server.post("/api/gigs", request) for _ in range(2))
    assert first == second
    assert counts(dj) == {"a": 1, "b": 2}
    assert dj.track("a.flac")["last_played_on"] == "2026-03-06"
    assert tracklist(dj, first) == "Friday, Loft, 2026-03-06\n\n1. Moss - Birch\n2. Moss - Amber\n3. Moss - Birch\n"
    assert dj.server.get("/api/activity")["items"][0]["summary"] == "Friday: Marked as played"


def test_gigs_and_tracks_are_listed_by_when_they_were_played(dj):
    old, new = mark(dj, "a.flac", "b.flac", played_on="2020-01-01"), mark(dj, "b.flac")
    assert new["played_on"] == date.today().isoformat()
    assert [gig["id"] for gig in gigs(dj)] == [new["id"], old["id"]]
    assert [gig["id"] for gig in dj.server.items("/api/gigs", track_id=dj.ids["a.flac"])] == [old["id"]]
    for order in ("-plays", "-played"):
        assert [track["path"] for track in dj.server.tracks(sort=order)][:2] == ["b.flac", "a.flac"]


def test_a_new_date_and_a_play_that_is_left_out_reach_the_tracks(dj):
    gig = mark(dj, "a.flac", "b.flac", played_on="2026-03-06")
    change(dj, gig, played_on="2026-02-01", leave_out=[gig["plays"][0]["id"]])
    assert counts(dj) == {"b": 1}
    assert dj.track("b.flac")["last_played_on"] == "2026-02-01"
    assert tracklist(dj, gig).splitlines()[2:] == ["1. Moss - Birch"]
    undo(dj)
    assert counts(dj) == {"a": 1, "b": 1}
    assert dj.track("b.flac")["last_played_on"] == "2026-03-06"


def test_an_undo_leaves_a_gig_that_was_edited_since(dj):
    gig = mark(dj, "a.flac")
    marking = dj.server.get("/api/activity")["items"][0]["id"]
    change(dj, gig, venue="Loft")
    assert [remark["what"] for remark in undo(dj, marking)["left"]] == ["The gig has been changed since"]
    assert counts(dj) == {"a": 1}


@pytest.mark.parametrize(("fields", "reason"), [({"name": " "}, "no_name"), ({"leave_out": ["99"]}, "not_found")])
def test_a_bad_edit_is_refused(dj, fields, reason):
    with pytest.raises(Refusal) as refused:
        change(dj, mark(dj, "a.flac"), **fields)
    assert refused.value.reason == reason


def test_a_history_that_is_imported_twice_counts_once(dj):
    content = history(dj, "a.flac", "c.flac", "Someone - Elsewhere.mp3", "b.flac", uuid="twice", unheard=["c.flac"])
    assert dj.bring_in(content, "h.nml", preview=True)["summary"]["gigs_added"] == 1
    assert gigs(dj) == []
    assert dj.bring_in(content, "h.nml")["summary"]["gigs_added"] == 1
    assert dj.bring_in(content, "renamed.nml")["summary"]["action"] is None
    assert counts(dj) == {"a": 1, "b": 1}
    (gig,) = gigs(dj)
    assert gig["played_on"] == "2024-12-31"
    lines = ["0:00:00 Moss - Amber", "0:06:40 Someone - Elsewhere", "0:10:00 Moss - Birch"]
    assert tracklist(dj, gig, times=True).splitlines()[2:] == lines


def test_a_history_that_grows_keeps_what_was_edited_here(dj):
    short, long = (history(dj, *("a.flac", "b.flac", "c.flac")[:n], uuid="grows") for n in (2, 3))
    dj.bring_in(short, "h.nml")
    gig = dj.server.get(f"/api/gigs/{gigs(dj)[0]['id']}")
    change(dj, gig, venue="Loft", leave_out=[gig["plays"][0]["id"]])
    assert dj.bring_in(long, "h.nml")["summary"]["gigs_changed"] == 1
    assert dj.bring_in(short, "h.nml")["changes"] == []
    assert counts(dj) == {"b": 1, "c": 1}
    assert [gig["venue"] for gig in gigs(dj)] == ["Loft"]


def test_an_import_brings_back_a_gig_that_was_undone_but_not_one_that_was_removed(dj):
    content = history(dj, "a.flac", uuid="back")
    undo(dj, dj.bring_in(content, "h.nml")["summary"]["action"])
    assert counts(dj) == {}
    dj.bring_in(content, "h.nml")
    assert counts(dj) == {"a": 1}
    dj.server.call("DELETE", f"/api/gigs/{gigs(dj)[0]['id']}")
    dj.bring_in(content, "h.nml")
    assert counts(dj) == {}
    undo(dj)
    assert counts(dj) == {"a": 1}


def test_a_programs_count_includes_its_own_history_and_adds_to_the_others(dj):
    dj.bring_in(history(dj, "a.flac", "b.flac", "b.flac", uuid="counts", counts={"a.flac": 5, "b.flac": 1}), "h.nml")
    assert counts(dj) == {"a": 5, "b": 2}
    for count in (2, 3, 3):
        dj.bring_in(collection(entry(dj.music / "a.flac", PlayCount=count, LastPlayed="2025-05-05")))
    assert counts(dj)["a"] == 8
    assert dj.track("a.flac")["last_played_on"] == "2025-05-05"
    mark(dj, "a.flac")
    assert counts(dj)["a"] == 9


def test_a_night_that_rekordbox_took_from_a_stick_counts_once(dj):
    def bring_in(program, origin, letters, day=None):
        plays = tuple(Play(id=letter, name=letter, track_id=dj.ids[f"{letter}.flac"]) for letter in letters)
        gig = Gig(program=program, origin=origin, details=GigDetails(name=origin, played_on=day, plays=plays))
        dj.server.ask(ImportGigs("Imported", [gig]))

    bring_in("rekordbox", "on its stick", "abc")
    bring_in("rekordbox", "on its stick, later that night", "abcd")
    bring_in("rekordbox", "in its library", "abcd", date(2026, 1, 1))
    eventually(lambda: counts(dj) == {"a": 1, "b": 1, "c": 1, "d": 1})
    change(dj, gigs(dj)[0], played_on="2026-01-01")
    bring_in("rekordbox", "the same set a week later", "abcd", date(2026, 1, 8))
    eventually(lambda: len(gigs(dj)) == 2)


def test_the_track_that_is_kept_gets_a_duplicates_plays(dj):
    content = history(dj, "b.flac", uuid="merged", counts={"a.flac": 2, "b.flac": 3})
    dj.bring_in(content, "h.nml")
    mark(dj, "b.flac")
    catalog = dj.server.app.catalog
    with catalog.transaction():
        carry_plays(catalog, Caller(EMBEDDED_WORKSPACE, "owner", "merge"), dj.ids["a.flac"], [dj.ids["b.flac"]])
    dj.bring_in(content, "h.nml")
    assert counts(dj)["a"] == 6
    undo(dj, "merge")
    assert counts(dj) == {"a": 2, "b": 4}


def test_a_tracklists_cells_stay_text(dj):
    table = tracklist(dj, mark(dj, "d.flac", venue="+1;-2"), format="csv")
    (row,) = csv.DictReader(io.StringIO(table.removeprefix("\ufeff")))
    assert row["Title"] == "'=HYPERLINK(1)"
    assert row["Venue"] == "'+1;'-2"


def test_the_command_line_records_a_gig_and_prints_its_tracklist(dj):
    def slipmat(*arguments):
        environment = {"SLIPMAT_DATA_DIR": str(dj.music.parent / "data")}
        result = CliRunner().invoke(main, ["gigs", *arguments], env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    dj.crate("Sunday", "c.flac", "a.flac")
    slipmat("add", "sunday", "--date", "2026-03-08")
    assert "Moss - Cedar [left out]" in slipmat("change", "last", "--venue", "Park", "--leave-out", "1")
    assert slipmat("tracklist", "2026-03-08") == "Sunday, Park, 2026-03-08\n\n1. Moss - Amber\n"
    assert json.loads(slipmat("--json"))["items"][0]["tracks"] == 1
    slipmat("remove", "Sunday")
    assert slipmat().startswith("No gigs yet.")
