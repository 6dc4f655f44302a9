"""Waveforms, seek tables, grids and text, each against a figure that is worked out another way."""

import av
import numpy as np
import pytest

from slipmat_formats.stick.beats import read_segments, write_grid
from slipmat_formats.stick.cues import fitting
from slipmat_formats.stick.library import FileType
from slipmat_formats.stick.meter import ColumnMeter
from slipmat_formats.stick.places import analysis_folder
from slipmat_formats.stick.sections import FLAC_SEEK_POINT, read_sections, write_file
from slipmat_formats.stick.seeking import seek_tables
from slipmat_formats.stick.text import displayable
from slipmat_formats.stick.waveforms import write_waveforms
from slipmat_shared.contracts.tracks import Cue
from slipmat_shared.music.grid import Grid, Segment
from tests.stick.sticks import columns_of
from tests.support.audio import RATE, beat, write_audio


def measured(samples, rate=RATE, lead_in=0, block=10_007):
    meter = ColumnMeter(rate, lead_in)
    channels = np.atleast_2d(samples).astype(np.float32)
    for start in range(0, channels.shape[1], block):
        meter.feed(channels[:, start : start + block])
    return meter.finish()


def columns(samples, tag, kind="u1", rate=RATE, lead_in=0):
    section = write_waveforms(measured(samples, rate, lead_in), lead_in + np.shape(samples)[-1])[tag]
    return np.frombuffer(section[int.from_bytes(section[4:8]) :], kind)


def tone(hz, seconds=1):
    return 0.8 * np.sin(2 * np.pi * hz * np.arange(seconds * RATE) / RATE)


def test_the_folder_is_the_one_that_rekordbox_gives_the_same_path():
    assert analysis_folder("/Contents/ARTISTTEST1/TESTALBUM1/TITLETEST1.mp3") == "P04E/0001D4CE"


@pytest.mark.parametrize(("rate", "lead_in"), [(44_100, 0), (44_100, 2257), (48_000, 1105), (32_000, 0), (96_000, 0)])
def test_heights_are_the_square_of_each_columns_clipped_peak(rate, lead_in):
    loud = np.array([2.5 * beat(seconds=3, rate=rate), beat(seconds=3, rate=rate, seed=1)])
    mono = np.abs(np.concatenate((np.zeros(lead_in), loud.clip(-1, 1).mean(axis=0))))
    edges = np.rint(np.arange(np.ceil(len(mono) * 150 / rate)) * rate / 150).astype(int)
    wanted = np.floor(31.5 * (np.maximum.reduceat(mono, edges) / mono.max()) ** 2)
    assert list(columns(loud, "PWV3", rate=rate, lead_in=lead_in) & 31) == list(wanted)


@pytest.mark.parametrize(("hz", "band"), [(60, 0), (800, 1), (8000, 2)])
def test_a_tone_shows_in_its_own_band(hz, band):
    colour = int(columns(tone(hz), "PWV5", ">u2")[75])
    assert np.argmax([colour >> 13, colour >> 10 & 7, colour >> 7 & 7]) == band
    assert np.argmax(columns(tone(hz), "PWV7").reshape(-1, 3)[75]) == band
    assert np.argmax(columns(tone(hz), "PWV4").reshape(-1, 6)[600, 3:]) == band


def test_bass_is_dark_and_treble_is_white():
    assert [columns(tone(hz), "PWV3")[75] >> 5 for hz in (75, 8000)] == [0, 7]


@pytest.mark.parametrize("frames", [1, RATE])
def test_silence_has_a_preview_that_looks_finished(frames):
    assert set(columns(np.zeros(frames), "PWAV")) == {0xA2}


def packets(path):
    with av.open(path) as container:
        return [(packet.pts, packet.pos, packet.duration) for packet in container.demux(audio=0) if packet.size]


@pytest.mark.parametrize(("seconds", "block_size"), [(1, 4608), (12, 192), (12, 1000)])
def test_a_flac_seek_table_names_the_frames_that_ffmpeg_finds(tmp_path, seconds, block_size):
    # Loud noise between silences makes the frames' sizes as uneven as they can be.
    noise = np.random.default_rng(0).uniform(-1, 1, seconds * RATE) * (np.arange(seconds * RATE) // 30_000 % 2)
    path = write_audio(tmp_path / "a.flac", noise, encoder={"frame_size": str(block_size)}, comments="x" * 5000)
    frames = packets(path)
    holding = sorted({index * (len(noise) // 400) // block_size for index in range(400)})
    with path.open("rb") as file:
        table = np.frombuffer(seek_tables(file, FileType.FLAC, columns_of(path)).flac[32:], FLAC_SEEK_POINT)
    assert table.tolist() == [(frames[n][0], frames[n][1] - frames[0][1], frames[n][2]) for n in holding]


@pytest.mark.parametrize("muxer", [{}, {"write_xing": "0"}])
def test_an_mp3_is_as_long_as_all_its_frames(tmp_path, muxer):
    path = write_audio(tmp_path / "a.mp3", tone(440), muxer=muxer)
    with path.open("rb") as file:
        assert seek_tables(file, FileType.MP3, columns_of(path)).samples == 1152 * len(packets(path))


@pytest.mark.parametrize(
    "segments",
    [
        [Segment(0.0513, 127.9934, 2)],
        [Segment(0.1, 120), Segment(60.1, 174.5, 3), Segment(200, 90)],
        [Segment(0.2, 90, 2, 3)],
    ],
)
def test_a_grid_comes_back_with_the_same_beats_in_as_few_segments(tmp_path, segments):
    grid = Grid(tuple(segments))
    (tmp_path / "ANLZ0000.DAT").write_bytes(write_file(write_grid(grid, 360)))
    back = Grid(tuple(read_segments(read_sections(tmp_path / "ANLZ0000.DAT"))))
    assert len(back.segments) == len(segments)
    assert np.array(list(back.beats(360))) == pytest.approx(np.array(list(grid.beats(360))), abs=0.0011)


def test_a_player_gets_eight_pads_and_the_first_ten_memory_cues():
    cues = [*(Cue(seconds=pad, pad=pad) for pad in range(16)), *(Cue(seconds=30 - n) for n in range(12))]
    assert [cue.milliseconds // 1000 for cue in fitting(cues)] == [*range(8), *range(19, 29)]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Ame\u0301lie", "Amélie"),
        ("two\nlines\0", "two lines"),
        ("Z" + "\u0352" * 40 + "!", "Z" + "\u0352" * 7 + "!"),
        ("aжაதب b", "aжა b"),
        ("Tokyo 東京 ひらがな カタカナ Москва №1", "Tokyo 東京 ひらがな カタカナ Москва №1"),
        ("é" * 2000, "é" * 255),
        ("bad \udce9 byte", "bad  byte"),
    ],
)
def test_text_is_kept_within_what_a_player_can_show(text, shown):
    assert displayable(text) == shown
