"""The rules for the rows of `export.pdb`, and for what they say together."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator

from slipmat_formats.stick.layouts import Fields
from slipmat_formats.stick.library import CONTENT_LINK, DATABASE_VERSION, FileType
from slipmat_formats.stick.menus import MENUS, NAME_END, NAME_START
from slipmat_formats.stick.pages import Page
from slipmat_formats.stick.places import PDB
from slipmat_formats.stick.rows import (
    LONG_ASCII,
    LONG_STRING,
    ROWS,
    SLOT_STEP,
    UTF_16,
    Table,
    read_row,
    row_layout,
    string_offsets,
)
from slipmat_formats.stick.text import MAX_CHARACTERS, MAX_CLUSTER, MAX_SCRIPTS, within_limits
from slipmat_formats.stick.verify.report import Breach, Report

Rows = dict[Table, list[Fields]]

_SHOWN_TEXTS = ("name", "title", "mix_name", "comment")
_LINKS = [
    *((Table.TRACKS, f"{role}_id", Table.ARTISTS) for role in ("artist", "remixer", "composer", "original_artist")),
    (Table.TRACKS, "album_id", Table.ALBUMS),
    (Table.TRACKS, "genre_id", Table.GENRES),
    (Table.TRACKS, "label_id", Table.LABELS),
    (Table.TRACKS, "key_id", Table.KEYS),
    (Table.TRACKS, "colour_id", Table.COLOURS),
    (Table.TRACKS, "artwork_id", Table.ARTWORK),
    (Table.ALBUMS, "artist_id", Table.ARTISTS),
    (Table.PLAYLISTS, "parent_id", Table.PLAYLISTS),
    (Table.PLAYLIST_ENTRIES, "list_id", Table.PLAYLISTS),
    (Table.PLAYLIST_ENTRIES, "track_id", Table.TRACKS),
    (Table.HISTORY_ENTRIES, "list_id", Table.HISTORIES),
    (Table.HISTORY_ENTRIES, "track_id", Table.TRACKS),
]


def verify_rows(data_pages: dict[int, list[Page]], report: Report) -> Rows:
    """Returns every row that can be read."""
    rows: Rows = {table: [] for table in ROWS}
    for table in ROWS:
        for page in data_pages.get(table, ()):
            where = f"{PDB}, table {table}, page {page.number}"
            with report.reading(where, "row-counts"):
                for slot, data in page.rows():
                    report.check(f"{where}, row {slot}", _row(table, slot, data, rows[table]), "row-contents")
    for rules in (_links, _numbering, _menus, _properties):
        report.check(PDB, rules(rows))
    return rows


def _row(table: Table, slot: int, data: bytes, read: list[Fields]) -> Iterator[Breach]:
    layout, fields = row_layout(table, data), read_row(table, data)
    read.append(fields)
    yield from (("row-constants", surprise) for surprise in layout.head.surprises(fields))
    if fields.get("slot_mark", slot * SLOT_STEP) != slot * SLOT_STEP:
        yield "row-slot", f"Its second number must be {SLOT_STEP} times its slot."
    if len(data) < layout.least_bytes:
        yield "row-size", f"It has {len(data)} bytes, and must have at least {layout.least_bytes}."
    for name, at in zip(layout.strings, string_offsets(layout, fields), strict=True):
        if at < layout.head.size:
            yield "row-contents", f"Its {name} lies within its numbers."
        elif data[at] in (LONG_ASCII, UTF_16):
            if at % 4:
                yield "string-alignment", f"Its {name} starts at byte {at}, which is no multiple of 4."
            header = LONG_STRING.read(data, at)
            if header["padding"] or (data[at] == UTF_16 and header["size"] % 2 and name != "isrc"):
                yield "string-form", f"Its {name} has a bad header."
        if "\0" in fields[name] or (data[at] != UTF_16 and not fields[name].isascii()):
            yield "string-form", f"Its {name} has a terminator, or is not the ASCII that it claims to be."
        if name in _SHOWN_TEXTS and within_limits(fields[name]) != fields[name]:
            limits = f"{MAX_CHARACTERS} characters, {MAX_SCRIPTS} scripts or {MAX_CLUSTER} code points in one letter"
            yield "unsafe-text", f"Its {name} has more than {limits}, which may hang a player."
    if table is Table.TRACKS:
        yield from _track(fields)


def _track(track: Fields) -> Iterator[Breach]:
    if track["content_link"] not in (CONTENT_LINK, 0x700):
        yield "row-constants", f"The word at 0x04 must be 0x{CONTENT_LINK:X} or 0x700."
    if track["file_type"] not in list(FileType):
        yield "file-type", f"No player knows the file type {track['file_type']}."
    if track["load_hot_cues"] not in ("", "ON"):
        yield "row-constants", "Its string 7 must be empty, or ON to load its hot cues."
    if not unicodedata.is_normalized("NFC", track["path"]):
        yield "path-form", "Its path has accents apart from their letters."


def _links(rows: Rows) -> Iterator[Breach]:
    ids = {table: Counter(row["id"] for row in rows[table]) for table in {target for _, _, target in _LINKS}}
    for table, counts in ids.items():
        for id in (id for id, count in counts.items() if count > 1):
            yield "ids", f"Table {table} has the id {id} twice."
    for table, field, target in _LINKS:
        for id in sorted({row[field] for row in rows[table]} - {0, *ids[target]}):
            yield "ids", f"Table {table} names the {field.replace('_', ' ')} {id}, which table {target} lacks."


def _numbering(rows: Rows) -> Iterator[Breach]:
    for table, kind in ((Table.PLAYLIST_ENTRIES, "playlist"), (Table.HISTORY_ENTRIES, "history")):
        positions = defaultdict(list)
        for entry in rows[table]:
            positions[entry["list_id"]].append(entry["position"])
        for id, found in positions.items():
            if sorted(found) != list(range(1, len(found) + 1)):
                yield "entry-numbers", f"The entries of {kind} {id} must count from 1."


def _menus(rows: Rows) -> Iterator[Breach]:
    for table, usual in MENUS.items():
        # Older sticks lack the last category.
        if len(rows[table]) not in (len(usual), len(usual) - (table is Table.CATEGORIES)):
            yield "menus", f"Table {table} has {len(rows[table])} rows, and must have {len(usual)}."
    for column in rows[Table.COLUMNS]:
        if not re.fullmatch(f"{NAME_START}.+{NAME_END}", column["name"]):
            yield "menus", f"The name of column {column['id']} must stand between U+FFFA and U+FFFB."


def _properties(rows: Rows) -> Iterator[Breach]:
    if len(rows[Table.PROPERTIES]) != 1:
        yield "properties", f"Table {Table.PROPERTIES} must have one row."
    for row in rows[Table.PROPERTIES]:
        if row["track_count"] != len(rows[Table.TRACKS]):
            yield "properties", f"It counts {row['track_count']:,} tracks, and has {len(rows[Table.TRACKS]):,}."
        if row["version"] != DATABASE_VERSION or not re.fullmatch(r"\d{4}-\d\d-\d\d", row["date"]):
            yield "properties", f"It must hold a date and the version {DATABASE_VERSION}."
