import pytest

from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *[(text, "A minor") for text in ("Am", "A min", "a minor", "8A", "08a", "1m", " AMIN ")],
        *[(text, "Bb minor") for text in ("B♭m", "A#m +50", "bbm", "B flat minor", "3A")],
        *[(text, "C major") for text in ("C", "Cmaj", "8B", "1d")],
        ("b", "B major"),
        ("Gb", "F# major"),
        ("12m", "D minor"),
        *[(text, None) for text in ("o", "", "13A", "0A", "H", "Amazing", "128")],
    ],
)
def test_keys_are_read_in_every_notation_and_junk_is_not(text, name):
    assert Key.parse(text) == name


@pytest.mark.parametrize("key", Key)
def test_each_notation_of_a_key_reads_back_as_that_key(key):
    assert {Key.parse(text) for text in (key, key.camelot, key.open_key, key.short_name)} == {key}


def test_compatible_keys_wrap_round_the_wheel():
    assert [key.camelot for key in Key.parse("12B").compatible] == ["12B", "12A", "11B", "1B"]


def test_a_grid_counts_bars_across_a_tempo_change_without_doubling_a_beat():
    grid = Grid((Segment(0.5, 120, 4), Segment(2.0625, 60, 3, 3)))
    assert list(grid.beats(4.5)) == [(0.5, 4), (1.0, 1), (1.5, 2), (2.0625, 3), (3.0625, 1), (4.0625, 2)]


def test_the_main_tempo_is_the_one_that_lasts_longest():
    assert Grid((Segment(0, 90), Segment(30, 174), Segment(200, 87))).main_bpm(240) == 174


@pytest.mark.parametrize("bpm", [60, 127.98, 240])
def test_another_tempo_keeps_the_first_downbeat(bpm):
    downbeats = [seconds for seconds, place in Grid((Segment(0.2, 120, 2),)).at_tempo(bpm).beats(10) if place == 1]
    assert pytest.approx(1.7) in downbeats


def test_segments_out_of_order_are_refused():
    with pytest.raises(ValueError, match="rising order"):
        Grid((Segment(5, 120), Segment(5, 121)))
