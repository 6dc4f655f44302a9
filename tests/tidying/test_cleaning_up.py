"""Previews, corrections, rules and cover art, through the API and the command line."""

import io
import json

import mediafile
import pytest
from click.testing import CliRunner
from PIL import Image

from slipmat.commands.tags import tags
from slipmat_shared.errors import Refusal
from tests.support.command import contents
from tests.support.waiting import eventually


def preview(site, *fixes, **selection):
    return site.post("/api/tags/preview", (selection or {"search": ""}) | ({"fixes": fixes} if fixes else {}))


def apply(site, rows):
    corrections = {row["track_id"]: {"before": row["before"], "after": row["after"]} for row in rows}
    return site.finish(site.post("/api/tags/apply", {"corrections": corrections}))["result"]


def shown(site, field):
    return {track["path"]: track[field] for track in site.tracks()}


def test_a_run_changes_what_it_showed_touches_no_file_and_is_one_undo(site, add, music, undo):
    add({"a.flac": {"title": "DJ MOSS - NIGHT BUS"}, "b.flac": {"title": "Tram ft Ivy"}, "c.flac": {"title": "Fine"}})
    untidy, files = shown(site, "title"), contents(music)
    table = preview(site)
    assert {"title": "Night Bus", "artist": "DJ Moss"} in [row["after"] for row in table["items"]]
    assert shown(site, "title") == untidy
    assert apply(site, table["items"])["changed"] == 2
    assert shown(site, "title") == {"a.flac": "Night Bus", "b.flac": "Tram feat. Ivy", "c.flac": "Fine"}
    assert contents(music) == files
    assert undo()["summary"] == "Undid: Cleaned up details (2 tracks)"
    assert shown(site, "title") == untidy


def test_a_track_that_changed_after_the_preview_is_left_whole_and_named(site, add):
    ids = add({"a.flac": {"title": "Moss - Bus"}, "b.flac": {"title": "Ivy - Tram"}, "c.flac": {"title": "Oak - Van"}})
    rows = preview(site, {"kind": "split_artist"})["items"]
    site.call("PATCH", f"/api/tracks/{ids['a.flac']}", json={"artist": "Typed by hand"})
    site.finish(site.post("/api/deletions", {"track_ids": [ids["c.flac"]]}))
    result = apply(site, rows)
    assert shown(site, "title") == {"a.flac": "Moss - Bus", "b.flac": "Tram"}
    assert {left["what"] for left in result["left"]} == {
        "Its artist has changed since the preview",
        "It is no longer in the library",
    }


def test_the_common_spelling_is_counted_over_the_whole_library(site, add):
    ids = add({"a.flac": {"genre": "Hip-Hop"}, "b.flac": {"genre": "Hip-Hop"}, "c.flac": {"genre": "hip hop"}})
    table = preview(site, {"kind": "spellings", "field": "genre"}, track_ids=[ids["c.flac"]])
    assert [row["after"] for row in table["items"]] == [{"genre": "Hip-Hop"}]
    assert table["fixes"][0]["names"] == {"hip hop": "Hip-Hop"}


def test_rules_tidy_only_new_arrivals_and_one_scan_is_one_undo(site, add, music, undo):
    add({"old.flac": {"title": "OLD ONE"}})
    fixes = [{"kind": "case"}, {"kind": "spellings", "names": {"DnB": "Drum & Bass"}}]
    for _ in range(2):
        assert site.post("/api/tags/rules", {"fixes": fixes})["total"] == 2
    (music / "old.flac").touch()
    add({"a.flac": {"title": "NEW ONE", "genre": "DnB"}, "more/b.flac": {"title": "another one"}})
    assert shown(site, "title") == {"old.flac": "OLD ONE", "a.flac": "New One", "more/b.flac": "Another One"}
    assert shown(site, "genre")["a.flac"] == "Drum & Bass"
    assert undo()["summary"] == "Undid: Cleaned up by your rules (2 tracks)"
    assert shown(site, "title")["a.flac"] == "NEW ONE"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("preview", {"search": "", "fixes": [{"kind": "replace", "find": ""}]}),
        ("preview", {"search": "", "fixes": [{"kind": "garbled", "code_page": "rot13"}]}),
        ("preview", {"search": "", "fixes": [{"kind": "spaces"}] * 101}),
        ("rules", {"fixes": [{"kind": "spellings"}]}),
    ],
)
def test_a_bad_fix_is_refused(site, path, body):
    assert 400 <= site.http.post(f"/api/tags/{path}", json=body).status_code < 500


def colour_of(site, track_id):
    with Image.open(io.BytesIO(site.http.get(f"/api/tracks/{track_id}/art").content)) as image:
        return "rgb"[max(range(3), key=image.getpixel((0, 0)).__getitem__)]


def test_a_chosen_cover_outlasts_a_change_of_the_files_own_which_an_undo_then_shows(site, add, music, picture, undo):
    (id,) = add({"a.flac": {"title": "A", "images": [mediafile.Image(picture("red"))]}}).values()
    art_id = site.call("POST", "/api/art", content=picture("blue"))["art_id"]
    assert site.finish(site.post("/api/tracks/art", {"track_ids": [id], "art_id": art_id}))["result"] == {"changed": 1}
    tagged = mediafile.MediaFile(music / "a.flac")
    tagged.images = [mediafile.Image(picture("green"))]
    tagged.save()
    site.scan(music)
    assert colour_of(site, id) == "b"
    undo()
    eventually(lambda: site.tracks()[0]["art_id"] and colour_of(site, id) == "g")


def test_what_is_no_picture_is_refused_and_leaves_nothing(site):
    with pytest.raises(Refusal) as refusal:
        site.call("POST", "/api/art", content=b"<svg/>")
    assert refusal.value.reason == "not_a_picture"
    assert not list(site.data_dir.rglob("incoming/*"))


def test_the_command_line_changes_nothing_until_it_is_told_to(site, add, music):
    def run(*arguments, **options):
        done = CliRunner().invoke(tags, arguments, env={"SLIPMAT_DATA_DIR": str(site.data_dir)}, **options)
        assert done.exit_code == 0, done.output
        return done.stdout

    add({"a.flac": {"title": "Night Bus [Promo]", "artist": "Moss"}})
    assert "title: Night Bus [Promo]  ->  Night Bus" in run("replace", "[promo]", "")
    assert shown(site, "title") == {"a.flac": "Night Bus [Promo]"}
    assert "Tracks changed: 1" in run("apply", "-", input=run("replace", "[promo]", "", "--json"))
    run("case", "upper", "--field", "artist", "--yes", "--rule")
    assert [rule["fix"]["style"] for rule in json.loads(run("rules", "--json"))["items"]] == ["upper"]
    assert "Nothing was written" in run("write")
    assert mediafile.MediaFile(music / "a.flac").artist == "Moss"
    assert "Files written: 1" in run("write", "--yes")
    assert mediafile.MediaFile(music / "a.flac").artist == "MOSS"
