"""Reads any stretch of a file's samples, in a decoder's process.

A player asks for one stretch after another, so the decoder stays open and goes on from where it was.
"""

import threading
from pathlib import Path

import numpy as np

from slipmat_gateway.playback.source import Source
from slipmat_shared.media.decode import Block, Decoder

OPEN_FILES = 4
IDLE_SECONDS = 15
"""A file that is held open keeps its disk from being ejected."""
FAR_SECONDS = 60


def mono_or_stereo(block: Block) -> Block:
    return block if block.shape[1] == 2 else block.mean(axis=1, keepdims=True)


class _Reader:
    def __init__(self, path: Path, start_seconds: float) -> None:
        self.decoder = Decoder(path)
        self.rate = self.decoder.info.sample_rate
        self._start = max(round(start_seconds * self.rate), 0)
        self._blocks = self.decoder.blocks(self._start)
        self._held: Block = np.empty((0, 2 if self.decoder.info.channels == 2 else 1), np.float32)

    def is_near(self, seconds: float) -> bool:
        """Whether going on from here is quicker than opening the file again."""
        ahead = max(round(seconds * self.rate), 0) - self._start
        return ahead >= 0 and (ahead < FAR_SECONDS * self.rate or not self.decoder.can_seek)

    def read(self, start_seconds: float, seconds: float) -> Block:
        first, length = round(start_seconds * self.rate), round(seconds * self.rate)
        while True:
            passed = min(max(first - self._start, 0), len(self._held))
            self._held, self._start = self._held[passed:], self._start + passed
            if self._start + len(self._held) >= first + length or (block := next(self._blocks, None)) is None:
                break
            self._held = np.concatenate((self._held, mono_or_stereo(block)))
        before = max(-first, 0)
        samples = self._held[: length - before]
        return np.pad(samples, ((before, length - before - len(samples)), (0, 0)))


_readers: dict[Source, _Reader] = {}
_lock = threading.Lock()
_idle_timer: threading.Timer | None = None


def read(source: Source, start_seconds: float, seconds: float) -> tuple[Block, int]:
    """The samples and their rate. There is silence before the audio starts and after it ends."""
    global _idle_timer
    with _lock:
        reader = _readers.pop(source, None)
        if reader and not reader.is_near(start_seconds):
            reader.decoder.close()
            reader = None
        reader = reader or _Reader(source.path, start_seconds)
        try:
            samples = reader.read(start_seconds, seconds)
        except Exception:
            reader.decoder.close()
            raise
        _readers[source] = reader
    _close_readers(keep=OPEN_FILES)
    if _idle_timer:
        _idle_timer.cancel()
    _idle_timer = threading.Timer(IDLE_SECONDS, _close_readers)
    _idle_timer.daemon = True
    _idle_timer.start()
    return samples, reader.rate


def _close_readers(keep: int = 0) -> None:
    with _lock:
        while len(_readers) > keep:
            _readers.pop(next(iter(_readers))).decoder.close()
