"""Probes one movie or video."""

from typing import BinaryIO

import av
from av.stream import Disposition

from slipmat_library.reading import names, text
from slipmat_library.reading.fingerprint import sample
from slipmat_library.reading.tasks import Read, ReadFile, Rejected
from slipmat_shared.contracts.files import VideoReading
from slipmat_shared.contracts.videos import VideoFile
from slipmat_shared.media.source import open_container, size_of

# No playlist formats, with which a file could make FFmpeg open others.
_OPTIONS = {"protocol_whitelist": "none", "format_whitelist": "asf,avi,flv,matroska,mov,mpeg,mpegts,mxf,ogg"}


def read_video(file: BinaryIO, task: ReadFile) -> Read | Rejected:
    try:
        container = open_container(file, _OPTIONS)
    except av.FFmpegError:
        return Rejected("The file is not in a known video format, or its header is damaged.")
    with container:
        pictures = [
            s for s in container.streams.video if s.codec_context and Disposition.attached_pic not in s.disposition
        ]
        if not pictures or not pictures[0].codec_context.width:
            return Rejected("The file holds no video that can be decoded.")
        picture = pictures[0].codec_context
        sound = next((stream.codec_context for stream in container.streams.audio if stream.codec_context), None)
        metadata = {name: text.clean(value) for name, value in text.from_ffmpeg(container.metadata).items()}
        title, year = names.of_video(task.path)
        tagged_year = metadata.get("date", "")[:4]
        name = container.format.name.partition(",")[0]
        video = VideoFile(
            library_id=task.library_id,
            path=task.path,
            size_bytes=task.stamp[0],
            title=metadata.get("title") or title,
            year=int(tagged_year) if tagged_year.isdecimal() else year,
            duration_seconds=max(container.duration or 0, 0) / av.time_base,
            container="mp4" if name == "mov" else name,
            video_codec=picture.codec.canonical_name,
            audio_codec=sound.codec.canonical_name if sound else None,
            width=picture.width,
            height=picture.height,
        )
    return Read(VideoReading(video), sample(file, (0, size_of(file)), "video"))
