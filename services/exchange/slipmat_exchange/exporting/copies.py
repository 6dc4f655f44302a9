"""Copies a set's audio to a destination, converting what the players cannot take.

It works in two passes: plan each track, and so learn how much room is needed; then place each.
"""

import os
import shutil
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from slipmat_exchange.destinations.destination import CopyTarget, Destination
from slipmat_exchange.exporting import aiff, listing, tags
from slipmat_exchange.exporting.places import AUDIO_FOLDER
from slipmat_exchange.exporting.remembering import Written
from slipmat_exchange.exporting.spool import Spool
from slipmat_exchange.readiness import playability
from slipmat_exchange.readiness.check import ReadinessCheck, name_of
from slipmat_exchange.readiness.inspection import Original, inspect, stamp_of, unusable
from slipmat_exchange.readiness.players import Format, Player
from slipmat_exchange.transfer import Transfer
from slipmat_formats import names, timeline
from slipmat_formats.collection import Collection, CollectionTrack
from slipmat_formats.program import Program
from slipmat_shared import paths
from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.club import (
    ExportReport,
    ExportSummary,
    ExportTracks,
    Finding,
    Playlist,
    Readiness,
    Remark,
)
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.tracks import Preparation, Track
from slipmat_shared.digests import digest_of
from slipmat_shared.errors import Refusal, conflict, invalid
from slipmat_shared.media import UndecodableAudio
from slipmat_shared.media.tag_damage import DamagedTags, noticing_damaged_tags
from slipmat_shared.music.audio_start import AudioStart

COPIERS = 4

_PATH_OVERHEAD = len(f"/{AUDIO_FOLDER}// (100000).aiff") + 4


@dataclass(frozen=True, kw_only=True)
class CopyRules:
    """What one kind of export decides about its copies."""

    name: Callable[[Track, str, str], str]
    """A copy's path within the export, from its track, its extension and its recipe."""
    lead_in: Callable[[AudioStart], int]
    """The decoder offset of whatever will play the copies."""
    players: Sequence[Player]
    """What one of these cannot take is converted."""
    all_aiff: bool = False
    program: Program | None = None
    """One that keeps its cues and grids inside the audio files."""
    correct_tags: bool = True
    """False where the tags are not what is shown, so that an edit need not copy the track again."""
    beside: Callable[["Copy", Original], None] = lambda copy, original: None
    """Writes what belongs beside a copy, in the thread that placed it. UndecodableAudio leaves the track out."""


class Copy(Struct, frozen=True, kw_only=True):
    """One track as it stands in the export."""

    track: Track
    listed: CollectionTrack
    """Its path within the export, the copy's own size and format, and its times on the other program's timeline."""
    start: AudioStart
    """How the copy's audio starts."""
    converted: bool
    unchanged: bool
    """An earlier export had put it there already."""
    in_tags: CollectionTrack | None = None
    """What the rules' program reads in the tags of a copy that has just been written."""

    def written_as(self, entry: CollectionTrack) -> Written:
        """For `remember_export`. `entry` is how the export's own files read back."""
        return Written(self.track, replace(entry, path=self.listed.path), self.start, self.listed.sample_rate or 0)


@dataclass(frozen=True, kw_only=True)
class Copies:
    placed: Iterable[Copy]
    """In the set's order. It can be read more than once."""
    paths: dict[str, str]
    """By track id."""
    left_out: set[str]
    playlists: tuple[Playlist, ...]
    readiness: Readiness
    summary: ExportSummary
    notes: list[Remark]

    def collection(self, folder: str = "") -> Collection:
        tracks = {copy.listed.path: copy.listed for copy in self.placed}
        return Collection(folder=folder, tracks=tracks, playlists=listing.playlist_nodes(self.playlists, self.paths))

    def is_wanted(self, track_id: str, name: str) -> bool:
        """The earlier copy of a track that is out of reach today may be the only one left."""
        return track_id in self.left_out or self.paths.get(track_id) == name

    def report(self, command: ExportTracks, destination: CopyTarget, notes: Iterable[Remark] = ()) -> ExportReport:
        summary = replace(
            self.summary, folder=command.folder, removed=destination.removed, set_aside=destination.set_aside
        )
        left_out = [track for track in self.readiness.tracks if track.track_id in self.left_out]
        return ExportReport(summary=summary, left_out=left_out, readiness=self.readiness, notes=[*self.notes, *notes])


def copy_tracks(transfer: Transfer, destination: CopyTarget, rules: CopyRules) -> Copies:
    """Begins the destination, and leaves it to the caller to add its documents and finish it."""
    return _Copier(transfer, destination, rules).run()


def name_by_artist(destination: Destination, room: int, track: Track, suffix: str, recipe: str) -> str:
    """`Contents/Artist/file`, shorter than `room`. A track keeps its name, since programs know it by its location."""
    name, _ = destination.earlier(track.id) or ("", "")
    if name.endswith(suffix) and names.units(name) < room:
        return name
    room -= _PATH_OVERHEAD
    artist = names.safe(track.details.artist or "Unknown artist", min(names.MAX_FOLDER, room // 3))
    stem = PurePosixPath(paths.display(track.file.path)).stem
    limit = min(names.MAX_STEM, room - names.units(artist))
    return destination.names.claim([AUDIO_FOLDER, artist], stem, suffix, limit)


class _Plan(NamedTuple):
    original: Original
    name: str
    target: aiff.Target | None
    """None unless it is converted."""
    recipe: str
    """Everything that the exported file's bytes depend on."""
    size_bytes: int


class _Copier:
    def __init__(self, transfer: Transfer, destination: CopyTarget, rules: CopyRules) -> None:
        self._transfer, self._destination, self._rules = transfer, destination, rules
        self._summary = ExportSummary(folder=None)
        self._check = ReadinessCheck(rules.players, transfer)
        self._notes: list[Remark] = []
        self._paths: dict[str, str] = {}
        self._left_out: dict[str, Finding] = {}

    def run(self) -> Copies:
        transfer, setlist = self._transfer, self._transfer.setlist
        transfer.task.total = len(setlist.track_ids)
        plans: list[_Plan | Finding] = []
        # Tracks are read once, so that an edit between the passes cannot tear the export.
        tracks = Spool(transfer.scratch / "tracks", Track, self._plan_each(transfer.tracks(setlist.track_ids), plans))
        if not any(isinstance(plan, _Plan) for plan in plans):
            raise nothing_to_export(plan for plan in plans if isinstance(plan, Finding))
        self._destination.begin(sum(map(self._bytes_to_write, tracks, plans)))
        placed = Spool(transfer.scratch / "copies", Copy, self._place_each(tracks, plans))
        if not self._paths:
            raise nothing_to_export(self._left_out.values())
        self._summary.tracks, self._summary.left_out = len(self._paths), len(self._left_out)
        return Copies(
            placed=placed,
            paths=self._paths,
            left_out=set(self._left_out),
            playlists=setlist.playlists,
            readiness=self._check.finish(),
            summary=self._summary,
            notes=self._notes,
        )

    def _plan_each(self, tracks: Iterable[Track], plans: list[_Plan | Finding]) -> Generator[Track]:
        for track in tracks:
            original = inspect(track, self._transfer)
            plans.append(original if isinstance(original, Finding) else self._plan(track, original))
            yield track

    def _plan(self, track: Track, original: Original) -> _Plan:
        audio, own_suffix, players = original.audio, original.path.suffix.lower(), self._rules.players
        suffix = own_suffix if own_suffix in original.suffixes else original.suffixes[0]
        target, size_bytes = None, original.size_bytes
        wanted_as_aiff = self._rules.all_aiff and original.format is not Format.AIFF
        # A raw AAC stream has no place for the tags that would hold its cues.
        cannot_hold_cues = self._rules.program and audio.container == "aac"
        if wanted_as_aiff or cannot_hold_cues or playability.needs_conversion(original, players):
            seconds = _seconds(track, original)
            target = aiff.target_for(audio.sample_rate, audio.bit_depth, seconds, players)
            suffix, size_bytes = ".aiff", target.size_bytes(seconds)
        in_tags = (track.shown, track.details.colour) if self._rules.program else None
        shown_tags = tags.shown_tags(track) if self._rules.correct_tags else None
        recipe = digest_of((original.stamp, target, shown_tags, in_tags, track.chosen_art_id))
        return _Plan(original, self._rules.name(track, suffix, recipe), target, recipe, size_bytes)

    def _bytes_to_write(self, track: Track, plan: _Plan | Finding) -> int:
        """A file that takes the place of its earlier copy needs next to no room."""
        name, _ = self._destination.earlier(track.id) or ("", "")
        return 0 if isinstance(plan, Finding) or name == plan.name else plan.size_bytes

    def _place_each(self, tracks: Iterable[Track], plans: Iterable[_Plan | Finding]) -> Generator[Copy]:
        """In order, with a few tracks under way at once, so that reading, writing and decoding overlap."""
        under_way: deque[tuple[Track, _Plan | Finding, Future[Copy | Finding]]] = deque()
        copiers = ThreadPoolExecutor(COPIERS)
        try:
            for track, plan in zip(tracks, plans, strict=True):
                under_way.append((track, plan, copiers.submit(self._place, track, plan)))
                if len(under_way) > 4 * COPIERS:
                    yield from self._count(*under_way.popleft())
            while under_way:
                yield from self._count(*under_way.popleft())
        finally:
            copiers.shutdown(cancel_futures=True)

    def _place(self, track: Track, plan: _Plan | Finding) -> Copy | Finding:
        if isinstance(plan, Finding):
            return plan
        copy = self._describe(track, plan)
        try:
            if (size_bytes := self._destination.reuse(plan.name, plan.recipe)) is None:
                copy = self._write(copy, plan)
            else:
                copy = replace(copy, listed=replace(copy.listed, size_bytes=size_bytes), unchanged=True)
            self._rules.beside(copy, plan.original)
            return copy
        except UndecodableAudio as error:
            return unusable(error)
        except OSError as error:
            if os.access(plan.original.path, os.R_OK):
                raise  # the fault is the destination's
            return unusable(error)

    def _describe(self, track: Track, plan: _Plan) -> Copy:
        original, target = plan.original, plan.target
        # An AIFF holds exactly the samples that Slipmat's times are counted in.
        start = AudioStart() if target else original.start
        lead_in = timeline.lead_in_seconds(self._rules.lead_in(start), original.audio.sample_rate)
        work = timeline.shifted(track.shown, lead_in) if original.same_audio else Preparation()
        listed = replace(
            listing.listed(track, plan.name, work),
            seconds=_seconds(track, original),
            sample_rate=(target or original.audio).sample_rate,
            bitrate_kbps=target.size_bytes(1) // 125 if target else original.audio.bitrate_kbps,
        )
        return Copy(track=track, listed=listed, start=start, converted=bool(target), unchanged=False)

    def _write(self, copy: Copy, plan: _Plan) -> Copy:
        track, program = copy.track, self._rules.program
        draft = self._transfer.scratch / f"{new_id()}{PurePosixPath(plan.name).suffix}"
        try:
            file = self._prepare(copy, plan, draft)
            in_tags = program.read_audio_tags(file) if program and program.read_audio_tags else None
            listed = replace(copy.listed, size_bytes=file.stat().st_size)
            self._destination.put(plan.name, file, track.id, plan.recipe)
        finally:
            draft.unlink(missing_ok=True)
        if _has_changed(plan.original):
            raise conflict("file_changed", f"{name_of(track)} changed while it was being copied. Export again.")
        return replace(copy, listed=listed, in_tags=in_tags)

    def _prepare(self, copy: Copy, plan: _Plan, draft: Path) -> Path:
        """The file to place: the draft or, where nothing about it has to change, the original."""
        track, original, program = copy.track, plan.original, self._rules.program
        cover = self._chosen_cover(track)
        if plan.target:
            limit_seconds = 120 + _seconds(track, original) / 2
            self._transfer.decode(
                limit_seconds, aiff.convert, original.path, draft, plan.target, tags.shown_tags(track, cover)
            )
        elif not self._rules.correct_tags:
            return original.path
        try:
            corrections = {} if plan.target else tags.corrections(original.path, track, cover)
            if not plan.target:
                if not (corrections or program):
                    return original.path
                shutil.copyfile(original.path, draft)
            if corrections:
                tags.write_tags(draft, corrections)
            if program and program.write_audio_tags:
                with noticing_damaged_tags():
                    program.write_audio_tags(draft, copy.listed)
        except DamagedTags as error:
            self._notes.append(Remark(plan.name, f"Its tags could not be written, and stay as they were: {error}"))
            return draft if plan.target else original.path
        return draft

    def _chosen_cover(self, track: Track) -> bytes | None:
        folder = self._transfer.exchange.settings.workspace_dir(self._transfer.workspace)
        return art_path(folder, track.chosen_art_id).read_bytes() if track.chosen_art_id else None

    def _count(self, track: Track, plan: _Plan | Finding, future: Future[Copy | Finding]) -> Iterator[Copy]:
        copy = future.result()
        self._transfer.advance()
        if isinstance(copy, Finding):
            self._left_out[track.id] = copy
            self._check.add(track, replace(copy, reason=f"It is not in the export. {copy.reason}"))
            return
        assert isinstance(plan, _Plan)
        firmware = () if copy.converted else playability.firmware_findings(plan.original, self._rules.players)
        self._check.add(track, plan.original, firmware)
        self._paths[track.id] = plan.name
        self._summary.size_bytes += copy.listed.size_bytes or 0
        if copy.unchanged:
            self._summary.unchanged += 1
        elif copy.converted:
            self._summary.converted += 1
        else:
            self._summary.copied += 1
        yield copy


def nothing_to_export(causes: Iterable[Finding]) -> Refusal:
    first = next(iter(causes), None)
    cause = f" The first: {first.reason} {first.fix}" if first else ""
    return invalid("nothing_to_export", f"None of the tracks can be exported.{cause}")


def _has_changed(original: Original) -> bool:
    try:
        return stamp_of(original.path.stat()) != original.stamp
    except OSError:
        return False  # it was read to its end before it went


def _seconds(track: Track, original: Original) -> float:
    return track.duration_seconds if original.same_audio else original.audio.duration_seconds or 0
