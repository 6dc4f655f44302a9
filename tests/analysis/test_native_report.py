import msgspec
import numpy as np
import pytest
import soundfile

from slipmat_analysis.native.measure import measure
from slipmat_shared.contracts.reports import NativeReport
from tests.support.audio import RATE, beat, write_audio, write_tone


@pytest.fixture
def report_of(tmp_path):
    def report(samples, rate=RATE, name="a.wav", subtype="FLOAT"):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        return measure(tmp_path / name)[0]

    return report


def sine(hz, seconds=1.0, rate=RATE):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


def noise(seconds=4, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal(seconds * RATE)


def test_the_same_samples_give_the_same_report_in_any_lossless_format(report_of):
    samples = (beat(seconds=4) * 20_000).astype(np.int16)
    report = report_of(samples, subtype="PCM_16")
    assert report_of(samples, name="a.flac", subtype="PCM_16") == report
    assert report_of(samples, name="a.aiff", subtype="PCM_24") == report
    assert msgspec.json.decode(msgspec.json.encode(report), type=NativeReport) == report


def test_the_pcm_id_tells_apart_one_sample_the_rate_and_the_lowest_bits(report_of):
    samples = np.rint(noise(1) * 32_768) / 32_768
    nudged = [samples + step * (np.arange(RATE) == RATE - 1) for step in (2**-15, 2**-23)]
    reports = [report_of(samples), report_of(samples, 48_000), *map(report_of, nudged)]
    assert len({report.pcm_id for report in reports}) == 4


def test_the_pcm_id_outlasts_retagging(tmp_path):
    plain, tagged = write_tone(tmp_path / "a.mp3"), write_tone(tmp_path / "b.mp3", title="Tagged", lyrics="la " * 9999)
    assert measure(plain)[0].pcm_id == measure(tagged)[0].pcm_id


def test_silence_has_a_length_and_no_other_figure(report_of):
    report = report_of(np.zeros((4 * RATE, 2)))
    summary = report.summary
    assert summary.duration_seconds == summary.leading_silence_seconds == 4
    assert {summary.loudness_lufs, summary.loudness_range_lu, summary.true_peak_dbtp} == {None}
    assert (summary.stereo_correlation, summary.cutoff_hz, report.spectrum) == (None, None, None)
    assert report.short_term_lufs == (-70,) * 4


def test_silence_is_measured_at_both_ends_across_channels(report_of):
    left, right = np.pad(noise(1), (RATE, 3 * RATE)), np.pad(noise(1), (RATE * 3 // 2, RATE * 5 // 2))
    summary = report_of(np.column_stack([right, left]) + 1e-4).summary
    assert (summary.leading_silence_seconds, summary.trailing_silence_seconds) == (1, 2.5)


def test_flattened_peaks_count_as_clipping_and_a_normalised_peak_does_not(report_of):
    clipped = np.clip(2 * sine(100), -1, 1)
    assert report_of(clipped, subtype="PCM_16").summary.clipped_samples == pytest.approx(RATE * 2 / 3, rel=0.02)
    assert report_of(noise() / np.abs(noise()).max()).summary.clipped_samples == 0


@pytest.mark.parametrize(("right", "expected"), [(noise() / 2, 1), (-noise(), -1), (noise(seed=1), 0)])
def test_stereo_correlation_spans_minus_one_to_one(report_of, right, expected):
    assert report_of(np.column_stack([noise(), right])).summary.stereo_correlation == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("rate", [22_050, RATE, 192_000])
def test_each_waveform_band_shows_its_own_sound_at_the_right_time(report_of, rate):
    report = report_of(0.5 * np.concatenate([sine(hz, rate=rate) for hz in (50, 700, 7000)]), rate)
    for waveform in (report.overview, report.detail):
        bands = np.array([list(band) for band in (waveform.low, waveform.mid, waveform.high)])
        assert bands.shape[1] / waveform.points_per_second == pytest.approx(3, abs=0.02)
        spans = [slice(*(round(t * waveform.points_per_second) for t in (s + 0.05, s + 0.95))) for s in range(3)]
        np.testing.assert_allclose([bands[:, span].max(axis=1) for span in spans], 128 * np.eye(3), atol=22)
    assert len(report.overview.low) <= 400


def test_spectral_figures_tell_a_tone_from_noise(report_of):
    tone, hiss = report_of(sine(1000) / 2).spectrum, report_of(noise()).spectrum
    assert (tone.centroid_hz, hiss.centroid_hz) == (pytest.approx(1000, abs=30), pytest.approx(RATE / 4, rel=0.03))
    assert hiss.rolloff_hz == pytest.approx(0.85 * RATE / 2, rel=0.03)
    assert tone.flatness < 0.01 < 0.9 < hiss.flatness


@pytest.mark.parametrize("cutoff_hz", [11_000, 16_000, 19_000])
def test_the_cutoff_betrays_a_lossy_source_after_transcoding(tmp_path, report_of, cutoff_hz):
    lossy = write_audio(tmp_path / "a.mp3", noise(), encoder={"cutoff": str(cutoff_hz)})
    transcoded = report_of(soundfile.read(lossy)[0], name="a.flac", subtype="PCM_16")
    assert transcoded.summary.cutoff_hz == pytest.approx(cutoff_hz, abs=600)


def test_dull_music_is_not_taken_for_a_transcode(report_of):
    assert report_of(noise().cumsum() / 99).summary.cutoff_hz == 22_050


def test_samples_that_are_not_numbers_spoil_no_figure(report_of):
    samples = sine(440, 4) / 2
    clean = report_of(samples).summary
    samples[[RATE, 2 * RATE, 3 * RATE]] = np.nan, np.inf, 1e30
    summary = report_of(samples).summary
    assert (summary.loudness_lufs, summary.true_peak_dbtp) == (clean.loudness_lufs, clean.true_peak_dbtp)


def test_truncation_reaches_the_report(tmp_path):
    path = write_tone(tmp_path / "a.mp3")
    assert not measure(path)[0].summary.truncated
    path.write_bytes(path.read_bytes()[:40_000])
    assert measure(path)[0].summary.truncated
