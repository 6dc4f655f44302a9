"""The identity of decoded audio, which outlasts retagging and a move between lossless formats."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from slipmat_analysis.kernels import aligned_zeros, kernel
from slipmat_analysis.native.chunks import CHUNK_FRAMES, Chunk, Floats
from slipmat_shared.media.probe import AudioInfo


class PcmDigest:
    """SHA-256 of the rate, the channel count and each chunk's channels in turn.

    Samples count as 16-bit integers, which is half the work, unless the source really has more bits.
    """

    def __init__(self, info: AudioInfo) -> None:
        self._wide = (info.bit_depth or 0) > 16
        self._hash = hashlib.sha256(f"{info.sample_rate} {info.channels} ".encode())
        self._narrow = aligned_zeros((CHUNK_FRAMES,), np.int16)

    def feed(self, chunk: Chunk) -> None:
        for row in chunk.channels:
            samples, narrow = chunk.without_history(row), self._narrow[: chunk.frames]
            _to_16_bits(samples, narrow)
            self._hash.update((samples if self._wide and _differ(samples, narrow) else narrow).data)

    def hexdigest(self) -> str:
        return self._hash.hexdigest()


@kernel("void(f4[::1], i2[::1])")
def _to_16_bits(samples: Floats, narrow: NDArray[np.int16]) -> None:
    """Adding 384 leaves the rounded sample in a float's lowest 16 bits. Overshoots wrap round, so they still count."""
    for i in range(len(samples)):
        narrow[i] = np.int16(np.float32(samples[i] + np.float32(384)).view(np.int32))


@kernel("i8(f4[::1], i2[::1])")
def _differ(samples: Floats, narrow: NDArray[np.int16]) -> bool:
    for i in range(len(samples)):  # noqa: SIM110 (Numba has no generator expressions)
        if samples[i] * 32_768 != narrow[i]:
            return True
    return False
