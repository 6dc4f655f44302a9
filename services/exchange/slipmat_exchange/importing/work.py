"""Turns what a program says about a matched track into work on Slipmat's timeline."""

import os
import posixpath
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from pathlib import Path

from msgspec.structs import replace

from slipmat_exchange.importing.matching import Match
from slipmat_exchange.importing.own_exports import LENGTH_TOLERANCE_SECONDS
from slipmat_exchange.importing.tags_cache import TagsCache
from slipmat_exchange.transfer import Transfer
from slipmat_formats import anchors, my_tags, timeline
from slipmat_formats.collection import Collection, CollectionTrack
from slipmat_formats.offsets import read_start
from slipmat_formats.program import Program
from slipmat_shared.contracts.imports import ImportedTrack
from slipmat_shared.contracts.tracks import Details, Preparation, SourceWork
from slipmat_shared.errors import Refusal
from slipmat_shared.media.source import open_file
from slipmat_shared.music.audio_start import AudioStart

_CONTAINERS_WITH_OFFSETS = {".mp3": "mp3", ".m4a": "mp4", ".mp4": "mp4"}


def said_on_our_timeline(entry: CollectionTrack, lead_in_seconds: float) -> SourceWork:
    work = timeline.shifted(entry.work, -lead_in_seconds)
    work = replace(work, grid=work.grid and anchors.without_anchors(work.grid))
    return SourceWork(details=my_tags.out_of_comment(entry.details or Details()), work=work)


def with_audio_tags(entry: CollectionTrack, tagged: CollectionTrack | None) -> CollectionTrack:
    """The file's tags are the whole truth about its cues, so having none there means that there are none."""
    if tagged is None:
        return entry
    details = (tagged.details or Details()).over(entry.details or Details())
    return replace(entry, details=details, work=replace(tagged.work.over(entry.work), cues=tagged.work.cues or ()))


def with_our_bars(transfer: Transfer, tracks: list[ImportedTrack]) -> list[ImportedTrack]:
    """For a program that does not say which beat is the first of its bar. Its guess must not hide our analysis."""
    ours = {track.id: track for track in transfer.tracks(t.track_id for t in tracks if t.said.work.grid)}

    def with_bars(imported: ImportedTrack) -> ImportedTrack:
        track, work = ours.get(imported.track_id), imported.said.work
        if not (work.grid and track and track.musical and track.musical.grid):
            return imported
        grid = timeline.with_bars_of(work.grid, track.musical.grid, track.duration_seconds)
        return replace(imported, said=replace(imported.said, work=replace(work, grid=grid)))

    return list(map(with_bars, tracks))


def noon_of(day: date | None) -> float | None:
    """Noon falls on the same day in nearly every time zone."""
    return datetime.combine(day, time(12), UTC).timestamp() if day and day.year >= 1970 else None


class WorkReader:
    def __init__(self, transfer: Transfer, program: Program, collection: Collection, *, in_place: bool) -> None:
        """`in_place` says that the collection lies on this machine, so that its paths may lead to files."""
        self._transfer, self._program, self._collection = transfer, program, collection
        self._in_place = in_place
        self._cache = TagsCache(transfer)

    def read_all(self, batch: Iterable[tuple[CollectionTrack, Match]]) -> list[SourceWork]:
        said = [self._read(entry, match) for entry, match in batch]
        self._cache.save()
        return said

    def _read(self, entry: CollectionTrack, match: Match) -> SourceWork:
        try:
            if read_tags := self._program.read_audio_tags:
                # A copy is always read, since the next export may write over what was done to it.
                file = self._audio(entry, match)
                tagged = self._cache.read(file, read_tags) if match.is_original else read_tags(file)
                entry = with_audio_tags(entry, tagged)
            has_times = entry.work.grid or entry.work.cues
            lead_in = self._lead_in_seconds(entry, match) if has_times else 0
        except (OSError, Refusal):
            reason = "Its grid and cues were left out, since placing them needs its file. Import again once it is back."
            self._collection.note(entry.path, reason)
            return said_on_our_timeline(replace(entry, work=Preparation(key=entry.work.key)), 0)
        seconds = match.track.seconds
        if has_times and entry.seconds and abs(entry.seconds - seconds) > LENGTH_TOLERANCE_SECONDS:
            reason = f"It lasted {entry.seconds:.0f} s there and lasts {seconds:.0f} s here. Check its cues."
            self._collection.note(entry.path, reason)
        return said_on_our_timeline(entry, lead_in)

    def _lead_in_seconds(self, entry: CollectionTrack, match: Match) -> float:
        """Of the file that the program decoded, which for an exported copy may be in another format than ours."""
        if match.copy:
            return timeline.lead_in_seconds(self._program.lead_in(match.copy.start), match.copy.sample_rate)
        start = self._start(entry, match)
        return timeline.lead_in_seconds(self._program.lead_in(start), match.track.traits.sample_rate)

    def _start(self, entry: CollectionTrack, match: Match) -> AudioStart:
        if own := self._programs_own_file(entry, match):
            container = _CONTAINERS_WITH_OFFSETS.get(own.suffix.lower())
            return _start_of(own, container) if container else AudioStart()
        file = match.track.traits
        if file.codec not in ("mp3", "aac"):
            return AudioStart()
        return file.start or _start_of(self._original(match), file.container)

    def _audio(self, entry: CollectionTrack, match: Match) -> Path:
        """The original never stands in for a copy: its tags know nothing of what was done to the copy."""
        path = self._programs_own_file(entry, match)
        if path is None and not match.copy:
            path = self._original(match)
        if path is None or not path.is_file():
            raise FileNotFoundError
        return path

    def _original(self, match: Match) -> Path:
        return self._transfer.locate_in(match.track.traits.library_id, os.fsencode(match.track.path))

    def _programs_own_file(self, entry: CollectionTrack, match: Match) -> Path | None:
        """The file at the entry's path, if that is here and is not the library's."""
        if not self._in_place or match.is_original:
            return None
        path = posixpath.join(self._collection.folder, entry.path)
        return Path(path) if os.path.isabs(path) and os.path.isfile(path) else None


def _start_of(file: Path, container: str) -> AudioStart:
    with open_file(file) as audio:
        return read_start(audio, container)
