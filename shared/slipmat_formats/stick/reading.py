"""Reads any stick that rekordbox or Slipmat wrote: tracks, grids, cues, playlists and history."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from slipmat_formats.collection import Collection, CollectionTrack, Gig, Malformed, Play, PlaylistNode
from slipmat_formats.folders import origin_of
from slipmat_formats.program import Source
from slipmat_formats.rekordbox import extra
from slipmat_formats.rekordbox.vocabulary import COLOURS
from slipmat_formats.stick.analysis import add_work
from slipmat_formats.stick.beats import write_grid
from slipmat_formats.stick.cues import StickCue
from slipmat_formats.stick.journal import Journal, Session
from slipmat_formats.stick.layouts import Damaged
from slipmat_formats.stick.library import DETAIL_TEXTS, DETAILS, StickLibrary, StickPlaylist, StickTrack
from slipmat_formats.stick.one_library import read_one_library
from slipmat_formats.stick.pdb import read_pdb
from slipmat_formats.stick.places import JOURNAL, ONE_LIBRARY, PDB, Stick, analysis_paths, stick_at
from slipmat_formats.stick.sections import read_sections, sections_in, write_file
from slipmat_formats.stick.text import displayable
from slipmat_formats.values import TrackValues
from slipmat_shared.contracts.club import Remark
from slipmat_shared.contracts.crates import MAX_CRATE_DEPTH
from slipmat_shared.contracts.tracks import Details
from slipmat_shared.music.grid import Grid

_COLOUR_NAMES = dict(enumerate(COLOURS, 1))


def readable_databases(stick: Stick) -> list[str]:
    """The name of each that is there and can be opened, with `export.pdb` first."""
    names = (PDB, ONE_LIBRARY) if extra.is_installed() else (PDB,)
    return [name for name in names if stick.database(name).is_file()]


def read_database(stick: Stick, name: str) -> StickLibrary:
    try:
        return read_pdb(stick.database(name)) if name == PDB else read_one_library(stick.database(name))
    except Damaged as error:
        raise Damaged(f"The stick's {name} is damaged. {error}") from error


def analysis_files(stick: Stick, dat_path: str) -> list[Path]:
    """The .DAT file and the .EXT, as far as they are there. The third holds only waveforms."""
    return list(filter(None, map(stick.file, analysis_paths(dat_path)[:2]))) if stick.file(dat_path) else []


def files(source: Source) -> Iterator[Path]:
    if not (stick := stick_at(source.path)):
        yield _lone_database(source)
        return
    databases = (stick.database(name) for name in (PDB, ONE_LIBRARY, f"{ONE_LIBRARY}-wal"))
    analyses = (stick.root / stick.player_folder / "USBANLZ").glob("*/*/ANLZ*.[DE][AX]T")
    for path in (stick.root / JOURNAL, *databases, *analyses):
        if path.is_file() and (path.is_relative_to(source.path) or not source.path.is_dir()):
            yield path


def read(source: Source) -> Collection:
    stick = stick_at(source.path)
    journal = Journal.read(stick.root) if stick else Journal()
    collection = Collection(library_id=journal.stick_id, edition=journal.edition, whole_library=False)
    if stick:
        collection.folder = origin_of(source, stick.root)
    try:
        libraries = _libraries(collection, stick, _lone_database(source))
    except Malformed as error:
        if not (stick and journal.latest):
            raise
        collection.notes = [Remark(PDB, f"{error.cause} Only new and changed cues were read.")]
        _add_cues_alone(collection, stick, journal)
        return collection
    if stick:
        if not extra.is_installed() and stick.database(ONE_LIBRARY).is_file():
            collection.note(ONE_LIBRARY, f"Its history needs the rekordbox extra. {extra.HOW_TO_INSTALL}")
    else:
        collection.note(PDB, "Grids and cues are not in this file. Import the whole stick to get them.")
    for library in libraries.values():
        for track in library.tracks:
            source.check()
            if track.path and relative(track.path) not in collection.tracks:
                collection.add(_track(collection, stick, track, journal))
        # The second database repeats the first, but for the lists that were made on a player.
        names = {node.name for node in collection.playlists}
        collection.playlists += [node for node in _tree(library, journal) if node.name not in names]
    _add_gigs(collection, journal.sessions(libraries))
    return collection


def read_back(track: StickTrack, grid: Grid | None, cues: Sequence[StickCue]) -> CollectionTrack:
    """What `read` will find of a track that was written so. The grid must be on rekordbox's timeline."""
    values = TrackValues(Collection(), relative(track.path))
    add_work(values, sections_in(write_file(write_grid(grid, track.seconds + 1))), cues)
    texts = {name: displayable(value) for name in (*DETAIL_TEXTS, "label") if (value := getattr(track, name))}
    return _collection_track(values, replace(track, **texts), None)


def _lone_database(source: Source) -> Path:
    """A database that was copied off its stick, named by itself or by its folder."""
    return source.path / PDB if source.path.is_dir() else source.path


def _libraries(collection: Collection, stick: Stick | None, path: Path) -> dict[str, StickLibrary]:
    """One sound database is enough."""
    libraries, damage = {}, []
    for name in readable_databases(stick) if stick else (PDB,):
        try:
            libraries[name] = read_database(stick, name) if stick else read_pdb(path)
        except Damaged as error:
            damage.append(str(error))
            collection.note(name, f"{error} Only the other database was read.")
    if damage and not libraries:
        raise Malformed(damage[0])
    if not libraries:
        extra.require("Reading a stick that has only a OneLibrary database")
    return libraries


def _add_cues_alone(collection: Collection, stick: Stick, journal: Journal) -> None:
    """A stick that is pulled from a deck too soon loses its database, and keeps the cues that were saved on it."""
    for audio_path, versions in journal.analyses.items():
        values = TrackValues(collection, relative(audio_path))
        with suppress(Damaged, Malformed):
            files = list(map(read_sections, analysis_files(stick, versions[-1].path)))
            add_work(values, [], journal.cues(audio_path, files))
            track_id = journal.track_id(audio_path)
            collection.add(CollectionTrack(path=values.path, id=track_id, details=Details(), work=values.work()))


def _add_gigs(collection: Collection, sessions: Iterable[Session]) -> None:
    for session in sessions:
        for play in session.plays:
            if relative(play.path) not in collection.tracks:
                collection.add(CollectionTrack(path=relative(play.path), id=play.track_id, name=play.name))
        if session.plays:
            plays = [Play(relative(play.path)) for play in session.plays]
            collection.gigs.append(Gig(session.name, session.id, plays=plays))


def relative(stored_path: str) -> str:
    return unicodedata.normalize("NFC", stored_path).lstrip("/")


def _track(collection: Collection, stick: Stick | None, track: StickTrack, journal: Journal) -> CollectionTrack:
    values = TrackValues(collection, relative(track.path))
    if stick:
        found = analysis_files(stick, track.analysis_path)
        try:
            files = list(map(read_sections, found))
            add_work(values, list(chain(*files)), journal.cues(track.path, files))
        except (Damaged, Malformed) as error:
            cause = error.cause if isinstance(error, Malformed) else error
            values = TrackValues(collection, values.path)
            values.note(f"Its grid and cues were left out, as its analysis file is damaged. {cause}")
        if track.analysis_path and not found:
            values.note("Its analysis files are not on the stick, so it has no grid and no cues.")
    return _collection_track(values, track, journal.track_id(track.path))


def _collection_track(values: TrackValues, track: StickTrack, track_id: str | None) -> CollectionTrack:
    """`values` holds its grid and its cues."""
    return CollectionTrack(
        path=values.path,
        id=track_id,
        seconds=track.seconds or None,
        details=values.details(
            **{name: getattr(track, name) for name in DETAILS},
            record_label=track.label,
            colour=_COLOUR_NAMES.get(track.colour_id),
        ),
        work=values.work(bpm=track.bpm_x100 / 100, key=track.key, seconds=track.seconds),
        added_on=values.day(track.date_added),
        play_count=track.play_count or None,
        size_bytes=track.size_bytes or None,
        sample_rate=track.sample_rate or None,
        bitrate_kbps=track.bitrate_kbps or None,
    )


def _tree(library: StickLibrary, journal: Journal) -> list[PlaylistNode]:
    paths = {track.id: relative(track.path) for track in library.tracks if track.path}
    crate_ids = {number: id for written in journal.libraries for id, number in written.playlist_numbers.items()}
    folders = {playlist.id for playlist in library.playlists if playlist.is_folder}
    children: dict[int, list[StickPlaylist]] = defaultdict(list)
    for playlist in sorted(library.playlists, key=lambda playlist: playlist.position):
        # The list that Slipmat made for a selection of tracks is nobody's playlist.
        if crate_ids.get(playlist.id) != "":
            children[playlist.parent_id if playlist.parent_id in folders else 0].append(playlist)

    def nodes(parent_id: int, depth: int) -> list[PlaylistNode]:
        # One level too deep is enough for the collection to refuse it.
        found = children.pop(parent_id, []) if depth <= MAX_CRATE_DEPTH + 1 else []
        return [
            PlaylistNode(
                playlist.name,
                playlist.is_folder,
                crate_ids.get(playlist.id),
                paths=[] if playlist.is_folder else [paths[id] for id in playlist.track_ids if id in paths],
                children=nodes(playlist.id, depth + 1) if playlist.is_folder else [],
            )
            for playlist in found
        ]

    return nodes(0, 1)
