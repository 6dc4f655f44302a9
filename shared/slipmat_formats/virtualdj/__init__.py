"""VirtualDJ's folder: `database.xml`, its lists, and a history playlist for each day."""

from pathlib import Path

from slipmat_formats.collection import Collection, Malformed
from slipmat_formats.folders import find_within, origin_of
from slipmat_formats.offsets import no_lead_in
from slipmat_formats.program import Program, Source
from slipmat_formats.virtualdj import lists
from slipmat_formats.virtualdj.database import read_database

_DATABASE = "VirtualDJ/database.xml"
_DATABASE_TAG = "<VirtualDJ_Database"


def recognises(source: Source) -> bool:
    if database := find_within(source, _DATABASE):
        return _DATABASE_TAG in Source(database).opening_text
    return _DATABASE_TAG in source.opening_text or "<VirtualFolder" in source.opening_text


def files(source: Source) -> list[Path]:
    database = find_within(source, _DATABASE)
    if not database:
        return [source.path]
    return [database, *lists.list_files(database.parent), *lists.history_files(database.parent)]


def read(source: Source) -> Collection:
    collection = Collection(whole_library=source.path.is_dir())
    database = find_within(source, _DATABASE)
    if database:
        try:
            read_database(collection, Source(database, check=source.check), _drive(source, database))
        except Malformed as error:
            raise Malformed(f"{database.name}: {error.cause}") from None
        collection.playlists = lists.read_lists(collection, database.parent, source.check)
        collection.gigs = lists.read_history(collection, database.parent)
    elif _DATABASE_TAG in source.opening_text:
        read_database(collection, source, _drive(source, source.path))
    else:
        collection.playlists = [lists.read_list(collection, source)]
    return collection


def _drive(source: Source, database: Path) -> str:
    """The top of the drive that holds this database, unless it is the one in a home folder."""
    top, found, _ = origin_of(source, database).rpartition(f"/{_DATABASE}")
    return top if found and not top.endswith(("/Documents", "/Application Support", "/AppData/Local")) else ""


PROGRAM = Program(
    key="virtualdj",
    name="VirtualDJ",
    recognises=recognises,
    read=read,
    # Its offset is not known. It decodes with FFmpeg, so it is taken to share Slipmat's timeline.
    lead_in=no_lead_in,
    files=files,
    usual_places=("Library/Application Support/VirtualDJ", "Documents/VirtualDJ", "AppData/Local/VirtualDJ"),
    places_on_drives=("VirtualDJ",),
)
