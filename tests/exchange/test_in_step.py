"""Work goes out to another program, is edited on both sides, and comes back."""

from xml.etree import ElementTree

import pytest

from slipmat_exchange.in_step import following
from slipmat_gateway import kept_exports
from slipmat_shared.errors import Refusal
from tests.exchange.dj import collection, entry, playlist
from tests.support.audio import write_tone
from tests.support.waiting import eventually

GRID = '<TEMPO Inizio="0.1" Bpm="120.00" Metro="4/4" Battito="1"/>'


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(following, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(kept_exports, "LOOK_SECONDS", 0.05)


@pytest.fixture
def dj(quick_looks, dj):
    for seed, name in enumerate(("a.mp3", "b.wav", "c.wav", "d.wav")):
        write_tone(dj.music / name, seed, 3 if seed == 0 else 0.2, title=name[0])
    dj.scan()
    return dj


def hot_cues(**seconds_by_pad):
    return "".join(f'<POSITION_MARK Start="{s}" Num="{"ABCD".index(pad)}"/>' for pad, s in seconds_by_pad.items())


def library(dj, cues="", playlists="", **details):
    """rekordbox's whole collection. Its times for the MP3 are 25 ms later than ours."""
    others = (entry(dj.music / f"{name}.wav", TrackID=name) for name in "bcd")
    return collection(
        entry(dj.music / "a.mp3", GRID + cues, TrackID="a", Name="a", **details), *others, playlists=playlists
    )


def pads(dj):
    return {
        "ABCD"[cue["pad"]] if cue["pad"] is not None else "memory": cue["seconds"] for cue in dj.track("a.mp3")["cues"]
    }


def move_cue(dj, pad, seconds):
    cue = next(cue for cue in dj.track("a.mp3")["cues"] if cue["pad"] == "ABCD".index(pad))
    dj.server.call("PATCH", f"/api/tracks/{dj.ids['a.mp3']}/cues/{cue['id']}", json={"seconds": seconds})


def exported_xml(dj, **options):
    dj.export(**{"to": "rekordbox"} | options)
    return ElementTree.parse(dj.out / "rekordbox.xml").getroot()


def bring_back(dj, xml):
    return dj.bring_in(ElementTree.tostring(xml))


def set_crate(dj, name, *stems, **fields):
    ids = {path[0]: id for path, id in dj.ids.items()}
    dj.server.call("PATCH", f"/api/crates/{dj.crate_id(name)}", json={"track_ids": [ids[s] for s in stems], **fields})


def test_cues_added_moved_and_removed_on_either_side_all_survive(dj):
    dj.bring_in(library(dj, hot_cues(A=0.525, B=1.025, C=1.525)))
    move_cue(dj, "A", 0.6)
    report = dj.bring_in(library(dj, hot_cues(A=0.525, B=1.225, D=2.025)))
    assert pads(dj) == {"A": 0.6, "B": 1.2, "D": 2}
    assert report["not_applied"] == []


def test_the_last_cue_and_a_rating_can_be_removed_there(dj):
    dj.bring_in(library(dj, hot_cues(A=0.525), Rating=255))
    dj.bring_in(library(dj, Rating=0))
    assert pads(dj) == {}
    assert not dj.track("a.mp3")["rating"]


@pytest.mark.parametrize(("keep", "seconds", "rating"), [("ours", 0.6, 1), ("theirs", 0.7, 5)])
def test_a_true_conflict_keeps_ours_until_it_is_answered(dj, keep, seconds, rating):
    dj.bring_in(library(dj, hot_cues(A=0.525), Rating=153))
    move_cue(dj, "A", 0.6)
    dj.change("PATCH", "a.mp3", rating=1)
    dj.bring_in(library(dj, hot_cues(A=0.725), Rating=255))
    assert pads(dj) == {"A": 0.6}
    conflicts = list(dj.server.items("/api/conflicts"))
    assert sorted(conflict["what"] for conflict in conflicts) == [
        "Cue A is at 0.600 s here, and at 0.700 s there",
        "Its rating is 1 here, and 5 there",
    ]
    dj.server.post("/api/conflicts/answer", {"keep": keep, "conflict_ids": [conflict["id"] for conflict in conflicts]})
    assert pads(dj) == {"A": seconds}
    assert dj.track("a.mp3")["rating"] == rating
    assert list(dj.server.items("/api/conflicts")) == []


def test_an_export_that_comes_back_as_it_went_changes_nothing(dj):
    dj.measure("a.mp3", duration_seconds=3)
    dj.prepare("a.mp3", cues=[{"seconds": 0.50049, "pad": 0}])
    dj.change("PATCH", "a.mp3", labels=["Peak", "A/B"], comment="Big")
    dj.crate("Set", "b.wav", "a.mp3")
    dj.crate("Found", search="q=a")
    before, crates = dj.track("a.mp3"), dj.crates()
    report = bring_back(dj, exported_xml(dj))
    assert report["changes"] + report["not_applied"] == []
    assert dj.track("a.mp3") | {"revision": 0} == before | {"revision": 0}
    assert dj.crates() == crates


def test_an_old_export_that_comes_back_does_not_undo_later_work(dj):
    dj.prepare("a.mp3", cues=[{"seconds": 0.5, "pad": 0}])
    dj.change("PATCH", "a.mp3", rating=2)
    dj.crate("Set", "a.mp3", "b.wav")
    old = exported_xml(dj)
    move_cue(dj, "A", 0.9)
    dj.change("PATCH", "a.mp3", rating=4)
    set_crate(dj, "Set", "a", "c")
    exported_xml(dj)
    report = bring_back(dj, old)
    assert report["changes"] + report["not_applied"] == []


def test_what_is_edited_there_after_an_export_is_no_conflict(dj):
    dj.prepare("a.mp3", cues=[{"seconds": 0.5, "pad": 0}, {"seconds": 1, "pad": 1}, {"seconds": 2, "pad": 2}])
    dj.change("PATCH", "a.mp3", rating=2)
    dj.crate("Set", "a.mp3", "b.wav")
    xml = exported_xml(dj)
    track = xml.find("COLLECTION/TRACK[@Name='a']")
    track.set("Rating", "255")
    track.find("POSITION_MARK[@Num='0']").set("Start", "0.725")
    track.remove(track.find("POSITION_MARK[@Num='2']"))
    xml.find(".//NODE[@Name='Set']/TRACK").set("Key", xml.find("COLLECTION/TRACK[@Name='c']").get("TrackID"))
    assert bring_back(dj, xml)["not_applied"] == []
    assert pads(dj) == {"A": 0.7, "B": 1}
    assert dj.track("a.mp3")["rating"] == 5
    assert dj.crates() == {"Set": ["c", "b"]}


def test_an_export_that_was_never_taken_in_costs_nothing(dj):
    dj.prepare("a.mp3", cues=[{"seconds": 0.5, "pad": 0}])
    dj.change("PATCH", "a.mp3", title="Corrected", rating=2)
    exported_xml(dj)
    dj.bring_in(library(dj, hot_cues(B=1.025)))
    assert pads(dj) == {"A": 0.5, "B": 1}
    assert dj.track("a.mp3")["title"] == "Corrected"
    assert dj.track("a.mp3")["rating"] == 2


def test_a_bundles_converted_copy_is_known_as_its_original_wherever_it_is_put(dj):
    dj.prepare("a.mp3", cues=[{"seconds": 0.5, "pad": 0}])
    xml = exported_xml(dj, to="bundle", all_aiff=True, base_path="/Sets/Friday")
    for track in xml.findall("COLLECTION/TRACK"):
        track.set("Location", track.get("Location").replace("/Sets/Friday", "/E:/Moved"))
    xml.find(".//POSITION_MARK").set("Start", "0.700")
    assert bring_back(dj, xml)["summary"]["own_copies"] == 4
    assert pads(dj) == {"A": 0.7}


def test_someone_elses_collection_removes_none_of_our_cues_or_crates(dj):
    dj.bring_in(library(dj, hot_cues(A=0.525), playlist("Mine", *"abcd")))
    theirs = entry("/Users/friend/a.mp3", GRID + hot_cues(B=1.025), Name="a", TotalTime=3, TrackID=1)
    dj.bring_in(collection(theirs, playlists=playlist("Theirs", 1)))
    assert pads(dj) == {"A": 0.5, "B": 1}
    assert dj.crates().keys() == {"Mine", "Theirs"}


def test_playlist_entries_merge_in_their_places(dj):
    dj.bring_in(library(dj, playlists=playlist("Set", *"ab")))
    set_crate(dj, "Set", "a", "b", "d")
    dj.bring_in(library(dj, playlists=playlist("Set", *"cb")))
    assert dj.crates() == {"Set": ["c", "b", "d"]}


def test_playlists_that_are_renamed_moved_or_removed_there_take_their_crates_along(dj):
    def folder(name, *inside):
        return f'<NODE Type="0" Name="{name}">{"".join(inside)}</NODE>'

    first = folder("2026", playlist("Friday", *"ab")) + playlist("Warm", *"cd") + playlist("Old", "a")
    dj.bring_in(library(dj, playlists=first))
    ids = [dj.crate_id(name) for name in ("2026", "Friday", "Warm")]
    dj.bring_in(library(dj, playlists=folder("Past", playlist("Saturday", *"abc"), playlist("Warm", *"cd"))))
    assert dj.crates() == {"Past": [], "Past/Saturday": ["a", "b", "c"], "Past/Warm": ["c", "d"]}
    assert [dj.crate_id(name) for name in ("Past", "Saturday", "Warm")] == ids


def test_a_crate_that_was_edited_here_outlives_its_playlist(dj):
    dj.bring_in(library(dj, playlists=playlist("Set", "a")))
    set_crate(dj, "Set", "a", "b")
    report = dj.bring_in(library(dj))
    assert dj.crates() == {"Set": ["a", "b"]}
    assert [left["name"] for left in report["not_applied"]] == ["Set"]


def test_a_crate_that_was_removed_here_stays_removed(dj):
    xml = library(dj, playlists=playlist("Set", "a"))
    dj.bring_in(xml)
    dj.server.call("DELETE", f"/api/crates/{dj.crate_id('Set')}")
    dj.bring_in(xml)
    assert dj.crates() == {}


def test_two_playlists_with_one_file_name_are_two_crates(dj):
    dj.bring_in("a.mp3\nb.wav", "/friday/set.m3u")
    dj.bring_in("a.mp3\nc.wav", "/saturday/set.m3u")
    dj.bring_in("d.wav", "set.m3u")
    dj.bring_in("b.wav", "/friday/set.m3u")
    held = (dj.server.get(f"/api/crates/{crate['id']}")["track_ids"] for crate in dj.server.items("/api/crates"))
    names = {id: path[0] for path, id in dj.ids.items()}
    assert sorted("".join(names[id] for id in ids) for ids in held) == ["ac", "b", "d"]


def test_the_preview_names_what_the_import_then_changes(dj):
    xml = library(dj, hot_cues(A=0.525), playlist("Set", "a"), Rating=255)
    previewed = dj.bring_in(xml, preview=True)["changes"]
    assert [change["name"] for change in previewed] == ["a", "Set"]
    assert "Cue A added" in previewed[0]["what"]
    assert [change["what"] for change in dj.bring_in(xml)["changes"]] == [change["what"] for change in previewed]


def test_one_undo_takes_back_a_whole_import_which_can_then_be_made_again(dj):
    dj.bring_in(library(dj, hot_cues(A=0.525), playlist("Old", "d")))
    xml = library(dj, hot_cues(B=1.025), playlist("Set", "a"), Rating=255)
    action = dj.bring_in(xml)["summary"]["action"]
    dj.server.finish(dj.server.post(f"/api/activity/{action}/undo"))
    assert pads(dj) == {"A": 0.5}
    assert dj.crates() == {"Old": ["d"]}
    dj.bring_in(xml)
    assert pads(dj) == {"B": 1}
    assert dj.crates()["Set"] == ["a"]


def test_a_linked_source_is_read_again_when_it_changes(dj, tmp_path):
    source = tmp_path / "rekordbox.xml"
    source.write_text(library(dj, hot_cues(A=0.525)))
    dj.bring_in_path(source, link=True)
    source.write_text("<DJ_PLAYLISTS><COLL")
    eventually(lambda: (dj.links()[0]["last_run"] or {}).get("reason") == "malformed_file")
    source.write_text(library(dj, hot_cues(A=0.525, B=1.025)))
    eventually(lambda: pads(dj) == {"A": 0.5, "B": 1})
    dj.server.call("DELETE", f"/api/links/{dj.links()[0]['id']}")
    assert dj.links() == []


def test_an_export_that_is_kept_current_follows_its_crate_and_its_tracks(dj):
    def holds(text):
        try:
            return text in (dj.out / "slipmat.nml").read_text()
        except FileNotFoundError:
            return False

    dj.export(to="traktor", crate_id=dj.crate("Set", "a.mp3"), keep_current=True)
    set_crate(dj, "Set", "a", "b")
    eventually(lambda: holds("b.wav"))
    dj.change("PATCH", "b.wav", title="Renamed")
    eventually(lambda: holds("Renamed"))


def test_a_kept_export_is_not_written_where_its_drive_used_to_be(dj):
    dj.export(to="serato", keep_current=True)
    dj.out.rename(dj.out.with_name("unplugged"))
    dj.out.mkdir()
    with pytest.raises(Refusal, match="no longer"):
        dj.report("/api/exports", dj.server.post(f"/api/links/{dj.links()[0]['id']}/run"))
    assert list(dj.out.iterdir()) == []
