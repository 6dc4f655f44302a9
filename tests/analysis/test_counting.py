import numpy as np
import pytest

from slipmat_shared.contracts.counting import TempoRange, counted
from slipmat_shared.music import octaves
from slipmat_shared.music.grid import Grid, Segment
from tests.support.tracks import musical_summary


@pytest.mark.parametrize(
    ("found", "tempo_range", "tag", "expected"),
    [
        (174, None, None, 174),
        (174, None, 87, 87),
        (70, None, 140.4, 140),
        (126, None, 63, 126),
        (174, None, 116, 174),
        (87, (90, 180), 87, 174),
        (174, (60, 120), None, 87),
        (174, (70, 180), 87, 87),
        (174, (120, 130), None, 174),
    ],
)
def test_the_range_and_then_the_tag_choose_the_octave(found, tempo_range, tag, expected):
    result = counted(musical_summary(found), 300, tempo_range and TempoRange(*tempo_range), tag)
    assert result.bpm == result.grid.main_bpm(300) == expected


@pytest.mark.parametrize("tag", [85, 170])
def test_a_settled_octave_is_no_longer_a_reason_for_review(tag):
    doubts = {"octave_confidence": 0.4, "tempo_confidence": 0.38, "grid_confidence": 0.36, "needs_review": True}
    result = counted(musical_summary(170, **doubts), 300, None, tag)
    assert (result.tempo_confidence, result.grid_confidence, result.needs_review) == (0.95, 0.9, False)


@pytest.mark.parametrize("bar", [4, 5])
@pytest.mark.parametrize("first_place", [1, 2, 3, 4])
def test_halving_keeps_the_strong_beats_and_the_phrase(first_place, bar):
    grid = Grid((Segment(0.2, 160, first_place), Segment(30.2, 180, first_place)))
    lines = grid.bar_lines(60)
    half = octaves.halved(grid, 60, lines[bar])
    strong = [seconds for seconds, place in grid.beats(60) if place % 2]
    np.testing.assert_allclose([seconds for seconds, _ in half.beats(60)], strong, atol=1e-3)
    np.testing.assert_allclose(half.bar_lines(60), lines[bar % 2 :: 2], atol=1e-3)


def test_doubling_keeps_every_bar_line():
    grid = Grid((Segment(0.2, 80, 4), Segment(30.2, 90, 4)))
    assert set(np.round(grid.bar_lines(60), 4)) < set(np.round(octaves.doubled(grid).bar_lines(60), 4))
