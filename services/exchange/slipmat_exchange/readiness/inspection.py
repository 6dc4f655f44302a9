"""Looks at a track's file as it is on disk now."""

import os
from dataclasses import dataclass
from pathlib import Path

from slipmat_exchange.readiness.headers import Header, read_header
from slipmat_exchange.readiness.players import Format
from slipmat_exchange.transfer import Transfer
from slipmat_formats.offsets import read_start
from slipmat_shared.contracts.club import Finding, Verdict
from slipmat_shared.contracts.tracks import AudioFile, Track
from slipmat_shared.errors import Refusal
from slipmat_shared.media import UndecodableAudio
from slipmat_shared.media.probe import AudioInfo, probe
from slipmat_shared.media.source import open_file
from slipmat_shared.music.audio_start import AudioStart

PROBE_LIMIT_SECONDS = 60

_FORMATS = {
    ("mp3", "mp3"): Format.MP3,
    ("mp4", "aac"): Format.AAC,
    ("aac", "aac"): Format.AAC,
    ("mp4", "alac"): Format.ALAC,
    ("flac", "flac"): Format.FLAC,
}
_PCM_FORMATS = {"wav": Format.WAV, "aiff": Format.AIFF}
_SUFFIXES = {"aiff": (".aiff", ".aif"), "mp4": (".m4a", ".mp4")}


@dataclass(frozen=True, slots=True)
class Original:
    path: Path
    size_bytes: int
    stamp: str
    """Changes whenever the file does."""
    audio: AudioFile | AudioInfo
    header: Header
    start: AudioStart
    changed: bool
    """Since the last scan."""
    same_audio: bool
    """False if the change was plainly more than new tags, so that the track's grid and cues are of other audio."""

    @property
    def format(self) -> Format | None:
        """None for one that no player lists."""
        audio = self.audio
        if isinstance(audio, AudioInfo) and audio.codec == "aac" and audio.codec_profile != "LC":
            return None
        if audio.codec.startswith(("pcm_s", "pcm_u", "pcm_f")):
            return _PCM_FORMATS.get(audio.container)
        return _FORMATS.get((audio.container, audio.codec))

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The extensions that suit its content, the usual one first."""
        return _SUFFIXES.get(self.audio.container, (f".{self.audio.container}",))


def inspect(track: Track, transfer: Transfer) -> Original | Finding:
    """The file, or why it cannot be used at all."""
    known = track.file
    try:
        path = transfer.locate(known)
        with open_file(path) as file:
            status = os.fstat(file.fileno())
            changed = (status.st_size, status.st_mtime_ns) != (known.size_bytes, known.modified_ns)
            # Only decoding tells AAC-LC from HE-AAC.
            audio = transfer.decode(PROBE_LIMIT_SECONDS, probe, path) if changed or known.codec == "aac" else known
            header, start = read_header(file, audio.container), read_start(file, audio.container)
    except (OSError, Refusal, UndecodableAudio) as error:
        return unusable(error)
    same_audio = not changed or (
        (audio.codec, audio.sample_rate) == (known.codec, known.sample_rate)
        and abs((audio.duration_seconds or 0) - known.duration_seconds) < 0.1
    )
    return Original(path, status.st_size, stamp_of(status), audio, header, start, changed, same_audio)


def stamp_of(status: os.stat_result) -> str:
    """Taggers can put the modification time back, but not the time of the last change."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def unusable(error: OSError | Refusal | UndecodableAudio) -> Finding:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        fix = "Connect its disk, or put the file back, and scan the library."
        return Finding(Verdict.FAILS, "missing", "The file is missing.", fix)
    if isinstance(error, UndecodableAudio):
        return Finding(Verdict.FAILS, "damaged", str(error), "Replace the file with a sound copy.")
    reason = f"The file cannot be read: {error.strerror}." if isinstance(error, OSError) else error.detail
    return Finding(Verdict.FAILS, "unreadable", reason, "Make the file readable, inside its library's folder.")
