"""An import: read and match everything, then hand it to the catalog in batches, which together are one action.

Running it again finishes it, and changes no more.
"""

import os
import posixpath
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from slipmat_exchange.importing import gigs, playlists
from slipmat_exchange.importing.matching import Candidate, Match, Matches, Traits, match_tracks
from slipmat_exchange.importing.own_exports import OwnExports
from slipmat_exchange.importing.sources import open_source
from slipmat_exchange.importing.work import WorkReader, noon_of, with_our_bars
from slipmat_exchange.in_step import conflicts, exported_tracks, links
from slipmat_exchange.in_step import playlists as known_playlists
from slipmat_exchange.in_step.exported_tracks import ExportedFile, digest
from slipmat_exchange.readiness.check import name_of
from slipmat_exchange.transfer import TRACKS_PER_MESSAGE, Transfer
from slipmat_formats import programs
from slipmat_formats.collection import CollectionTrack, walk
from slipmat_formats.locations import plain_path
from slipmat_formats.program import Source
from slipmat_shared import paths
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts import activity
from slipmat_shared.contracts.club import ImportChange, ImportCollection, ImportReport, ImportSummary, Remark
from slipmat_shared.contracts.exported import ExportedWork
from slipmat_shared.contracts.gigs import ImportGigs
from slipmat_shared.contracts.imports import CopyKind, ImportedTrack, ImportPlaylists, ImportWork
from slipmat_shared.contracts.links import Conflict
from slipmat_shared.errors import invalid

TRACKS_PER_COMMIT = 200
PLAYLISTS_PER_MESSAGE = 50
ENTRIES_PER_MESSAGE = 20_000
GIGS_PER_MESSAGE = 10


def import_collection(transfer: Transfer, command: ImportCollection) -> ImportReport:
    # Taken first, so that a change during the import counts as one that is still to be read.
    stamp = links.stamp_of_source(Path(command.name)) if command.link else None
    try:
        source = open_source(transfer, command)
        report = import_source(transfer, source, command.maps, preview=command.preview, in_place=command.in_place)
    except PermissionError as error:
        detail = f"Slipmat is not allowed to read {error.filename or command.name}. Nothing was imported."
        raise invalid("source_unreadable", detail) from error
    if command.link and not command.preview:
        links.add(transfer, command, command.name, report.summary.source_name, stamp or "")
    return report


def import_source(
    transfer: Transfer,
    source: Source,
    maps: Sequence[tuple[str, str]] = (),
    *,
    preview: bool = False,
    in_place: bool = True,
) -> ImportReport:
    """An export calls this too, to take in what was done on a drive before it writes that drive again."""
    return _Import(transfer, source, preview=preview, in_place=in_place).run(maps)


class _Import:
    def __init__(self, transfer: Transfer, source: Source, *, preview: bool, in_place: bool) -> None:
        self._transfer, self._preview = transfer, preview
        self._program, self._collection = programs.read(source)
        self._origin = _readable(plain_path(source.origin).rstrip("/"))
        self._title = f"Imported {posixpath.basename(self._origin)} from {self._collection.source}"
        self._player = gigs.played_in(self._program.key, self._collection)
        self._work = WorkReader(transfer, self._program, self._collection, in_place=in_place)
        lists = [node for node in walk(self._collection.playlists) if not node.is_folder]
        self._summary = ImportSummary(
            preview=preview,
            source=self._program.key,
            source_name=self._collection.source,
            entries=len(self._collection.tracks),
            playlists=len(lists),
            playlist_entries=sum(len(node.paths) for node in lists),
            plays=sum(len(gig.plays) for gig in self._collection.gigs),
        )
        self._changes: list[ImportChange] = []
        self._not_applied: list[ImportChange] = []

    def run(self, maps: Sequence[tuple[str, str]]) -> ImportReport:
        candidates = {candidate.track_id: candidate for candidate in _candidates(self._transfer)}
        own = OwnExports(
            exported_tracks.files(self._transfer), self._program.key, candidates, self._collection.library_id
        )
        matches = match_tracks(self._collection, candidates, own, maps)
        self._count(matches)
        track_ids = {path: match.track.track_id for path, match in matches.found.items()}
        lists = playlists.flatten(self._transfer.workspace, self._program.key, self._collection, track_ids)
        by_source = self._paths_by_source(matches)
        self._transfer.task.done = 0
        self._transfer.task.total = sum(map(len, by_source.values())) + len(lists)
        for source, entries in by_source.items():
            remaining = iter(entries.values())
            while batch := list(islice(remaining, self._transfer.task.step(TRACKS_PER_COMMIT))):
                self._import_tracks(source, [(self._take_entry(path), matches.found[path]) for path in batch], own)
        self._import_playlists(lists, set(track_ids.values()))
        self._import_gigs(track_ids)
        if self._changes and not self._preview:
            self._summary.action = self._transfer.task.caller.action
        return ImportReport(
            summary=self._summary,
            changes=self._changes,
            not_applied=self._not_applied,
            unmatched=[Remark(_readable(path), reason) for path, reason in matches.unmatched.items()],
            notes=[Remark(_readable(note.location), _readable(note.reason)) for note in self._collection.notes],
        )

    def _count(self, matches: Matches) -> None:
        summary, found = self._summary, matches.found.values()
        summary.matched_by_path = sum(match.by_path for match in found)
        summary.matched_by_name = len(found) - summary.matched_by_path
        summary.own_copies = sum(match.copy is not None for match in found)
        summary.unmatched = len(matches.unmatched)

    def _paths_by_source(self, matches: Matches) -> dict[str, dict[str, str]]:
        """The entries' paths, by track id within each source."""
        by_source: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for path, match in matches.found.items():
            entry = self._collection.tracks[path]
            if entry.details or self._program.read_audio_tags:
                first = by_source[self._source_of(entry, match)].setdefault(match.track.track_id, path)
                if first != path:
                    self._collection.note(path, f"{first} is the same file, and was used instead.")
        return by_source

    def _take_entry(self, path: str) -> CollectionTrack:
        """The collection keeps only its name, for gigs. Cues and grids are most of an import's memory."""
        entry = self._collection.tracks[path]
        self._collection.tracks[path] = CollectionTrack(path=path, name=entry.shown_name)
        return entry

    def _source_of(self, entry: CollectionTrack, match: Match) -> str:
        """What a source no longer says has been removed there, so two libraries must never count as one source.

        A track's original, each export's copy of it, and a file like it in someone else's library are all apart.
        """
        key, library_id = self._program.key, self._collection.library_id
        if library_id:
            return f"{key}:{library_id}"
        if match.copy:
            return f"{key}:{digest(match.copy.folder)[:12]}"
        if match.is_original:
            return key
        top = posixpath.join(self._collection.folder, entry.path).split("/")[:-1][:3]
        return f"{key}:{digest('/'.join(top))[:12]}"

    def _import_tracks(self, source: str, batch: list[tuple[CollectionTrack, Match]], own: OwnExports) -> None:
        transfer, summary = self._transfer, self._summary
        files: list[ExportedFile | None] = [match.copy or own.original(match.track.track_id) for _, match in batch]
        versions = exported_tracks.versions(transfer, filter(None, files))
        tracks = [
            ImportedTrack(
                match.track.track_id,
                said,
                noon_of(entry.added_on) if not match.copy else None,
                exports=self._exports_held(match, versions.get(file, ()) if file else ()),
                copy=self._kind_of_copy(match),
                played=gigs.counted_plays(self._player, entry),
            )
            for (entry, match), file, said in zip(batch, files, self._work.read_all(batch), strict=True)
        ]
        if not self._program.marks_bars:
            tracks = with_our_bars(transfer, tracks)
        outcome = transfer.task.ask(ImportWork(source, self._title, tracks, self._preview))
        summary.grids += sum(bool(track.said.work.grid) for track in tracks)
        summary.cues += sum(len(track.said.work.cues or ()) for track in tracks)
        summary.tracks_changed += len(outcome.changed)
        summary.reviews_kept += outcome.reviews_kept
        summary.conflicts += len(outcome.left)
        self._changes += map(_change, outcome.changed)
        found = [
            Conflict(
                id=digest(f"{left.track_id}/{source}/{left.key}"),
                track_id=left.track_id,
                name=left.name,
                what=left.what,
                program=summary.source_name,
                source=source,
                key=left.key,
            )
            for left in outcome.left
            if left.track_id and left.key
        ]
        self._not_applied += (ImportChange(track_id=c.track_id, name=c.name, what=c.what) for c in found)
        if found and not self._preview:
            with transfer.task.transaction():
                conflicts.add(transfer.exchange, transfer.workspace, found)
        transfer.advance(len(batch))

    def _exports_held(self, match: Match, exports: tuple[ExportedWork, ...]) -> tuple[ExportedWork, ...]:
        """A stick says that it has the latest, so a deck's return to an earlier value is known to be an edit."""
        is_current = match.copy and match.copy.edition and match.copy.edition == self._collection.edition
        return exports[-1:] if is_current else exports

    def _kind_of_copy(self, match: Match) -> CopyKind | None:
        if not (match.by_path and match.copy and match.copy.program == self._program.key):
            return None
        if match.copy.edition != self._collection.edition:
            return CopyKind.ON_AN_OLDER_DRIVE
        # Only a bundle goes through another library, which may not have taken in the latest one.
        return CopyKind.IN_THEIR_LIBRARY if self._program.key == "rekordbox" else CopyKind.ON_OUR_DRIVE

    def _import_playlists(self, lists: list[playlists.Playlist], listed: set[str]) -> None:
        transfer, key = self._transfer, self._program.key
        known = known_playlists.known(transfer, key)
        recognition = playlists.Recognition(lists, known, self._origin, self._collection.whole_library)
        recognition.give_places(known_playlists.places_in_use(transfer))
        is_one_list = len(lists) == 1 and not self._collection.whole_library
        for batch in _in_messages(lists):
            incoming = [playlist.for_catalog(listed) for playlist in batch]
            command = ImportPlaylists(key, self._title, incoming, self._preview, bring_back=is_one_list)
            crate_ids = self._ask_for_crates(command)
            if not self._preview:
                now_known = ((p.as_known(self._origin, crate_ids.get(p.place)), p.known) for p in batch)
                known_playlists.remember(transfer, key, (now for now, before in now_known if now != before))
            transfer.advance(len(batch))
        for places in in_batches((known.place for known in recognition.removed(listed)), TRACKS_PER_MESSAGE):
            self._ask_for_crates(ImportPlaylists(key, self._title, [], self._preview, removed=tuple(places)))
            if not self._preview:
                known_playlists.forget(transfer, key, places)

    def _import_gigs(self, track_ids: dict[str, str]) -> None:
        for batch in in_batches(gigs.gigs_in(self._player, self._collection, track_ids), GIGS_PER_MESSAGE):
            self._transfer.check()
            outcome = self._transfer.task.ask(ImportGigs(self._title, batch, self._preview))
            self._summary.gigs_added += len(outcome.added)
            self._summary.gigs_changed += len(outcome.changed)
            self._changes += map(_change, (*outcome.added, *outcome.changed))

    def _ask_for_crates(self, command: ImportPlaylists) -> dict[str, str]:
        """Returns the id of each playlist's crate, by its place."""
        outcome = self._transfer.task.ask(command)
        self._summary.crates_created += len(outcome.created)
        self._summary.crates_changed += len(outcome.changed)
        self._summary.crates_removed += len(outcome.removed)
        self._changes += map(_change, (*outcome.created, *outcome.changed, *outcome.removed))
        self._not_applied += map(_change, outcome.left)
        return outcome.crate_ids


def _candidates(transfer: Transfer) -> Iterator[Candidate]:
    roots: dict[bytes, tuple[str, ...]] = {}
    shared: dict[Traits, Traits] = {}
    for track in transfer.every_track():
        file = track.file
        if root := transfer.root(file.library_id):
            if root not in roots:
                roots[root] = tuple(dict.fromkeys(map(os.fsdecode, (root, os.path.realpath(root)))))
            traits = Traits(file.library_id, roots[root], file.container, file.codec, file.sample_rate, file.start)
            traits = shared.setdefault(traits, traits)
            yield Candidate(track.id, traits, os.fsdecode(file.path), name_of(track), track.duration_seconds)


def _in_messages(lists: list[playlists.Playlist]) -> Iterator[list[playlists.Playlist]]:
    batch: list[playlists.Playlist] = []
    for playlist in lists:
        batch.append(playlist)
        if len(batch) == PLAYLISTS_PER_MESSAGE or sum(len(p.track_ids) for p in batch) > ENTRIES_PER_MESSAGE:
            yield batch
            batch = []
    if batch:
        yield batch


def _change(remark: activity.Remark) -> ImportChange:
    what = sys.intern(remark.what)  # a first import says the same of thousands of tracks
    return ImportChange(track_id=remark.track_id, crate_id=remark.crate_id, name=remark.name, what=what)


def _readable(text: str) -> str:
    """Names that are not UTF-8 cannot travel as JSON."""
    return paths.display(os.fsencode(text))
