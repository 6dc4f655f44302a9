"""Writing tags to the files, through the API."""

import os

import mediafile
import pytest
from msgspec.structs import replace

from slipmat_formats.serato import audio_tags
from slipmat_library.writing import expiring, old_tags
from slipmat_shared.errors import Refusal
from tests.support.command import contents
from tests.support.waiting import eventually


def preview(site, **options):
    plans = site.post("/api/tags/write/preview", {"search": "", "options": options})["items"]
    return {plan["path"]: plan for plan in plans}


def write(site, plans, **options):
    digests = {plan["track_id"]: plan["digest"] or "" for plan in plans.values()}
    return site.finish(site.post("/api/tags/write", {"digests": digests, "options": options}))["result"]


def edit_all(site, **details):
    site.call("PATCH", "/api/tracks", json={"search": "", "details": details})


def rescan(site, **options):
    (library,) = site.items("/api/libraries")
    counts = site.finish(site.post(f"/api/libraries/{library['id']}/scan", options))["result"]
    return {name: count for name, count in counts.items() if count}


def test_a_write_does_what_its_preview_showed_and_an_undo_gives_back_every_byte(site, add, music, picture, undo):
    add({"a.mp3": {"title": "Old", "artist": "Moss"}, "Ivy - Tram.wav": {}})
    (music / "a.mp3").chmod(0o640)
    before = contents(music)
    edit_all(site, genre="Dub")
    art_id = site.call("POST", "/api/art", content=picture("blue"))["art_id"]
    site.finish(site.post("/api/tracks/art", {"search": "", "art_id": art_id}))
    plans = preview(site)
    assert contents(music) == before
    assert [change["field"] for change in plans["a.mp3"]["changes"]] == ["genre", "art"]
    assert {"field": "artist", "before": "", "after": "Ivy"} in plans["Ivy - Tram.wav"]["changes"]

    assert write(site, plans) == {"files": 2, "written": 2, "left": [], "left_total": 0}
    written, tagged = contents(music), mediafile.MediaFile(music / "Ivy - Tram.wav")
    assert (tagged.artist, tagged.title, tagged.genre, len(tagged.images)) == ("Ivy", "Tram", "Dub", 1)
    assert (music / "a.mp3").stat().st_mode & 0o777 == 0o640
    assert rescan(site) == {}
    assert preview(site) == {}

    assert undo()["summary"] == "Undid: Tags written to the disk (2 tracks)"
    assert contents(music) == before
    assert rescan(site) == {}
    assert {track["genre"] for track in site.tracks()} == {"Dub"}
    undo()
    assert contents(music) == written


def test_old_tags_go_only_if_a_time_is_set_and_the_write_is_then_final(site, add, music, monkeypatch):
    add({"a.flac": {"title": "A"}})
    edit_all(site, genre="Dub")
    write(site, preview(site))
    action = f"/api/activity/{site.get('/api/activity')['items'][0]['id']}"
    kept, written = site.data_dir / "workspaces/default" / old_tags.FOLDER, contents(music)
    monkeypatch.setattr(expiring, "DAY_SECONDS", 0)
    expiring.expire(site.app.library)
    assert any(kept.iterdir())
    assert site.get(action)["undoable"]

    monkeypatch.setattr(site.app.library, "settings", replace(site.app.library.settings, old_tags_days=365))
    expiring.expire(site.app.library)
    assert not any(kept.iterdir())
    eventually(lambda: not site.get(action)["undoable"])
    assert site.http.post(f"{action}/undo").json()["reason"] == "not_undoable"
    assert contents(music) == written


def test_a_file_is_left_unless_it_would_get_just_what_was_shown(site, add, music):
    names = ("edited", "retagged", "locked", "gone", "fine")
    ids = add({f"{name}.flac": {"title": name} for name in names})
    edit_all(site, genre="Dub")
    plans = preview(site)
    site.call("PATCH", f"/api/tracks/{ids['edited.flac']}", json={"album": "Never shown"})
    os.utime(music / "retagged.flac", (1, 1))
    (music / "locked.flac").chmod(0o444)
    (music / "gone.flac").unlink()
    before = contents(music)
    result = write(site, plans)
    reasons = {"edited.flac": "changed", "retagged.flac": "changed", "locked.flac": "read_only", "gone.flac": "missing"}
    assert {left["path"]: left["reason"] for left in result["left"]} == reasons
    assert {name for name, _ in contents(music).items() ^ before.items()} == {"fine.flac"}


def test_a_read_only_library_is_refused(site, add, music):
    add({"a.flac": {"title": "A"}})
    edit_all(site, genre="Dub")
    music.chmod(0o555)
    try:
        plans = preview(site)
        assert plans["a.flac"]["reason"] == "read_only"
        with pytest.raises(Refusal) as refusal:
            write(site, plans)
        assert refusal.value.reason == "library_read_only"
    finally:
        music.chmod(0o755)


def test_an_undo_keeps_what_another_program_has_written_since(site, add, music, undo):
    add({"a.mp3": {"title": "Old", "artist": "Moss", "genre": "House"}})
    edit_all(site, title="New", genre="Dub")
    write(site, preview(site))
    tagged = mediafile.MediaFile(music / "a.mp3")
    tagged.update({"genre": "Techno", "album": "Theirs"})
    tagged.save()
    result = undo()
    tagged = mediafile.MediaFile(music / "a.mp3")
    assert (tagged.title, tagged.genre, tagged.album) == ("Old", "Techno", "Theirs")
    assert [left["what"] for left in result["left"]] == ["Its file has changed since, so the undo left its genre."]


def test_seratos_cues_do_not_come_back_as_news_but_later_changes_in_serato_do(site, add, music, undo):
    (id,) = add({"a.mp3": {"title": "A"}}).values()
    track = f"/api/tracks/{id}"
    site.post(f"{track}/cues", {"seconds": 0.25, "name": "Memory"})
    site.post(f"{track}/cues", {"seconds": 0.5, "end_seconds": 0.75, "pad": 3, "colour": "#123456"})
    cues = site.get(track)["cues"]
    assert preview(site) == {}
    assert write(site, preview(site, fields=["serato"]), fields=["serato"])["written"] == 1
    in_file = audio_tags.read_file(music / "a.mp3")
    assert "Memory" in [cue.name for cue in in_file.work.cues]
    assert preview(site, fields=["serato"]) == {}
    rescan(site, force=True)
    assert site.get(track)["cues"] == cues
    undo()
    assert site.get(track)["cues"] == cues
    undo()

    renamed = tuple(replace(cue, name="Drop") if cue.name else cue for cue in in_file.work.cues)
    audio_tags.write_file(music / "a.mp3", replace(in_file, work=replace(in_file.work, cues=renamed)))
    rescan(site)
    assert site.get(track)["cues"] == [cues[0] | {"name": "Drop"}, cues[1]]
