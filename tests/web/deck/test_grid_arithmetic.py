"""The page edits grids itself, so it has to read them as the server does."""

import random

import msgspec
import numpy as np
import pytest

from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key

pytestmark = pytest.mark.browser

DURATION = 60


def random_grids():
    dice = random.Random(1)
    for _ in range(60):
        start, beats, segments, bar = dice.uniform(0, 2), dice.randrange(4), [], dice.choice((3, 4, 4))
        for _ in range(dice.choice((1, 1, 2, 6))):
            segments.append(Segment(start, bpm := dice.uniform(110, 130), beats % bar + 1, bar))
            length = dice.choice((1, 2, 7, 32))
            start, beats = start + length * 60 / bpm + dice.uniform(-0.01, 0.01), beats + length
        yield Grid(tuple(segments))


GRIDS = list(random_grids())


@pytest.fixture
def script(page):
    """Evaluates an expression in `item` for each item, with the modules `reading`, `edits`, `keys` and `tap`."""
    page.goto("/library/analysis")
    return lambda expression, items: page.evaluate(
        f"""async (items) => {{
            const names = ["music/grid", "music/grid-edits", "music/keys", "deck/tap"];
            const modules = names.map((name) => import(`/static/js/${{name}}.js`));
            const [reading, edits, keys, tap] = await Promise.all(modules);
            return items.map((item) => {expression});
        }}""",
        msgspec.json.decode(msgspec.json.encode(items)),
    )


def edited(script, edit, grids=GRIDS):
    """Each grid's beats before and after. Converting checks that the server would accept the result."""
    results = msgspec.convert(script(f"edits.tidy({edit}, {DURATION})", grids), list[Grid])
    return [[np.array(list(grid.beats(DURATION))) for grid in pair] for pair in zip(grids, results, strict=True)]


def distances(times, others):
    return abs(times[:, None] - others).min(axis=1)


def test_beats_and_the_main_tempo_agree_with_the_server(script):
    beats = script(f"reading.beatsOf(item, {DURATION}).map((beat) => [beat.seconds, beat.place])", GRIDS)
    assert beats == [[list(beat) for beat in grid.beats(DURATION)] for grid in GRIDS]
    tempos = script(f"reading.mainBpm(item, {DURATION})", GRIDS)
    assert [round(bpm, 2) for bpm in tempos] == [grid.main_bpm(DURATION) for grid in GRIDS]


def test_a_typed_tempo_gives_the_grid_that_the_api_would(script):
    constant = [grid for grid in GRIDS if len(grid.segments) == 1]
    results = edited(script, "edits.withTempo(item, 93.5, 10, edits.firstDownbeat(item))", constant)
    for grid, (_, after) in zip(constant, results, strict=True):
        np.testing.assert_allclose(after, list(grid.at_tempo(93.5).beats(DURATION)), atol=1e-9)


def test_nudging_and_scaling_keep_the_beats_that_they_should(script):
    for shift in (-3.005, -0.005, 0.7):
        for before, after in edited(script, f"edits.nudged(item, {shift})"):
            moved = before + np.array([shift, 0])
            kept = moved[(moved[:, 0] > 0.02) & (moved[:, 0] < DURATION - 0.5)]
            assert abs(kept[:, None] - after).sum(axis=2).min(axis=1).max() < 1e-6
    for above, below in ((2, 1), (1, 2), (3, 2), (2, 3), (4, 3), (3, 4), (5, 4), (4, 5)):
        for before, after in edited(script, f"edits.scaled(item, {above / below}, edits.firstDownbeat(item))"):
            pivot = np.flatnonzero(before[:, 1] == 1)[0]
            shared = before[pivot:-1:below, 0]
            first = abs(after[:, 0] - shared[0]).argmin()
            np.testing.assert_allclose(after[first::above, 0][: len(shared)], shared, atol=0.02)
            assert after[first, 1] == 1
            assert set(np.diff(after[:, 1])) <= {1, -2, -3}


def test_a_new_beat_one_moves_bar_lines_and_no_beat(script):
    for before, after in edited(script, f"edits.withDownbeat(item, reading.beatsOf(item, {DURATION})[21])"):
        assert distances(before[:, 0], after[:, 0]).max() < 1e-9
        assert after[abs(after[:, 0] - before[21, 0]).argmin(), 1] == 1


def test_keys_mix_as_the_server_says_and_taps_give_their_tempo(script):
    pairs = [(one, other) for one in Key for other in Key]
    mixes = script("keys.keyMove(...item.map((name) => keys.findKey(name).camelot)) == 'mix'", pairs)
    assert mixes == [other in one.compatible for one, other in pairs]
    taps = [0, 100, 9000, 9480, 10020, 10500, 10990, 11500]
    (tempos,) = script("item.map(tap.tapper())", [taps])
    assert tempos[:5] == [None] * 5
    assert tempos[-1] == pytest.approx(120, abs=0.5)
