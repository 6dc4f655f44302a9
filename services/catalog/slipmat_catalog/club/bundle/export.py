"""Writes a bundle in three passes: plan each track, place its audio, then describe what was placed."""

import errno
import hashlib
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any, Generic, NamedTuple, TextIO, TypeVar

import msgspec
from msgspec.structs import replace

from slipmat_catalog.club import playability, players
from slipmat_catalog.club.bundle import aiff, documents
from slipmat_catalog.club.bundle.archive import Archive
from slipmat_catalog.club.bundle.destination import XML_NAME, Destination, disk_full
from slipmat_catalog.club.bundle.documents import Exported
from slipmat_catalog.club.bundle.folder import AUDIO_FOLDER, PLAYLIST_FOLDER, Folder
from slipmat_catalog.club.inspection import Original, inspect, stamp_of, unusable
from slipmat_catalog.club.readiness import ReadinessCheck, name_of
from slipmat_catalog.club.rekordbox import base_path_of
from slipmat_catalog.club.report import readiness_lines
from slipmat_catalog.club.transfer import Transfer
from slipmat_formats import m3u, names, rekordbox, timeline
from slipmat_formats.collection import Collection, CollectionTrack, PlaylistNode
from slipmat_formats.rekordbox.vocabulary import MAX_PATH
from slipmat_shared import paths
from slipmat_shared.contracts.club import ExportBundle, ExportReport, ExportSummary, Finding, Playlist, Readiness
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.tracks import Preparation, Track
from slipmat_shared.errors import Refusal, conflict, invalid
from slipmat_shared.media import UndecodableAudio

S = TypeVar("S")

COPIERS = 4

_PATH_OVERHEAD = len(f"/{AUDIO_FOLDER}// (100000).aiff") + 4
_TAG_NAMES = {
    "album_artist": "albumartist",
    "record_label": "label",
    "comment": "comments",
    "track_number": "track",
    "disc_number": "disc",
} | {name: name for name in ("title", "artist", "album", "genre", "composer", "grouping", "year")}


class _Plan(NamedTuple):
    original: Original
    name: str
    target: aiff.Target | None
    recipe: str
    """Everything that the exported file's bytes depend on."""
    size_bytes: int


class _Placed(NamedTuple):
    size_bytes: int
    unchanged: bool


def export(transfer: Transfer, command: ExportBundle) -> ExportReport:
    scratch = transfer.scratch
    try:
        scratch.mkdir()
        destination: Destination
        if command.folder:
            destination = Folder(_outside_libraries(command.folder, transfer.roots.values()), transfer.check)
        else:
            destination = Archive(transfer.files.archive(transfer.id), scratch, transfer.check)
        with closing(destination):
            report = _Export(transfer, command, destination).run()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full("The disk filled up before the bundle was complete.") from error
        where = f" ({paths.display(os.fsencode(error.filename))})" if error.filename and command.folder else ""
        raise Refusal(500, "export_failed", f"The bundle is not complete: {error.strerror or error}{where}.") from error
    if isinstance(destination, Folder):
        report.summary.removed, report.summary.set_aside = destination.removed, destination.set_aside
    return report


class _Export:
    def __init__(self, transfer: Transfer, command: ExportBundle, destination: Destination) -> None:
        self._transfer, self._command = transfer, command
        self._destination = destination
        self._players = players.named(command.players)
        self._base_path = base_path_of(command)
        self._scratch = transfer.scratch
        self._summary = ExportSummary(folder=command.folder)
        self._check = ReadinessCheck(self._players, transfer.pipelines)
        self._paths: dict[str, str] = {}
        self._left_out: set[str] = set()

    def run(self) -> ExportReport:
        setlist = self._transfer.setlist()
        self._transfer.total = len(setlist.track_ids)
        # Tracks wait on disk between the passes: grids can be large, and an edit meanwhile must not tear the bundle.
        tracks, exported = _Spool(self._scratch / "tracks", Track), _Spool(self._scratch / "exported", Exported)
        plans: deque[_Plan | Finding] = deque()
        tracks.write(self._plan_each(self._transfer.tracks(setlist.track_ids), plans))
        if not any(isinstance(plan, _Plan) for plan in plans):
            raise _nothing_to_export(plans[0] if plans else None)
        self._destination.begin(sum(map(self._bytes_to_write, tracks, plans)))
        exported.write(self._place_each(tracks, plans))
        readiness = self._check.finish()
        left_out = [track for track in readiness.tracks if track.track_id in self._left_out]
        if not self._paths:
            raise _nothing_to_export(left_out[0].findings[0])
        self._describe(exported, setlist.playlists, readiness)
        self._summary.tracks, self._summary.left_out = len(self._paths), len(left_out)
        return ExportReport(summary=self._summary, left_out=left_out, readiness=readiness)

    def _plan_each(self, tracks: Iterable[Track], plans: deque[_Plan | Finding]) -> Generator[Track]:
        for track in tracks:
            original = inspect(track, self._transfer)
            plans.append(original if isinstance(original, Finding) else self._plan(track, original))
            yield track

    def _plan(self, track: Track, original: Original) -> _Plan:
        audio, own_suffix = original.audio, original.path.suffix.lower()
        suffix = own_suffix if own_suffix in original.suffixes else original.suffixes[0]
        target, size_bytes, ingredients = None, original.size_bytes, original.stamp.encode()
        wanted_as_aiff = self._command.all_aiff and original.format is not players.Format.AIFF
        if wanted_as_aiff or playability.needs_conversion(original, self._players):
            seconds = _seconds(track, original)
            target = aiff.target_for(audio.sample_rate, audio.bit_depth, seconds, self._players)
            suffix, size_bytes = ".aiff", target.size_bytes(seconds)
            ingredients += msgspec.json.encode((target, _tags(track)))
        recipe = hashlib.blake2b(ingredients, digest_size=12).hexdigest()
        return _Plan(original, self._name(track, suffix), target, recipe, size_bytes)

    def _name(self, track: Track, suffix: str) -> str:
        """A track keeps its name from one export to the next, since rekordbox knows it by its location."""
        room = MAX_PATH - names.units(self._base_path)
        name, _ = self._destination.earlier(track.id) or ("", "")
        if name.endswith(suffix) and names.units(name) < room:
            return name
        room -= _PATH_OVERHEAD
        artist = names.safe(track.details.artist or "Unknown artist", min(names.MAX_FOLDER, room // 3))
        stem = PurePosixPath(paths.display(track.file.path)).stem
        limit = min(names.MAX_STEM, room - names.units(artist))
        return self._destination.names.claim([AUDIO_FOLDER, artist], stem, suffix, limit)

    def _bytes_to_write(self, track: Track, plan: _Plan | Finding) -> int:
        """A file that takes the place of its earlier copy needs next to no room."""
        name, _ = self._destination.earlier(track.id) or ("", "")
        return 0 if isinstance(plan, Finding) or name == plan.name else plan.size_bytes

    def _place_each(self, tracks: Iterable[Track], plans: Iterable[_Plan | Finding]) -> Generator[Exported]:
        """In order, with a few tracks under way at once, so that reading, writing and decoding overlap."""
        under_way: deque[tuple[Track, _Plan | Finding, Future[_Placed | Finding]]] = deque()
        copiers = ThreadPoolExecutor(COPIERS)
        try:
            for track, plan in zip(tracks, plans, strict=True):
                under_way.append((track, plan, copiers.submit(self._place, track, plan)))
                if len(under_way) > 4 * COPIERS:
                    yield from self._note(*under_way.popleft())
            while under_way:
                yield from self._note(*under_way.popleft())
        finally:
            copiers.shutdown(cancel_futures=True)

    def _place(self, track: Track, plan: _Plan | Finding) -> _Placed | Finding:
        if isinstance(plan, Finding):
            return plan
        if (size_bytes := self._destination.reuse(plan.name, plan.recipe)) is not None:
            return _Placed(size_bytes, unchanged=True)
        source, converted = plan.original.path, self._scratch / f"{new_id()}.aiff"
        try:
            if plan.target:
                limit_seconds = 120 + _seconds(track, plan.original) / 2
                self._transfer.decode(limit_seconds, aiff.convert, source, converted, plan.target, _tags(track))
                source = converted
            self._destination.put(plan.name, source, track.id, plan.recipe)
            if stamp_of(plan.original.path.stat()) != plan.original.stamp:
                raise conflict("file_changed", f"{name_of(track)} changed while it was being copied. Export again.")
            return _Placed(source.stat().st_size, unchanged=False)
        except UndecodableAudio as error:
            return unusable(error)
        finally:
            converted.unlink(missing_ok=True)

    def _note(self, track: Track, plan: _Plan | Finding, future: Future[_Placed | Finding]) -> Iterator[Exported]:
        placed = future.result()
        self._transfer.advance()
        if isinstance(placed, Finding):
            self._left_out.add(track.id)
            self._check.add(track, replace(placed, reason=f"It is not in the bundle. {placed.reason}"))
            return
        assert isinstance(plan, _Plan)
        original, target, summary = plan.original, plan.target, self._summary
        self._check.add(track, original, () if target else playability.firmware_findings(original, self._players))
        self._paths[track.id] = plan.name
        summary.size_bytes += placed.size_bytes
        summary.unchanged += placed.unchanged
        summary.converted += bool(target and not placed.unchanged)
        summary.copied += not (target or placed.unchanged)
        # An AIFF holds exactly the samples that Slipmat's times are counted in.
        lead_in = (
            0 if target else timeline.lead_in_seconds(rekordbox.XML.lead_in(original.start), original.audio.sample_rate)
        )
        listed = CollectionTrack(
            path=plan.name,
            name=name_of(track),
            details=track.details,
            work=timeline.shifted(track.shown, lead_in) if original.same_audio else Preparation(),
            added_on=datetime.fromtimestamp(track.added_at, UTC).date(),
            seconds=_seconds(track, original),
            size_bytes=placed.size_bytes,
            sample_rate=(target or original.audio).sample_rate,
            bitrate_kbps=target.size_bytes(1) // 125 if target else original.audio.bitrate_kbps,
        )
        yield Exported(track.id, listed, bool(target))

    def _describe(self, exported: Iterable[Exported], playlists: tuple[Playlist, ...], readiness: Readiness) -> None:
        tracks = {track.path: track for _, track, _ in exported}
        collection = Collection(folder=self._base_path, tracks=tracks, playlists=list(map(self._node, playlists)))
        for title, playlist in _flattened(collection.playlists):
            with self._document([PLAYLIST_FOLDER], title, ".m3u8") as out:
                out.writelines(m3u.lines(collection, playlist, ".."))
        with self._document([], "tracks", ".csv") as out:
            documents.write_csv(out, exported, {track.track_id: track for track in readiness.tracks})
        with self._document([], "readiness", ".txt") as out:
            out.writelines(f"{line}\n" for line in readiness_lines(readiness))
        xml = self._scratch / XML_NAME
        rekordbox.xml_writer.write(collection, self._scratch)
        # The earlier copy of a track that is out of reach today may be the only one left.
        self._destination.finish(xml, lambda id, name: id in self._left_out or self._paths.get(id) == name)

    def _node(self, playlist: Playlist) -> PlaylistNode:
        paths = [self._paths[id] for id in playlist.track_ids if id in self._paths]
        children = list(map(self._node, playlist.children))
        return PlaylistNode(playlist.name, playlist.kind is CrateKind.FOLDER, paths=paths, children=children)

    @contextmanager
    def _document(self, folders: list[str], stem: str, suffix: str) -> Iterator[TextIO]:
        draft = self._scratch / "document"
        with draft.open("w", encoding="utf-8", newline="") as out:
            yield out
        self._destination.put(self._destination.names.claim(folders, stem, suffix), draft)


class _Spool(Generic[S]):
    """A list that is kept in a file."""

    def __init__(self, path: Path, kind: type[S]) -> None:
        self._path, self._decoder = path, msgspec.json.Decoder(kind)

    def write(self, items: Generator[S]) -> None:
        with closing(items), self._path.open("wb") as file:
            file.writelines(msgspec.json.encode(item) + b"\n" for item in items)

    def __iter__(self) -> Iterator[S]:
        with self._path.open("rb") as file:
            yield from map(self._decoder.decode, file)


def _outside_libraries(folder: str, roots: Iterable[bytes]) -> Path:
    """Inside a library, the next scan would take the copies for originals, which a later export might remove."""
    path = Path(folder).resolve()
    for root in (Path(os.fsdecode(root)).resolve() for root in roots):
        if path.is_relative_to(root) or root.is_relative_to(path / AUDIO_FOLDER):
            raise invalid(
                "inside_library", f"A bundle cannot share a folder with a library. Choose one outside {root}."
            )
    return path


def _nothing_to_export(first_cause: _Plan | Finding | None) -> Refusal:
    cause = f" The first: {first_cause.reason} {first_cause.fix}" if isinstance(first_cause, Finding) else ""
    return invalid("nothing_to_export", f"None of the tracks can be exported.{cause}")


def _seconds(track: Track, original: Original) -> float:
    return track.duration_seconds if original.same_audio else original.audio.duration_seconds or 0


def _tags(track: Track) -> dict[str, Any]:
    """What Slipmat shows that the file itself does not say, under mediafile's names."""
    details, own, shown = track.details, track.tags.details, track.shown
    tags = {
        name: value or None
        for field, name in _TAG_NAMES.items()
        if (value := getattr(details, field)) != getattr(own, field) or (value and field in ("title", "artist"))
    }
    musical = {"bpm": shown.bpm and round(shown.bpm), "initial_key": shown.key and shown.key.short_name}
    return tags | {name: value for name, value in musical.items() if value}


def _flattened(playlists: Iterable[PlaylistNode], prefix: str = "") -> Iterator[tuple[str, PlaylistNode]]:
    for playlist in playlists:
        if playlist.is_folder:
            yield from _flattened(playlist.children, f"{prefix}{playlist.name} - "[-names.MAX_FOLDER :])
        else:
            yield prefix + playlist.name, playlist
