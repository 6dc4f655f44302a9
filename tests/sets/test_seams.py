"""The mix from one track into the next. At 120 BPM a bar lasts two seconds."""

import pytest

from slipmat_shared.music.grid import Grid, Segment


def seam(studio, first, second, **options):
    return studio.get(f"/api/tracks/{first}/seam/{second}", **options)


def test_the_outro_meets_the_first_phrase_beat_for_beat(studio):
    mix = seam(studio, studio.analysed(120), studio.analysed(125))
    assert (mix["outgoing"]["bar"], mix["incoming"]["bar"], mix["bars"]) == (113, 1, 16)
    assert mix["beats"][8:10] == [[224, 0], [224.5, 0.48]]
    assert mix["bass_swap_seconds"] == 240
    assert mix["reasons"][0] == "4.2% faster"


def test_a_grid_of_several_tempos_is_followed(studio):
    speeding = studio.analysed(musical={"grid": Grid((Segment(0, 120), Segment(8, 150)))})
    assert seam(studio, studio.analysed(), speeding)["incoming"]["end_seconds"] == 27.2


def test_a_track_at_double_time_is_not_slowed_to_half(studio):
    assert seam(studio, studio.analysed(87), studio.analysed(174))["incoming"]["end_seconds"] == pytest.approx(
        16 * 240 / 87
    )


def test_a_late_mix_is_shorter_and_a_bar_past_the_end_is_refused(studio):
    first, second = studio.analysed(), studio.analysed()
    assert seam(studio, first, second, out_bar=141)["bars"] == 8
    assert studio.refused("GET", f"/tracks/{first}/seam/{second}?in_bar=151")["reason"] == "no_such_bar"


def test_both_play_equally_loud_with_room_to_be_added(studio):
    loud, dynamic = (studio.analysed(native={"loudness_lufs": lufs, "true_peak_dbtp": 0}) for lufs in (-6, -12))
    mix = seam(studio, loud, dynamic)
    assert (mix["outgoing"]["gain_db"], mix["incoming"]["gain_db"]) == (-12, -6)


def test_vocals_clash_only_where_both_sing_in_the_mix(studio):
    first, second = studio.analysed(vocals=((200, 236), (250, 290))), studio.analysed(150, vocals=((8, 16), (30, 60)))
    mix = seam(studio, first, second)
    assert mix["vocal_clashes"] == [[234, 236]]
    assert "Vocals overlap for 2 s" in mix["warnings"]
    assert seam(studio, first, second, out_bar=119)["vocal_clashes"] == [[250, 256]]


def test_a_track_without_a_grid_is_faded_and_not_stretched(studio):
    mix = seam(studio, studio.analysed(100), studio.track())
    assert len({round(out - incoming, 3) for out, incoming in mix["beats"]}) == 1
    assert "cannot be matched" in mix["warnings"][-1]


def test_kept_points_move_the_cues_of_that_name_in_one_undo(studio):
    first, second = studio.analysed(), studio.analysed()
    studio.set_cues(first)
    action = studio.write("PUT", f"/tracks/{first}/seam/{second}", out_bar=105, in_bar=9)
    assert studio.pads(first)["E"] == ("Mix out", 208)
    assert [(cue["name"], cue["seconds"]) for cue in studio.cues(second).values()] == [("Mix in", 16)]
    mix = seam(studio, first, second)
    assert [(mix[side]["bar"], mix[side]["is_cued"]) for side in ("outgoing", "incoming")] == [(105, True), (9, True)]
    studio.undo(action)
    assert studio.pads(first)["E"] == ("Mix out", 224)
    assert studio.cues(second) == {}
