"""The minimum-requirement signals of EBU Tech 3341 and 3342, and agreement with FFmpeg's meter."""

import av
import numpy as np
import pytest
import soxr

from slipmat_analysis.native.chunks import CHUNK_FRAMES, chunks
from slipmat_analysis.native.loudness import LoudnessMeter
from slipmat_analysis.native.measure import measure
from slipmat_analysis.native.peaks import PeakMeter
from tests.support.audio import beat, write_audio

RATE = 48_000


def tones(*parts):
    """1 kHz in both channels, for each (dBFS, seconds) in turn."""
    cycle = np.sin(2 * np.pi * np.arange(48) / 48).astype(np.float32)
    mono = np.concatenate([np.tile(cycle * 10 ** (level / 20), round(1000 * seconds)) for level, seconds in parts])
    return np.column_stack([mono, mono])


def run(meter, samples):
    for chunk in chunks([np.ascontiguousarray(samples, np.float32)], samples.shape[1]):
        meter.feed(chunk)
    return meter


def loudness(samples, names=("FL", "FR")):
    return run(LoudnessMeter(RATE, names), samples).finish()


def true_peak(mono):
    return run(PeakMeter(), mono[:, None]).true_peak_dbtp()


def faded(samples):
    return samples * np.interp(np.arange(len(samples)), [0, 480, len(samples) - 480, len(samples)], [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("parts", "lufs"),
    [
        ([(-23, 20)], -23),
        ([(-33, 20)], -33),
        ([(-36, 10), (-23, 60), (-36, 10)], -23),
        ([(-72, 10), (-36, 10), (-23, 60), (-36, 10), (-72, 10)], -23),
        ([(-26, 20), (-20, 20.1), (-26, 20)], -23),
    ],
)
def test_integrated_loudness_passes_tech_3341(parts, lufs):
    assert loudness(tones(*parts)).integrated_lufs == pytest.approx(lufs, abs=0.1)


def test_surround_channels_are_weighted_and_the_subwoofer_is_left_out():
    samples = tones((0, 20))[:, :1] * 10 ** (np.array([-28, -28, -24, -6, -30, -30]) / 20)
    assert loudness(samples, ("FL", "FR", "FC", "LFE", "SL", "SR")).integrated_lufs == pytest.approx(-23, abs=0.1)


def test_short_term_loudness_is_steady_over_a_three_second_pattern():
    curve = loudness(tones(*[(-20, 1.34), (-30, 1.66)] * 5)).short_term_lufs
    assert len(curve) == 15
    assert curve[1:-1] == pytest.approx([-23] * 13, abs=0.1)


@pytest.mark.parametrize(
    ("levels", "range_lu"), [((-20, -30), 10), ((-20, -15), 5), ((-40, -20), 20), ((-50, -35, -20, -35, -50), 15)]
)
def test_loudness_range_passes_tech_3342(levels, range_lu):
    assert loudness(tones(*[(level, 20) for level in levels])).range_lu == pytest.approx(range_lu, abs=0.1)


@pytest.mark.parametrize(
    ("period", "degrees", "amplitude"), [(4, 0, 0.5), (4, 45, 0.5), (6, 60, 0.5), (8, 67.5, 0.5), (4, 45, 1.41)]
)
def test_true_peak_of_sines_passes_tech_3341(period, degrees, amplitude):
    sine = amplitude * np.sin(2 * np.pi * np.arange(4800) / period + np.radians(degrees))
    assert true_peak(faded(sine)) == pytest.approx(20 * np.log10(amplitude), abs=0.1)


@pytest.mark.parametrize("offset", range(4))
def test_true_peak_of_a_single_fast_cycle_passes_tech_3341(offset):
    slow, fast = 0.5 * np.sin(2 * np.pi * np.arange(9600) / 24), np.sin(2 * np.pi * np.arange(16) / 16)
    fourfold = faded(np.concatenate([slow, fast, slow]))
    assert -0.4 <= true_peak(soxr.resample(fourfold[offset:], 4, 1)) <= 0.2


@pytest.mark.parametrize("at", [*range(CHUNK_FRAMES - 20, CHUNK_FRAMES + 20, 3), 0, CHUNK_FRAMES + 98])
def test_a_peak_between_samples_is_found_at_chunk_edges_and_either_end(at):
    samples = np.zeros(CHUNK_FRAMES + 100)
    samples[at : at + 2] = 0.5
    assert true_peak(samples) == pytest.approx(20 * np.log10(2 / np.pi), abs=0.1)


def ffmpeg_figures(path):
    if not hasattr(av.AudioFrame, "metadata"):
        pytest.skip("This version of PyAV does not pass on a filter's figures.")
    with av.open(str(path)) as container:
        graph = av.filter.Graph()
        source = graph.add_abuffer(template=container.streams.audio[0])
        graph.link_nodes(source, graph.add("ebur128", "metadata=1:peak=true"), graph.add("abuffersink")).configure()
        for frame in container.decode(audio=0):
            graph.push(frame)
        figures = {}
        graph.push(None)
        while True:
            try:
                figures |= graph.pull().metadata
            except EOFError:
                return float(figures["lavfi.r128.I"]), 20 * np.log10(float(figures["lavfi.r128.true_peak"]))


@pytest.mark.parametrize(
    ("name", "rate", "channels", "drive"),
    [("a.mp3", 44_100, 2, 6), ("a.flac", 96_000, 2, 1), ("a.flac", 8000, 1, 3), ("a.flac", 48_000, 6, 1)],
)
def test_loudness_and_true_peak_agree_with_ffmpeg(tmp_path, name, rate, channels, drive):
    samples = np.column_stack([faded(np.clip(drive * beat(128, 5, seed, rate), -1, 1)) for seed in range(channels)])
    path = write_audio(tmp_path / name, samples, rate)
    summary, (lufs, dbtp) = measure(path)[0].summary, ffmpeg_figures(path)
    assert summary.loudness_lufs == pytest.approx(lufs, abs=0.1)
    assert summary.true_peak_dbtp == pytest.approx(dbtp, abs=0.3)
