"""The three-band waveform that a DJ reads: bass below 200 Hz, treble above about 2 kHz, and the rest."""

import math

import numpy as np

from slipmat_analysis.kernels import kernel
from slipmat_analysis.native.chunks import HISTORY_FRAMES, Chunk, Floats
from slipmat_shared.contracts.reports import Waveform

_OVERVIEW_POINTS = 400
_DETAIL_POINTS_PER_SECOND = 150
_BASS_HZ, _TREBLE_HZ = 200, 2000
_WORKING_RATE = 5512


class WaveformMeter:
    """Works on every few samples only: a drawing needs each band's height, not its sound."""

    def __init__(self, sample_rate: int) -> None:
        self._stride = max(round(sample_rate / _WORKING_RATE), 1)
        rate = sample_rate / self._stride
        self._steps_per_point = round(rate / _DETAIL_POINTS_PER_SECOND)
        self._points_per_second = rate / self._steps_per_point
        taps = 4 * max(self._stride, 2)
        cutoff = min(_TREBLE_HZ / sample_rate, 0.3)
        response = np.sinc(2 * cutoff * (np.arange(taps) - taps // 2)) * np.hanning(taps + 1)[:-1]
        self._below_treble = (response / response.sum()).astype(np.float32)
        self._bass_gain = math.tan(math.pi * _BASS_HZ / rate)
        self._state = np.zeros(2)
        self._points = bytearray()  # it grows in place, where joining a long mix's pieces would need them twice
        self._unfinished = np.zeros(3, np.float32)

    def feed(self, chunk: Chunk) -> None:
        done = -(-chunk.start // self._stride)
        steps = -(-(chunk.start + chunk.frames) // self._stride) - done
        filled = done % self._steps_per_point
        points = np.zeros(((filled + steps) // self._steps_per_point + 1, 3), np.float32)
        points[0] = self._unfinished
        samples = chunk.mono[HISTORY_FRAMES + done * self._stride - chunk.start + 1 - len(self._below_treble) :]
        _raise_points(
            samples,
            steps,
            self._stride,
            self._below_treble,
            self._bass_gain,
            self._state,
            self._steps_per_point,
            filled,
            points,
        )
        self._points += points[:-1].tobytes()
        self._unfinished = points[-1]

    def finish(self) -> tuple[Waveform, Waveform]:
        """The overview, whose points are root mean squares of the detail's peaks, and the detail."""
        self._points += self._unfinished.tobytes()
        peaks = np.frombuffer(self._points, np.float32).reshape(-1, 3)
        group = math.ceil(len(peaks) / _OVERVIEW_POINTS)
        starts = np.arange(0, len(peaks), group)
        overview = np.sqrt(np.add.reduceat(np.square(peaks), starts) / np.diff(starts, append=len(peaks))[:, None])
        return _waveform(overview, self._points_per_second / group), _waveform(peaks, self._points_per_second)


def _waveform(points: Floats, points_per_second: float) -> Waveform:
    low, mid, high = (np.minimum(band * 255 + 0.5, 255).astype(np.uint8).tobytes() for band in points.T)
    return Waveform(points_per_second=points_per_second, low=low, mid=mid, high=high)


@kernel("void(f4[::1], i8, i8, f4[::1], f8, f8[::1], i8, i8, f4[:, ::1])", fastmath=True)
def _raise_points(
    samples: Floats,
    steps: int,
    stride: int,
    response: Floats,
    gain: float,
    state: np.ndarray,
    steps_per_point: int,
    filled: int,
    points: Floats,
) -> None:
    """A short filter parts treble from the rest, and a Butterworth state-variable filter parts that in two."""
    first, second = state
    scale, damping = 1 / (1 + gain * (gain + math.sqrt(2))), gain + math.sqrt(2)
    taps, hop = np.uint64(len(response)), np.uint64(stride)
    for point in range(len(points)):
        start, stop = max(point * steps_per_point - filled, 0), min((point + 1) * steps_per_point - filled, steps)
        low, mid, high = points[point]
        for step in range(np.uint64(start), np.uint64(stop)):
            at, below = step * hop, np.float32(1e-20)  # the offset keeps denormal numbers away
            for tap in range(taps):
                below += samples[at + tap] * response[tap]
            middle = (below - damping * first - second) * scale
            band = first + gain * middle
            bass = second + gain * band
            first, second = band + gain * middle + 1e-30, bass + gain * band
            low, mid = max(low, np.float32(abs(bass))), max(mid, np.float32(abs(middle)))
            high = max(high, abs(samples[at + taps // np.uint64(2)] - below))
        points[point, 0], points[point, 1], points[point, 2] = low, mid, high
    state[0], state[1] = first, second
