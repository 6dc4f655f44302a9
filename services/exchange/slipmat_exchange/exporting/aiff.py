"""Converts any audio to the plain stereo AIFF that every player takes. Each sound stays at its time."""

import errno
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from slipmat_exchange.exporting.tags import carry_over
from slipmat_exchange.readiness.players import Format, Player
from slipmat_formats.tag_fields import Tags
from slipmat_shared.media import UndecodableAudio
from slipmat_shared.media.decode import Block, Decoder
from slipmat_shared.media.probe import probe

_LARGE_BYTES = 2 << 30  # where readers that take AIFF's lengths as signed give up
_HALF_POWER = 0.7071


class Target(NamedTuple):
    sample_rate: int
    bit_depth: int

    def size_bytes(self, seconds: float) -> int:
        return round(seconds * self.sample_rate) * 2 * self.bit_depth // 8


def target_for(sample_rate: int, bit_depth: int | None, seconds: float, players: Sequence[Player]) -> Target:
    """The best that all the players take, and no more than the source holds."""
    rates = sorted(set.intersection(*(set(player.sample_rates[Format.AIFF]) for player in players)))
    whole_fractions = [rate for rate in rates if sample_rate % rate == 0]
    best = Target(max(whole_fractions, default=rates[0]), 24 if (bit_depth or 16) > 16 else 16)
    return best if best.size_bytes(seconds) < _LARGE_BYTES else Target(rates[0], 16)


def convert(source: Path, destination: Path, target: Target, tags: Tags) -> None:
    """Keeps the source's tags and art, with `tags` on top. Runs a decoder, so call it in a process of its own."""
    frames, peak = _write(source, destination, target, gain=1)
    if peak > 1:
        # Floats, a downmix and resampling can all pass full scale. Quieter is better than distorted.
        _write(source, destination, target, gain=1 / peak)
    carry_over(source, destination, tags)
    written = probe(destination)
    written_frames = round((written.duration_seconds or 0) * written.sample_rate)
    if (written.sample_rate, written.bit_depth, written_frames) != (*target, frames):
        raise UndecodableAudio("The converted file does not read back as it was written.")


def _write(source: Path, destination: Path, target: Target, gain: float) -> tuple[int, float]:
    """The number of frames, and the peak that has to fit."""
    full_scale = 1 << target.bit_depth - 1
    frames, peak = 0, 0.0
    with Decoder(source) as decoder, _new_aiff(destination, target) as file:
        for block in _stereo(decoder, target.sample_rate):
            frames, peak = frames + len(block), max(peak, float(np.abs(block).max(initial=0)))
            samples = np.rint(block * np.float32(gain * full_scale)).clip(-full_scale, full_scale - 1)
            file.write(samples.astype(np.int32, order="C") << 32 - target.bit_depth)  # soundfile keeps the top bits
    return frames, peak


@contextmanager
def _new_aiff(path: Path, target: Target) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(path, "w", target.sample_rate, 2, f"PCM_{target.bit_depth}", format="AIFF") as file:
            yield file
    except (soundfile.LibsndfileError, AssertionError) as error:
        # soundfile does not pass on the system's error, and only asserts that a write was whole.
        is_full = shutil.disk_usage(path.parent).free < 1 << 20
        raise OSError(errno.ENOSPC if is_full else errno.EIO, "The converted file could not be written") from error


def _stereo(decoder: Decoder, sample_rate: int) -> Iterator[Block]:
    info = decoder.info
    mix = np.array([_left_and_right(name, info.channels) for name in info.channel_names], np.float32)
    resampler = soxr.ResampleStream(info.sample_rate, sample_rate, 2) if info.sample_rate != sample_rate else None
    for block in decoder.blocks():
        if not np.isfinite(block).all():
            block = np.nan_to_num(block, posinf=1, neginf=-1)
        if not info.bit_depth:
            block = block.clip(-1, 1)  # a lossy decode overshoots on any loud master, and every player cuts that off
        if info.channels != 2:
            block = block @ mix
        yield resampler.resample_chunk(block) if resampler else block
    if resampler:
        yield resampler.resample_chunk(np.empty((0, 2), np.float32), last=True)


def _left_and_right(channel: str, channels: int) -> tuple[float, float]:
    """The downmix of ITU-R BS.775, which leaves out the effects channel."""
    if channels == 1:
        return 1, 1
    if channel.startswith("LFE"):
        return 0, 0
    gain = 1 if channel in ("FL", "FR") else _HALF_POWER
    side = channel.removesuffix("C")[-1:]
    return gain * (side != "R"), gain * (side != "L")
