"""What an audio file is, judged by its content and never by its name."""

from itertools import islice
from typing import BinaryIO

import av
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from msgspec import Struct

from slipmat_shared.media import UndecodableAudio, mp3, signatures
from slipmat_shared.media.source import AudioPath, audio_offset, open_file, open_stream, size_of
from slipmat_shared.music.grid import MAX_SECONDS

__all__ = ["AudioInfo", "UndecodableAudio", "probe"]

MAX_CHANNELS = 8
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 4000, 384_000
TOO_LONG = f"The audio is longer than the limit of {MAX_SECONDS // 3600} hours."
NO_AUDIO = "The file holds no audio that can be decoded."

_CONTAINER_NAMES = {"mov": "mp4"}
_FIRST_PACKETS = 500


class AudioInfo(Struct, frozen=True, kw_only=True):
    container: str
    """As FFmpeg names it: `mp3`, `flac`, `wav`, `aiff`, `ogg`, `asf`, `aac`; and `mp4` for M4A."""
    codec: str
    """As FFmpeg names it: `mp3`, `flac`, `aac`, `alac`, `vorbis`, `opus`, `wmav2`, `pcm_s16le`."""
    codec_profile: str | None
    """Such as `LC` or `HE-AAC`."""
    sample_rate: int
    channels: int
    channel_names: tuple[str, ...]
    """Such as `FL`, `FR`, `LFE`."""
    bit_depth: int | None
    """None for a lossy codec."""
    bitrate_kbps: int | None
    duration_seconds: float | None
    """As the file states it. Decoding gives the exact figure."""


def probe(path: AudioPath) -> AudioInfo:
    """Read the header and decode one frame. Raises UndecodableAudio, or OSError if the file cannot be read."""
    with open_file(path) as file:
        return probe_file(file)


def probe_file(file: BinaryIO) -> AudioInfo:
    if kind := signatures.other_kind(file):
        raise UndecodableAudio(f"The file is {kind}, not audio.")
    with open_stream(file) as (container, stream):
        context = stream.codec_context
        _check_limits(context.sample_rate, context.layout.nb_channels)
        frame = _first_frame(container, stream)
        _check_limits(frame.sample_rate, frame.layout.nb_channels)
        name = container.format.name.partition(",")[0]
        seconds, bitrate = _stated_seconds(container, stream), context.bit_rate
        if name == "aac" or (name == "mp3" and _mp3_length_is_a_guess(file)):
            seconds, bitrate = _count_seconds(container, stream) + frame.samples / frame.sample_rate, None
        if seconds and seconds > MAX_SECONDS:
            raise UndecodableAudio(TOO_LONG)
        if seconds and not bitrate:
            bitrate = round(8 * (size_of(file) - audio_offset(file)) / seconds)
        return AudioInfo(
            container=_CONTAINER_NAMES.get(name, name),
            codec=context.codec.canonical_name,
            codec_profile=context.profile,
            sample_rate=frame.sample_rate,
            channels=frame.layout.nb_channels,
            channel_names=_channel_names(frame.layout),
            bit_depth=_bit_depth(stream, frame),
            bitrate_kbps=round(bitrate / 1000) if bitrate else None,
            duration_seconds=seconds,
        )


def _check_limits(sample_rate: int, channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise UndecodableAudio(f"The audio has {channels} channels; the limit is {MAX_CHANNELS}.")
    if sample_rate and not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        limits = f"{MIN_SAMPLE_RATE // 1000} to {MAX_SAMPLE_RATE // 1000} kHz"
        raise UndecodableAudio(f"The audio's sample rate is {sample_rate / 1000:g} kHz; the limits are {limits}.")


def _first_frame(container: InputContainer, stream: AudioStream) -> AudioFrame:
    try:
        for packet in islice(container.demux(stream), _FIRST_PACKETS):
            try:
                for frame in stream.decode(packet):
                    return frame
            except av.FFmpegError:
                continue
    except av.FFmpegError as error:
        raise UndecodableAudio(NO_AUDIO) from error
    raise UndecodableAudio(NO_AUDIO)


def _channel_names(layout: av.AudioLayout) -> tuple[str, ...]:
    """Where the file names none, the usual order for that many channels, as FFmpeg assumes."""
    named = all(channel.name != "NONE" for channel in layout.channels)
    return tuple(channel.name for channel in (layout if named else av.AudioLayout(f"{layout.nb_channels}c")).channels)


def _stated_seconds(container: InputContainer, stream: AudioStream) -> float | None:
    if stream.duration and stream.time_base and stream.duration > 0:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration and container.duration > 0 else None


def _mp3_length_is_a_guess(file: BinaryIO) -> bool:
    """Without a header FFmpeg divides the size by the opening bitrate, which is far out for variable bitrates."""
    offset = audio_offset(file)
    header = mp3.xing_header(file, offset)
    if header and header.frames:
        return False
    bitrates = {frame.kbps for frame in islice(mp3.frame_chain(file, offset), _FIRST_PACKETS)}
    return len(bitrates) != 1 or bitrates.pop() < 96  # variable bitrates sit still at their lowest through silence


def _count_seconds(container: InputContainer, stream: AudioStream) -> float:
    seconds, tick = 0.0, float(stream.time_base or 0)
    try:
        for packet in container.demux(stream):
            seconds += (packet.duration or 0) * tick
            if seconds > MAX_SECONDS:
                break
    except av.FFmpegError:
        pass  # what could be counted is what can be decoded
    return seconds


def _bit_depth(stream: AudioStream, frame: AudioFrame) -> int | None:
    context = stream.codec_context
    codec, header = context.codec.canonical_name, context.extradata or b""
    if codec.startswith("pcm_"):
        return int("".join(filter(str.isdigit, codec)) or 0) or None
    if codec == "flac" and len(header) >= 14:
        return (int.from_bytes(header[12:14]) >> 4 & 31) + 1
    if codec == "alac" and len(header) >= 18:
        return header[17]
    if not context.codec.lossless or frame.format.name.startswith("flt"):
        return None
    return min(frame.format.bits, 24)  # FFmpeg widens 24-bit samples to 32
