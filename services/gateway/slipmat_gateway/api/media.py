"""A track's audio, waveform and report."""

import asyncio
from pathlib import Path
from typing import Literal

from litestar import Response, get
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery
from litestar.response import Stream
from msgspec import Struct

from slipmat_gateway import listening
from slipmat_gateway.projections.libraries import LIBRARIES
from slipmat_gateway.read_models.store import Is
from slipmat_gateway.responses import AnyRequest, attachment, file_response
from slipmat_gateway.workspace import Workspace
from slipmat_shared import paths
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
    try:
        return await asyncio.to_thread(file_response, request, await _locate(workspace, track, owner), media_type)
    except OSError as error:
        raise _file_unavailable() from error


@get("/api/tracks/{id:str}/listen")
async def listen(request: AnyRequest, workspace: NamedDependency[Workspace], id: FromPath[str]) -> Stream:
    """The audio as WAV on the analysis's own timeline, which every browser plays and seeks in exactly."""
    track, owner = await workspace.track(id)
    cache = workspace.settings.workspace_dir(owner) / "cache" / "listening"
    try:
        copy = await listening.wav_copy(await _locate(workspace, track, owner), cache, workspace.backend.decoders)
        return await asyncio.to_thread(file_response, request, copy, "audio/wav")
    except (UndecodableAudio, ProcessLost) as error:
        raise invalid("undecodable", str(error)) from error
    except OSError as error:
        raise _file_unavailable() from error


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


async def _locate(workspace: Workspace, track: Track, owner: str) -> Path:
    library = await workspace.row(LIBRARIES, track.file.library_id, "library", Is("workspace", owner))
    return await asyncio.to_thread(paths.locate, library.root, track.file.path)


def _file_unavailable() -> Refusal:
    return Refusal(404, "file_unavailable", "The track's file cannot be read. Is its disk connected?")


def _no_report(track: Track) -> Refusal:
    if track.native:
        return Refusal(404, "report_damaged", "The track's report is missing or damaged. Analyse the track again.")
    return Refusal(404, "not_analysed", "The track has not been analysed yet.")


ROUTES = (track_audio, listen, track_waveform, track_timeline, track_report)
