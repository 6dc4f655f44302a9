"""Audio in which no moment sounds like another, so that any excerpt can be placed."""

import numpy as np
import soxr
from scipy import signal

from slipmat_shared.media.decode import Decoder

SECONDS = 14
FORMATS = {
    "lame.mp3": (44_100, 2, {}),
    "no-header.mp3": (44_100, 2, {"muxer": {"write_xing": "0"}}),
    "high-rate.flac": (96_000, 2, {}),
    "mono.wav": (22_050, 1, {}),
    "plain.aiff": (44_100, 2, {}),
    "aac.m4a": (44_100, 2, {}),
    "alac.m4a": (48_000, 2, {"codec": "alac"}),
    "surround.flac": (48_000, 6, {}),
    "vorbis.ogg": (44_100, 2, {}),
    "plain.opus": (48_000, 2, {}),
    "plain.wma": (44_100, 2, {}),
}


def noise(rate, channels):
    white = np.random.default_rng(0).standard_normal(SECONDS * rate)
    return np.outer(0.4 * signal.sosfilt(signal.butter(4, 1500, fs=rate, output="sos"), white), np.ones(channels))


def as_analysed(path, rate=48_000):
    """Mono samples on the analysis's timeline."""
    with Decoder(path) as decoder:
        samples = np.concatenate([block.mean(axis=1) for block in decoder.blocks()])
        return soxr.resample(samples, decoder.info.sample_rate, rate)


def place_of(excerpt, whole):
    """The sample of `whole` at which the excerpt starts."""
    return int(signal.correlate(whole, excerpt).argmax()) - (len(excerpt) - 1)


def worst_error(heard, expected):
    """The largest error in any 50 ms, as a share of the signal's level. A bad join between segments would show."""
    length = min(len(heard), len(expected)) // 2400 * 2400
    errors = (heard[:length] - expected[:length]).reshape(-1, 2400)
    return errors.std(axis=1).max() / expected.std()
