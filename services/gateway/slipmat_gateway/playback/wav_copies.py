"""WAV copies for the player. Browsers lack AIFF, ALAC and WMA, and seek in an MP3 only roughly."""

import asyncio
import errno
import os
import shutil
import time
import wave
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slipmat_gateway.playback.shared_work import SharedWork
from slipmat_gateway.playback.source import Source
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.errors import Refusal
from slipmat_shared.isolation import ProcessPool

PROCESSES = 2
CACHE_BYTES = 1 << 30
ALWAYS_KEPT = 3
"""The copies that were played last stay whatever their size, since a long mix fills the cache by itself."""
SPARE_BYTES = 100 << 20
"""A copy never takes the last of the disk, which edits need more."""
TIMEOUT_SECONDS = 600
MAX_RATE = 48_000  # six hours of stereo at this rate still fit WAV's 4 GiB


class WavCopies:
    def __init__(self) -> None:
        self._decoders = ProcessPool(PROCESSES)
        self._conversions: SharedWork[None] = SharedWork(PROCESSES)

    def close(self) -> None:
        self._decoders.close()

    async def copy_of(self, source: Source, cache: Path) -> Path:
        """Raises OSError if the source cannot be read, and a Refusal if the copy cannot be written."""
        copy = cache / f"{source.version}.wav"
        if not await asyncio.to_thread(_mark_used, copy):
            await self._conversions.result(copy, lambda: self._make(source.path, copy))
        return copy

    async def _make(self, source: Path, copy: Path) -> None:
        await asyncio.to_thread(make_room, copy.parent, CACHE_BYTES, ALWAYS_KEPT)
        try:
            await self._convert(source, copy)
        except Refusal:
            # The older copies may be what fills the disk.
            await asyncio.to_thread(make_room, copy.parent, 0, 0)
            await self._convert(source, copy)

    async def _convert(self, source: Path, copy: Path) -> None:
        draft = copy.with_name(f"{new_id()}.part")
        try:
            await self._decoders.run(_write_copy, source, draft, copy, timeout=TIMEOUT_SECONDS)
        finally:
            # A process that is stopped cannot remove its own draft.
            with suppress(OSError):
                draft.unlink()


def make_room(cache: Path, most_bytes: int, always_kept: int) -> None:
    """Keep the copies that were played most recently, and the drafts that are still being written."""
    kept_bytes = 0
    with suppress(FileNotFoundError):  # another process is doing the same
        for draft in cache.glob("*.part"):
            if draft.stat().st_mtime < time.time() - TIMEOUT_SECONDS:
                draft.unlink()
        for rank, copy in enumerate(sorted(cache.glob("*.wav"), key=lambda path: -path.stat().st_atime)):
            size = copy.stat().st_size
            if rank < always_kept or kept_bytes + size <= most_bytes:
                kept_bytes += size
            else:
                copy.unlink()


def _mark_used(copy: Path) -> bool:
    try:
        os.utime(copy, ns=(time.time_ns(), copy.stat().st_mtime_ns))  # the modification time is its ETag
    except OSError:
        return False
    return True


def _write_copy(source: Path, draft: Path, copy: Path) -> None:
    import numpy as np
    import soxr

    from slipmat_gateway.playback.samples import mono_or_stereo
    from slipmat_shared.media.decode import Block, Decoder

    def write(block: Block) -> None:
        with _storing():
            wav.writeframesraw(np.clip(np.rint(block * 32768), -32768, 32767).astype(np.int16).tobytes())

    with Decoder(source) as decoder:
        rate, channels = min(decoder.info.sample_rate, MAX_RATE), 2 if decoder.info.channels == 2 else 1
        resampler = soxr.ResampleStream(decoder.info.sample_rate, rate, channels)
        _check_room(draft.parent, round(2 * channels * rate * (decoder.info.duration_seconds or 0)))
        with _new_wav(draft, rate, channels) as wav:
            for block in decoder.blocks():
                write(resampler.resample_chunk(mono_or_stereo(block)))
            write(resampler.resample_chunk(np.empty((0, channels), np.float32), last=True))
    with _storing():
        draft.replace(copy)


def _check_room(cache: Path, size_bytes: int) -> None:
    with _storing():
        cache.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(cache).free < size_bytes + SPARE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def _new_wav(path: Path, rate: int, channels: int) -> Iterator[wave.Wave_write]:
    with _storing():
        file = path.open("wb")
    wav = wave.Wave_write(file)
    try:
        wav.setparams((channels, 2, rate, 0, "NONE", ""))
        yield wav
    finally:
        with _storing(), file:
            wav.close()


@contextmanager
def _storing() -> Iterator[None]:
    """Tells trouble with the data folder apart from trouble with the music's disk."""
    try:
        yield
    except OSError as error:
        detail = f"The player's copy cannot be written to the data folder: {error.strerror}. Free some space there."
        raise Refusal(507, "cannot_store", detail) from None
