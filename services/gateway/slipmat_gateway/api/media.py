"""A track's audio, waveform and report."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from litestar import Response, get
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery
from litestar.response import Stream
from msgspec import Struct

from slipmat_gateway.playback.mp3_stream import Mp3Layout
from slipmat_gateway.playback.source import Source, find_source
from slipmat_gateway.projections.libraries import LIBRARIES
from slipmat_gateway.read_models.store import Is
from slipmat_gateway.responses import (
    AnyRequest,
    attachment,
    byte_range,
    file_response,
    library_file_response,
    reading_library,
)
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.reports import (
    MusicalReport,
    NativeReport,
    SecondOpinion,
    Section,
    Span,
    SuggestedCue,
    Waveform,
)
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.isolation import ProcessLost
from slipmat_shared.media import UndecodableAudio
from slipmat_shared.report_store import ReportStore
from slipmat_shared.slow_disks import on_disk

MEDIA_TYPES = {
    "mp3": "audio/mpeg",
    "flac": "audio/flac",
    "wav": "audio/wav",
    "aiff": "audio/aiff",
    "mp4": "audio/mp4",
    "aac": "audio/aac",
    "ogg": "audio/ogg",
    "asf": "audio/x-ms-wma",
}


class Report(Struct):
    track_id: str
    revision: int
    native: NativeReport | None
    musical: MusicalReport | None
    second_opinion: SecondOpinion | None


class Timeline(Struct):
    """What is drawn over the waveform. All of it is an estimate."""

    vocals: tuple[Span, ...]
    sections: tuple[Section, ...]
    suggested_cues: tuple[SuggestedCue, ...]


@get("/api/tracks/{id:str}/audio")
async def track_audio(request: AnyRequest, workspace: NamedDependency[Workspace], id: FromPath[str]) -> Stream:
    """The file as it is. Honours `Range`."""
    track, owner = await workspace.track(id)
    media_type = MEDIA_TYPES.get(track.file.container, "application/octet-stream")
    return await library_file_response(request, await _root(workspace, track, owner), track.file.path, media_type)


@get("/api/tracks/{id:str}/listen")
async def listen(request: AnyRequest, workspace: NamedDependency[Workspace], id: FromPath[str]) -> Stream:
    """The audio as WAV on the analysis's own timeline, which every browser plays and seeks in exactly."""
    track, owner = await workspace.track(id)
    cache = workspace.settings.workspace_dir(owner) / "cache" / "listening"
    async with _decoding(request, await _root(workspace, track, owner), track) as source:
        copy = await workspace.backend.wav_copies.copy_of(source, cache)
    return await asyncio.to_thread(file_response, request, copy, "audio/wav")


@get("/api/tracks/{id:str}/stream")
async def stream(request: AnyRequest, workspace: NamedDependency[Workspace], id: FromPath[str]) -> Stream:
    """The audio as a 192 kbps MP3 on the analysis's own timeline. It starts at once, and honours `Range`."""
    track, owner = await workspace.track(id)
    layout = Mp3Layout(_stream_seconds(track))
    async with _decoding(request, await _root(workspace, track, owner), track) as source:
        start, end, status, headers = byte_range(request, layout.size, f"{source.version[:32]}-{layout.size:x}")
        chunks = workspace.backend.mp3_streams.read(source, layout, start, end)
        first = await anext(chunks, b"")  # while a failure can still be answered

    async def body() -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk

    return Stream(body(), status_code=status, media_type="audio/mpeg", headers=headers)


@get("/api/tracks/{id:str}/waveform")
async def track_waveform(
    workspace: NamedDependency[Workspace],
    id: FromPath[str],
    zoom: FromQuery[Literal["overview", "detail"]] = "overview",
) -> Waveform:
    """Each band is base64, one byte a point."""
    track, reports = await _open_reports(workspace, id)
    native = await asyncio.to_thread(reports.read, NativeReport, track.pcm_id, track.native_pipeline)
    if native is None:
        raise _no_report(track)
    return native.detail if zoom == "detail" else native.overview


@get("/api/tracks/{id:str}/timeline")
async def track_timeline(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Timeline:
    track, reports = await _open_reports(workspace, id)
    musical = await asyncio.to_thread(reports.read, MusicalReport, track.pcm_id, track.musical_pipeline)
    return Timeline(musical.vocals, musical.sections, musical.suggested_cues) if musical else Timeline((), (), ())


@get("/api/tracks/{id:str}/report")
async def track_report(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Response[Report]:
    """Everything that analysis found, with the versions that found it."""
    track, reports = await _open_reports(workspace, id)
    native = await asyncio.to_thread(reports.read, NativeReport, track.pcm_id, track.native_pipeline)
    musical = await asyncio.to_thread(reports.read, MusicalReport, track.pcm_id, track.musical_pipeline)
    if native is None or (track.musical and musical is None):
        raise _no_report(track)
    report = Report(track.id, track.revision, native, musical, track.second_opinion)
    return Response(report, headers=attachment(f"{track.details.title or track.id}.json"))


async def _open_reports(workspace: Workspace, id: str) -> tuple[Track, ReportStore]:
    track, owner = await workspace.track(id)
    return track, ReportStore(workspace.settings.workspace_dir(owner))


async def _root(workspace: Workspace, track: Track, owner: str) -> bytes:
    return (await workspace.row(LIBRARIES, track.file.library_id, "library", Is("workspace", owner))).root


@asynccontextmanager
async def _decoding(request: AnyRequest, root: bytes, track: Track) -> AsyncIterator[Source]:
    try:
        async with reading_library(request):
            yield await on_disk(root, find_source, root, track.file.path)
    except (UndecodableAudio, ProcessLost) as error:
        raise invalid("undecodable", str(error)) from error


def _stream_seconds(track: Track) -> float:
    """As the file states, unless analysis found that to be wrong. So it seldom changes while the track is playing."""
    stated = track.file.duration_seconds
    measured = track.native.duration_seconds if track.native else stated
    return stated if -0.01 < stated - measured < 0.25 else measured


def _no_report(track: Track) -> Refusal:
    if track.native:
        return Refusal(404, "report_damaged", "The track's report is missing or damaged. Analyse the track again.")
    return Refusal(404, "not_analysed", "The track has not been analysed yet.")


ROUTES = (track_audio, listen, stream, track_waveform, track_timeline, track_report)
