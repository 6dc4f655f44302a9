"""Changes a file's tags and nothing else.

mutagen saves a tag by encoding all of it again, which rewrites, merges or drops other programs' items. So it only edits
the tag in memory here. Each format then takes the items that changed from mutagen, and all others from the old bytes.
"""

from collections.abc import Callable
from typing import BinaryIO

from slipmat_library.writing.formats.ape import ApeEditor
from slipmat_library.writing.formats.chunks import ChunksEditor
from slipmat_library.writing.formats.editor import Editor, Unwritable
from slipmat_library.writing.formats.mp3 import Mp3Editor
from slipmat_library.writing.formats.mp4 import Mp4Editor
from slipmat_library.writing.formats.vorbis import FlacEditor, OpusEditor, VorbisEditor
from slipmat_shared.media.probe import AudioInfo

_EDITORS: dict[str | tuple[str, str], Callable[[BinaryIO], Editor]] = {
    "mp3": Mp3Editor,
    "aac": Mp3Editor,
    "wav": ChunksEditor,
    "aiff": ChunksEditor,
    "flac": FlacEditor,
    "mp4": Mp4Editor,
    "wv": ApeEditor,
    ("ogg", "vorbis"): VorbisEditor,
    ("ogg", "opus"): OpusEditor,
}


def editor_for(file: BinaryIO, info: AudioInfo) -> Editor:
    if not (kind := _EDITORS.get((info.container, info.codec)) or _EDITORS.get(info.container)):
        formats = "MP3, AAC, M4A, WAV, AIFF, FLAC, Ogg Vorbis, Opus and WavPack"
        raise Unwritable("unsupported_format", f"Tags can be written only into {formats} files.")
    file.seek(0)
    return kind(file)
