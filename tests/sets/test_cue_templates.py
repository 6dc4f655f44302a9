"""Cues in bulk. At 120 BPM a bar lasts two seconds."""

import json

import pytest

from slipmat_shared.contracts.imports import ImportedTrack, ImportWork
from slipmat_shared.contracts.tracks import Cue, Preparation, SourceWork
from tests.support.waiting import eventually

USUAL = {"A": ("Mix in", 0), "B": ("16 to drop", 32), "C": ("Drop", 64), "D": ("Breakdown", 128), "E": ("Mix out", 224)}
SECOND_DROP = {"cues": [{"pad": 0, "at": "second_drop", "bars": -8, "name": "Go"}], "memory_cues": False}


def import_cue(studio, track, **cue):
    said = SourceWork(work=Preparation(cues=(Cue(**cue),)))
    studio.server.ask(ImportWork("rekordbox", "Imported", [ImportedTrack(track, said)]))
    studio.edit(track, rating=1)  # Its answer waits until reads show all that came before.


def test_the_usual_cues_are_set_mirrored_and_undone_as_one(studio):
    tracks = [studio.analysed(), studio.analysed()]
    action, result = studio.set_cues(*tracks)
    assert result == {"changed": 2, "cues": 20, "kept": 0, "not_ready": 0}
    assert studio.pads(tracks[0]) == USUAL
    cues = studio.shown(tracks[1])["cues"]
    assert [(cue["name"], cue["seconds"]) for cue in cues if cue["pad"] is None] == list(USUAL.values())
    assert (cues[-1]["end_seconds"], cues[-1]["colour"]) == (232, "#e0641b")
    assert studio.set_cues(*tracks)[1]["changed"] == 0
    studio.undo(action)
    assert [studio.cues(track) for track in tracks] == [{}, {}]


def test_a_pad_stays_empty_where_a_track_lacks_its_landmark(studio):
    track = studio.analysed(sections={0: "intro", 8: "drop"})
    studio.set_cues(track)
    assert studio.pads(track) == {"A": ("Mix in", 0), "C": ("Drop", 16), "E": ("Mix out", 256)}


def test_what_has_no_analysed_beat_is_counted_and_left(studio):
    tracks = [studio.track(), studio.analysed(None), studio.analysed(kind="sample")]
    studio.edit(tracks[2], kind="sample")
    assert studio.set_cues(*tracks)[1] == {"changed": 0, "cues": 0, "kept": 0, "not_ready": 3}


def test_a_persons_and_an_imported_cue_are_never_moved_or_replaced(studio):
    track = studio.analysed()
    import_cue(studio, track, seconds=5.5, pad=0)
    studio.add_cue(track, seconds=70.1, pad=6, name="drop")
    before = studio.cues(track)
    assert studio.set_cues(track)[1]["kept"] == 2
    assert studio.cues(track).items() >= before.items()
    assert set(studio.pads(track)) == set("ABDEG")


def test_another_template_replaces_only_the_cues_that_nobody_has_changed(studio):
    track = studio.analysed()
    studio.set_cues(track)
    (drop,) = (id for id, cue in studio.cues(track).items() if cue["pad"] == 2)
    studio.write("PATCH", f"/tracks/{track}/cues/{drop}", seconds=66)
    studio.set_cues(track, template=SECOND_DROP)
    assert studio.pads(track) == {"A": ("Go", 144), "C": ("Drop", 66)}
    assert len(studio.cues(track)) == 2


def test_a_later_import_takes_its_pad_from_the_template(studio):
    track = studio.analysed()
    studio.set_cues(track)
    import_cue(studio, track, seconds=5.5, pad=2, name="Mine")
    assert studio.pads(track) == USUAL | {"C": ("Mine", 5.5)}


def test_cues_fall_on_the_corrected_grid(studio):
    track = studio.analysed()
    studio.review(track, grid={"segments": [{"start_seconds": 0.5, "bpm": 120}]})
    studio.set_cues(track)
    assert studio.pads(track)["C"] == ("Drop", 64.5)


def test_odd_opening_bars_are_passed_over(studio):
    track = studio.analysed(sections={0: "intro", 18: "drop", 50: "breakdown", 66: "drop", 98: "outro"})
    studio.set_cues(track)
    assert studio.pads(track)["A"] == ("Mix in", 4)


def test_the_saved_template_is_applied_to_new_tracks_once_asked_for(studio, run, tmp_path):
    usual, saved = tmp_path / "usual.json", tmp_path / "saved.json"
    usual.write_text(json.dumps(run("cues template --json")))
    saved.write_text(json.dumps(SECOND_DROP))
    earlier = studio.analysed()
    assert "second_drop -8 bars" in run(f"cues template --save {saved} --new-tracks")
    later, *others = (studio.analysed(scan=scan) for scan in ("first", "second", "second"))
    run(f"cues template --save {usual} --no-new-tracks")
    eventually(lambda: studio.pads(later) == {"A": ("Go", 144)})
    assert studio.pads(earlier) == {}
    assert "Cues set: 10" in run(f"cues suggested {earlier}")

    _, second_scan, *_ = studio.get("/api/activity")["items"]
    assert second_scan["summary"] == "Cues set from your template (2 tracks)"
    studio.undo(second_scan["id"])
    assert [len(studio.cues(track)) for track in (later, *others)] == [1, 0, 0]


@pytest.mark.parametrize(
    "cues",
    [[{"at": "drop", "pad": 0}] * 2, [{"at": "drop", "bars": 999}], [{"at": "drop", "loop_bars": -1}], [{"at": "end"}]],
)
def test_a_template_that_cannot_work_is_refused(studio, cues):
    assert studio.refused("PATCH", "/cues/settings", template={"cues": cues})["status"] == 422
