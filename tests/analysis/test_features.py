import librosa
import numpy as np
import pytest

from slipmat_analysis import features as front_end
from slipmat_analysis.band_power import BandPower
from slipmat_analysis.features import FeatureExtractor, decibels


def extract(samples, rate=44_100, block=65_536):
    extractor = FeatureExtractor(rate)
    for start in range(0, len(samples), block):
        extractor.feed(samples[start : start + block].astype(np.float32))
    return extractor.finish()


def sine(hz, rate=44_100, seconds=2):
    return np.sin(2 * np.pi * hz * np.arange(rate * seconds) / rate)


def assert_same(one, other):
    assert one.duration_seconds == other.duration_seconds
    for name in ("mel", "pitch", "attack"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), strict=True)


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000])
@pytest.mark.parametrize("block", [97, 4410])
def test_block_size_makes_no_difference(rate, block):
    noise = np.random.default_rng(0).normal(0, 0.1, 8 * rate + 13)
    assert_same(extract(noise, rate, block), extract(noise, rate, len(noise)))


@pytest.mark.parametrize("rate", [8000, 44_100, 48_000, 192_000])
def test_a_click_appears_at_its_own_time_at_any_sample_rate(rate):
    samples = np.zeros(9 * rate)
    samples[int(7.3 * rate)] = 1
    features = extract(samples, rate)
    assert features.duration_seconds == 9
    assert features.mel[:, 30].argmax() == round(7.3 * front_end.MEL_FPS)
    assert features.pitch[:, 150].argmax() == round(7.3 * front_end.PITCH_FPS)
    assert features.attack.argmax() == round(7.3 * front_end.ATTACK_FPS)


@pytest.mark.parametrize(("cents", "bin_in_semitone"), [(-33, 0), (0, 1), (33, 2)])
def test_a_tone_lands_on_its_note_and_tuning(cents, bin_in_semitone):
    pitch = extract(sine(440 * 2 ** (cents / 1200))).pitch
    assert pitch[10].argmax() == 3 * (69 - front_end.PITCH_LOWEST_MIDI) + bin_in_semitone


def test_a_tone_lands_in_its_mel_band_at_its_level():
    low_hz, high_hz = front_end.MEL_RANGE_HZ
    centre_hz = librosa.mel_frequencies(front_end.MEL_BANDS + 2, fmin=low_hz, fmax=high_hz)[41]
    frame = decibels(extract(0.1 * sine(centre_hz)).mel)[50]
    assert frame.argmax() == 40
    assert frame.max() == pytest.approx(-20, abs=2)


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(5), np.zeros(44_100), np.full(44_100, np.nan)], ids=len)
def test_nothing_audible_reads_as_the_floor(samples):
    features = extract(samples)
    assert len(features.mel) == int(features.duration_seconds * front_end.MEL_FPS) + 1
    assert decibels(features.mel).max() == decibels(features.pitch).max() == front_end.FLOOR_DB


def test_the_mel_bank_is_librosas():
    low_hz, high_hz = front_end.MEL_RANGE_HZ
    theirs = librosa.filters.mel(sr=22_050, n_fft=1024, n_mels=80, fmin=low_hz, fmax=high_hz, norm=None)
    np.testing.assert_allclose(front_end._mel_bank(), theirs, atol=1e-5)


@pytest.mark.parametrize(("window", "frames"), [(1024, 1), (1024, 70), (2048, 32)])
def test_band_power_agrees_with_numpys_transform(window, frames):
    rng, hop = np.random.default_rng(0), 441
    samples = rng.normal(0, 0.1, window + hop * frames).astype(np.float32)
    bank = np.eye(window // 2, window // 2 + 1, dtype=np.float32)
    taper = np.hanning(window + 1)[:-1]
    spectra = np.fft.rfft([samples[frame * hop :][:window] * 2 * taper / taper.sum() for frame in range(frames)])
    np.testing.assert_allclose(BandPower(window, hop, bank).of(samples, frames), abs(spectra) ** 2 @ bank.T, atol=1e-8)
