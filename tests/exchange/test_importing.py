import unicodedata
from urllib.parse import quote

import pytest

from slipmat_shared.errors import Refusal
from tests.exchange.dj import collection, entry, playlist
from tests.support.audio import write_tone

WORK = (
    '<TEMPO Inizio="0.025" Bpm="128.00" Metro="4/4" Battito="2"/>'
    '<TEMPO Inizio="1.9" Bpm="130" Metro="3/4" Battito="1"/>'
    '<POSITION_MARK Name="Loop" Type="4" Start="1.0" End="2.0" Num="1" Red="255" Green="0" Blue="16"/>'
    '<POSITION_MARK Name="" Type="3" Start="0.025" Num="-1"/>'
)


@pytest.fixture
def dj(dj):
    for seed, name in enumerate(("a.wav", "b.wav", "c.wav")):
        write_tone(dj.music / name, seed)
    dj.scan()
    return dj


def three(dj, playlists):
    entries = (entry(dj.music / f"{name}.wav", WORK, TrackID=name) for name in "abc")
    return collection(*entries, playlists=playlists)


def track_events(dj):
    entries = dj.server.app.catalog.read_log(0, private=True).entries
    return [entry.topic for entry in entries if entry.topic.startswith("catalog.")]


def test_everything_that_rekordbox_knows_arrives(dj):
    details = {"Name": "Song", "Artist": "Zoë", "Comments": "a&#10;b", "Rating": 204, "Colour": "0xFFA500"}
    details |= {"Tonality": "8A", "AverageBpm": "128.00", "DateAdded": "2019-04-04", "Label": "Ink", "Year": 1999}
    tree = f'<NODE Type="0" Name="Gigs">{playlist("Friday", 2, 1, 2)}</NODE>{playlist("None")}'
    tracks = entry("C:/Music/a.wav", WORK, TrackID=1, **details), entry("C:/Music/b.wav", TrackID=2, Name="")
    dj.bring_in(collection(*tracks, playlists=tree), map=f"c:\\music\\={dj.music}")
    track = dj.track("a.wav")
    expected = {"title": "Song", "artist": "Zoë", "comment": "a\nb", "rating": 4, "colour": "orange", "year": 1999}
    assert track.items() >= (expected | {"key": "A minor", "bpm": 128, "record_label": "Ink"}).items()
    assert track["added_at"].startswith("2019-04-04")
    assert [tuple(segment.values()) for segment in track["grid"]["segments"]] == [(0.025, 128, 2, 4), (1.9, 130, 1, 3)]
    assert [tuple(cue.values())[:5] for cue in track["cues"]] == [
        (0.025, None, None, "", None),
        (1, 2, 1, "Loop", "#ff0010"),
    ]
    assert dj.track("b.wav")["title"] == "b"
    assert dj.crates() == {"Gigs": [], "Gigs/Friday": ["b", "a", "b"], "None": []}


def test_a_preview_and_a_second_import_change_nothing(dj):
    xml = three(dj, f'<NODE Type="0" Name="F">{playlist("Set", *"ab")}{playlist("Set", "c")}</NODE>')
    before = track_events(dj)
    previewed = dj.bring_in(xml, preview=True)["summary"]
    assert track_events(dj) == before
    assert dj.bring_in(xml)["summary"] | {"action": None} == previewed | {"preview": False}
    assert (previewed["tracks_changed"], previewed["crates_created"]) == (3, 3)
    after = track_events(dj)
    again = dj.bring_in(xml)["summary"]
    assert (again["tracks_changed"], again["crates_created"], again["crates_changed"]) == (0, 0, 0)
    assert track_events(dj) == after


def test_imported_work_outranks_analysis_and_never_a_review(dj):
    dj.measure("a.wav")
    dj.prepare("a.wav", bpm=99, cues=[{"seconds": 2.5}])
    dj.change("PATCH", "a.wav", rating=1)
    reviewed = dj.track("a.wav")
    report = dj.bring_in(
        collection(*(entry(dj.music / n, WORK, Rating=255, Tonality="Fm") for n in ("a.wav", "b.wav")))
    )
    dj.measure("b.wav")
    dj.change("PATCH", "b.wav", genre="House")
    assert report["summary"]["reviews_kept"] == 1
    assert all(dj.track("a.wav")[field] == reviewed[field] for field in ("bpm", "key", "grid", "rating"))
    assert reviewed["cues"][0] in dj.track("a.wav")["cues"]
    assert {dj.track("b.wav")["provenance"][name] for name in ("bpm", "key", "grid")} == {"imported"}


def test_a_later_import_without_cues_keeps_the_earlier_ones(dj):
    dj.bring_in(three(dj, ""))
    dj.bring_in(collection(entry(dj.music / "a.wav", Tonality="Fm")))
    assert (dj.track("a.wav")["key"], len(dj.track("a.wav")["cues"])) == ("F minor", 2)


def test_a_crate_follows_its_playlist_until_someone_edits_it(dj):
    dj.crate("Mine", "c.wav")
    dj.bring_in(three(dj, playlist("Set", "a") + playlist("Mine", "a")))
    dj.bring_in(three(dj, playlist("Set", *"ba") + playlist("Mine", "a")))
    assert dj.crates() == {"Mine": ["c"], "Mine (imported)": ["a"], "Set": ["b", "a"]}
    crate = next(crate for crate in dj.server.items("/api/crates") if crate["name"] == "Set")
    dj.server.call("PATCH", f"/api/crates/{crate['id']}", json={"name": "Edited", "track_ids": [dj.ids["a.wav"]]})
    dj.bring_in(three(dj, playlist("Set", *"cba") + playlist("Mine", "a")))
    assert dj.crates() == {"Mine": ["c"], "Mine (imported)": ["a"], "Edited": ["c", "a"]}


def test_entries_match_by_path_then_by_name_and_length(dj):
    files = {"Café.wav": 1, "x/intro.wav": 1, "y/intro.wav": 1, "z/intro.wav": 5, "Hash #1+?.wav": 1, "only.wav": 1}
    for seed, (name, seconds) in enumerate(files.items(), 10):
        write_tone(dj.music / unicodedata.normalize("NFD", name), seed, seconds)
    write_tone(dj.music / "renamed.wav", 20, 1, artist="Ann", title="Tune")
    write_tone(dj.music / "other.flac", 21, 1, artist="Ann", title="Lossless")
    dj.scan()
    entries = {
        quote("D:/Old/CAFÉ.wav"): ({}, "Cafe\u0301.wav"),
        "D:/Old/Hash%20#1+?.wav": ({}, "Hash #1+?.wav"),
        "D:/Older/a.wav": ({"TotalTime": 60}, None),
        "E:/y/intro.wav": ({"TotalTime": 1}, "y/intro.wav"),
        "E:/q/intro.wav": ({"TotalTime": 1}, None),
        "E:/r/intro.wav": ({"TotalTime": 5}, "z/intro.wav"),
        "E:/one/only.wav": ({"TotalTime": 1}, None),
        "E:/two/only.wav": ({"TotalTime": 1}, None),
        "E:/was.wav": ({"TotalTime": 1, "Artist": "ann", "Name": "Tune"}, "renamed.wav"),
        "E:/other.mp3": ({"TotalTime": 1, "Artist": "Ann", "Name": "Lossless"}, None),
    }
    xml = collection(*(entry(location, Comments=location, **fields) for location, (fields, _) in entries.items()))
    report = dj.bring_in(xml, map=f"D:/Old={dj.music}")
    assert {dj.track(path)["comment"]: path for path in dj.ids if dj.track(path)["comment"]} == {
        location: path for location, (_, path) in entries.items() if path
    }
    assert {miss["location"] for miss in report["unmatched"]} == {at for at, (_, path) in entries.items() if not path}
    assert (report["summary"]["matched_by_path"], report["summary"]["matched_by_name"]) == (2, 3)


def test_what_cannot_be_held_is_noted(dj):
    odd = '<TEMPO Inizio="0" Bpm="0"/><POSITION_MARK Start="1,5" Num="0"/><POSITION_MARK Start="2" Num="0"/>'
    tracks = entry(dj.music / "a.wav", odd, Tonality="?", DateAdded="1/2/24", Comments="x" * 3000, TotalTime=99)
    report = dj.bring_in(collection(tracks, playlists=playlist("Set", 7)))
    assert len(report["notes"]) == 7
    assert [(cue["seconds"], cue["pad"]) for cue in dj.track("a.wav")["cues"]] == [(1.5, 0), (2, None)]


def test_a_bad_file_is_refused_with_its_cause_and_changes_nothing(dj):
    good = three(dj, playlist("Set", "a"))
    laughs = '<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]>\n<DJ_PLAYLISTS'
    outside = f'<!DOCTYPE a [<!ENTITY x SYSTEM "file://{dj.music}/a.wav">]>\n<DJ_PLAYLISTS'
    causes = {
        good[:-20]: "not well-formed",
        "": "no library or playlist",
        good.replace("<DJ_PLAYLISTS", laughs): "Line 2: The file has a DOCTYPE",
        good.replace("<DJ_PLAYLISTS", outside): "DOCTYPE",
        good.replace("Loop", "&x;"): "undefined entity",
        good.replace("DJ_PLAYLISTS", "html"): "no library or playlist",
        good.replace("UTF-8", "klingon"): "encoding",
        good.replace('"130"', '"fast"'): "Line 4: Bpm is “fast”",
        good.replace('Start="1.0"', 'Start="nan"'): "not a number",
        good.replace('Start="1.0"', 'Start="1e9"'): "beyond the longest",
        good.replace('TrackID="b"', 'TrackID="a"'): "Two tracks",
        good.replace("Location", "Place"): "no Location",
        good.replace("Loop", "x" * (3 << 20), 1): "larger than 1 MiB",
        three(dj, '<NODE Type="0" Name="F">' * 33 + "</NODE>" * 33): "nest",
    }
    before = track_events(dj)
    for content, cause in causes.items():
        with pytest.raises(Refusal, match=cause) as refused:
            dj.bring_in(content)
        assert refused.value.reason == "malformed_file"
    for content in (good.replace("DJ_", ""), "", (dj.music / "a.wav").read_bytes()):
        with pytest.raises(Refusal, match="playlist"):
            dj.bring_in(content, "set.m3u")
    assert track_events(dj) == before


def test_folders_nest_as_deep_as_crates_can(dj):
    dj.bring_in(three(dj, '<NODE Type="0" Name="F">' * 31 + playlist("Set", "a") + "</NODE>" * 31))
    assert dj.crates()["F/" * 31 + "Set"] == ["a"]


def test_playlists_read_the_same_however_they_were_saved(dj):
    write_tone(dj.music / "Sub/Café –x.wav", 5)
    dj.scan()
    lines = ["#EXTM3U", "#EXTINF:3,Nobody - b", "F:\\Lost\\b.wav", "", "Sub\\Café –x.wav", f"file://{dj.music}/a.wav"]
    lines += ["http://radio.invalid/stream", f'"{dj.music}/c.wav"']
    forms = {"utf-8": "\n", "utf-8-sig": "\r\n", "utf-16": "\r\n", "cp1252": "\r"}
    for encoding, newline in forms.items():
        report = dj.bring_in(newline.join(lines).encode(encoding), f"{encoding}.m3u")
        assert len(report["unmatched"]) == 1
    assert dj.crates() == {encoding: ["b", "Café –x", "a", "c"] for encoding in forms}


def test_a_playlists_relative_paths_start_from_its_folder(dj):
    for seed, folder in enumerate("xy", 5):
        write_tone(dj.music / folder / "same.wav", seed)
    dj.scan()
    dj.bring_in("#PLAYLIST:Named\n../y/same.wav\nsame.wav\n", str(dj.music / "x/set.m3u8"))
    (crate,) = dj.server.items("/api/crates")
    assert crate["name"] == "Named"
    assert dj.server.get(f"/api/crates/{crate['id']}")["track_ids"] == [dj.ids["y/same.wav"], dj.ids["x/same.wav"]]
