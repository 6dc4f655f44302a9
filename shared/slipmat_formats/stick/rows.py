"""The rows of each table in `export.pdb`, and the strings in them. All numbers are little-endian."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from construct import Array, Bytes, Default, Int8ul, Int16ul, Int32ul, StringEncoded

from slipmat_formats.stick.layouts import Damaged, Fields, Layout

TABLE_COUNT = 20
SLOT_STEP = 32


class Table(IntEnum):
    """The other five of the twenty are always empty."""

    TRACKS = 0
    GENRES = 1
    ARTISTS = 2
    ALBUMS = 3
    LABELS = 4
    KEYS = 5
    COLOURS = 6
    PLAYLISTS = 7
    PLAYLIST_ENTRIES = 8
    HISTORIES = 11
    HISTORY_ENTRIES = 12
    ARTWORK = 13
    COLUMNS = 16
    CATEGORIES = 17
    SORT_KEYS = 18
    PROPERTIES = 19


LONG_ASCII, UTF_16 = 0x40, 0x90
LONG_STRING = Layout(form=Int8ul, size=Int16ul, padding=Default(Int8ul, 0))
"""A short ASCII string has one odd byte instead, which holds its size."""

_LONGEST_SHORT_STRING = 126
_ISRC_MARK = b"\x03"


class Row(NamedTuple):
    head: Layout
    strings: tuple[str, ...] = ()
    """They follow the head. Where it has `offsets`, those say where each begins."""
    spare_bytes: int = 0
    least_bytes: int = 0


TRACK_STRINGS = (
    *("isrc", "lyricist", "information_updates", "analysis_updates", "cue_updates", "message", "kuvo"),
    *("load_hot_cues", "unknown_8", "unknown_9", "date_added", "release_date", "mix_name", "unknown_13"),
    *("analysis_path", "date_analysed", "comment", "title", "unknown_18", "file_name", "path"),
)
_TRACK = Layout(
    kind=Default(Int16ul, 0x24),
    slot_mark=Int16ul,
    content_link=Int32ul,
    sample_rate=Int32ul,
    composer_id=Int32ul,
    size_bytes=Int32ul,
    master_id=Int32ul,
    master_database_id=Int32ul,
    artwork_id=Int32ul,
    key_id=Int32ul,
    original_artist_id=Int32ul,
    label_id=Int32ul,
    remixer_id=Int32ul,
    bitrate_kbps=Int32ul,
    track_number=Int32ul,
    bpm_x100=Int32ul,
    genre_id=Int32ul,
    album_id=Int32ul,
    artist_id=Int32ul,
    id=Int32ul,
    disc_number=Int16ul,
    play_count=Int16ul,
    year=Int16ul,
    bit_depth=Int16ul,
    seconds=Int16ul,
    analysed_mark=Default(Int16ul, 41),
    colour_id=Int8ul,
    rating=Int8ul,
    file_type=Int16ul,
    offsets_mark=Default(Int16ul, 3),
    offsets=Array(len(TRACK_STRINGS), Int16ul),
)


def _artist(kind: int, offset: object) -> Row:
    head = Layout(
        kind=Default(Int16ul, kind),
        slot_mark=Int16ul,
        id=Int32ul,
        offsets_mark=Default(offset, 3),
        offsets=Array(1, offset),
    )
    return Row(head, ("name",), spare_bytes=4)


def _album(kind: int, offset: object) -> Row:
    head = Layout(
        kind=Default(Int16ul, kind),
        slot_mark=Int16ul,
        first_gap=Default(Int32ul, 0),
        artist_id=Int32ul,
        id=Int32ul,
        second_gap=Default(Int32ul, 0),
        offsets_mark=Default(offset, 3),
        offsets=Array(1, offset),
    )
    return Row(head, ("name",), spare_bytes=4)


_NAMED = Row(Layout(id=Int32ul), ("name",))
_PLAYLIST = Layout(parent_id=Int32ul, gap=Default(Int32ul, 0), position=Int32ul, id=Int32ul, is_folder=Int32ul)
_COLOUR = Layout(gap=Default(Int32ul, 0), id_again=Int8ul, id=Int16ul, padding=Default(Int8ul, 0))
_PROPERTIES = Layout(
    kind=Default(Int16ul, 0x280),
    slot_mark=Int16ul,
    track_count=Int32ul,
    gap=Default(Int32ul, 0),
    date_mark=Default(Int8ul, 0x17),
    date=StringEncoded(Bytes(10), "ascii"),
    offsets=Array(2, Int8ul),
)

ROWS = {
    Table.TRACKS: Row(_TRACK, TRACK_STRINGS, spare_bytes=4, least_bytes=224),
    Table.GENRES: _NAMED,
    Table.ARTISTS: _artist(0x60, Int8ul),
    Table.ALBUMS: _album(0x80, Int8ul),
    Table.LABELS: _NAMED,
    Table.KEYS: Row(Layout(id=Int32ul, id_again=Int32ul), ("name",)),
    Table.COLOURS: Row(_COLOUR, ("name",)),
    Table.PLAYLISTS: Row(_PLAYLIST, ("name",)),
    Table.PLAYLIST_ENTRIES: Row(Layout(position=Int32ul, track_id=Int32ul, list_id=Int32ul)),
    Table.HISTORIES: _NAMED,
    Table.HISTORY_ENTRIES: Row(Layout(track_id=Int32ul, list_id=Int32ul, position=Int32ul)),
    Table.ARTWORK: Row(Layout(id=Int32ul), ("path",)),
    Table.COLUMNS: Row(Layout(id=Int16ul, code=Int16ul), ("name",)),
    Table.CATEGORIES: Row(Layout(column_id=Int16ul, id=Int16ul, detail=Int8ul, state=Int8ul, position=Int16ul)),
    Table.SORT_KEYS: Row(Layout(column_id=Int16ul, id=Int16ul, hidden=Int8ul, position=Int8ul, beside=Int16ul)),
    Table.PROPERTIES: Row(_PROPERTIES, ("version", "name")),
}
# rekordbox sometimes gives a name a 16-bit offset, which the row's first byte tells.
_WIDE_ROWS = {(Table.ARTISTS, b"\x64"): _artist(0x64, Int16ul), (Table.ALBUMS, b"\x84"): _album(0x84, Int16ul)}


def row_layout(table: Table, data: bytes) -> Row:
    return _WIDE_ROWS.get((table, data[:1]), ROWS[table])


def read_row(table: Table, data: bytes) -> Fields:
    """The head's fields and the strings, by name."""
    layout = row_layout(table, data)
    fields = layout.head.read(data)
    for name, at in zip(layout.strings, string_offsets(layout, fields), strict=True):
        fields[name] = read_string(data, at)
    return fields


def string_offsets(layout: Row, fields: Fields) -> list[int]:
    offsets: list[int] = fields.get("offsets") or [layout.head.size] * len(layout.strings)
    return offsets


def write_row(table: Table, fields: Fields, slot: int) -> bytes:
    """A string that `fields` lacks is empty."""
    layout = ROWS[table]
    strings = [write_string(fields.get(name, "")) for name in layout.strings]
    size = aligned(layout.head.size) + sum(aligned(len(string)) for string in strings) + layout.spare_bytes
    row, offsets = bytearray(layout.head.size), []
    for string in strings:
        if string[0] in (LONG_ASCII, UTF_16):
            # A CDJ-2000NXS freezes on a long string that does not start on a multiple of four.
            row += bytes(-len(row) % 4)
        offsets.append(len(row))
        row += string
    row[: layout.head.size] = layout.head.write(**fields, offsets=offsets, slot_mark=slot * SLOT_STEP)
    return bytes(row).ljust(max(size, layout.least_bytes), b"\0")


def read_string(data: bytes, at: int) -> str:
    if at >= len(data):
        raise Damaged("A string lies outside its row.")
    form = data[at]
    if form % 2:
        start, end = at + 1, at + form // 2
    elif form in (LONG_ASCII, UTF_16):
        start, end = at + LONG_STRING.size, at + LONG_STRING.read(data, at)["size"]
    else:
        raise Damaged(f"A string begins with 0x{form:02X}, which is no known form.")
    if not start <= end <= len(data):
        raise Damaged("A string runs past the end of its row.")
    text = data[start:end]
    if form != UTF_16:
        return text.decode("ascii", "replace")
    if text.startswith(_ISRC_MARK) and text.endswith(b"\0") and text[1:-1].isalnum():
        return text[1:-1].decode()
    return text.decode("utf-16-le", "replace")


@lru_cache(maxsize=64)
def write_string(text: str) -> bytes:
    if text.isascii() and len(text) <= _LONGEST_SHORT_STRING:
        return bytes([2 * (len(text) + 1) + 1]) + text.encode()
    form, data = (LONG_ASCII, text.encode()) if text.isascii() else (UTF_16, text.encode("utf-16-le"))
    return LONG_STRING.write(form=form, size=LONG_STRING.size + len(data)) + data


def aligned(size: int) -> int:
    return size + -size % 4
