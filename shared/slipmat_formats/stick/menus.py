"""The rows that even an empty stick has. Without them a player does not recognise it."""

from slipmat_formats.rekordbox.vocabulary import COLOURS
from slipmat_formats.stick.layouts import Fields
from slipmat_formats.stick.rows import Table

HIDDEN = 1
NAME_START, NAME_END = "\ufffa", "\ufffb"
"""A player translates the name between these marks into its own language."""

# The code that a player knows each column by. A column's id is its place here, from 1.
_COLUMNS = {
    "GENRE": 0x80,
    "ARTIST": 0x81,
    "ALBUM": 0x82,
    "TRACK": 0x83,
    "BPM": 0x85,
    "RATING": 0x86,
    "YEAR": 0x87,
    "REMIXER": 0x88,
    "LABEL": 0x89,
    "ORIGINAL ARTIST": 0x8A,
    "KEY": 0x8B,
    "CUE": 0x8D,
    "COLOR": 0x8E,
    "TIME": 0x92,
    "BITRATE": 0x93,
    "FILE NAME": 0x94,
    "PLAYLIST": 0x84,
    "HOT CUE BANK": 0x98,
    "HISTORY": 0x95,
    "SEARCH": 0x91,
    "COMMENTS": 0x96,
    "DATE ADDED": 0x8C,
    "DJ PLAY COUNT": 0x97,
    "FOLDER": 0x90,
    "DEFAULT": 0xA1,
    "ALPHABET": 0xA2,
    "MATCHING": 0xAA,
}
_COLUMN_IDS = {name: id for id, name in enumerate(_COLUMNS, 1)}

# The browse menu and the sort menu as rekordbox sets them up, with the id of each entry.
_HIDDEN_CATEGORIES = {
    "GENRE": 1,
    "BPM": 6,
    "RATING": 7,
    "YEAR": 8,
    "REMIXER": 9,
    "LABEL": 10,
    "ORIGINAL ARTIST": 11,
    "COLOR": 15,
    "TIME": 19,
    "BITRATE": 20,
    "FILE NAME": 21,
    "HOT CUE BANK": 23,
}
_CATEGORIES = {
    "ARTIST": 2,
    "ALBUM": 3,
    "TRACK": 4,
    "KEY": 12,
    "PLAYLIST": 5,
    "HISTORY": 22,
    "SEARCH": 18,
    "MATCHING": 26,
    "FOLDER": 17,
    "DATE ADDED": 27,
}
_CATEGORY_DETAILS = {"TRACK": 1, "ARTIST": 2, "ALBUM": 3, "TIME": 4, "BPM": 5, "BITRATE": 6}
_CATEGORY_STATES = dict.fromkeys(_HIDDEN_CATEGORIES, HIDDEN) | {"MATCHING": 2}
_HIDDEN_SORT_KEYS = {
    "GENRE": 6,
    "COMMENTS": 7,
    "TIME": 8,
    "REMIXER": 9,
    "LABEL": 10,
    "ORIGINAL ARTIST": 11,
    "BITRATE": 13,
    "COLOR": 15,
    "DJ PLAY COUNT": 16,
    "DATE ADDED": 17,
}
_SORT_KEYS = {"DEFAULT": 0, "ALPHABET": 1, "ARTIST": 2, "ALBUM": 3, "BPM": 4, "RATING": 5, "KEY": 12}


def _entries(hidden: dict[str, int], shown: dict[str, int]) -> list[tuple[str, Fields]]:
    positions = {name: position for position, name in enumerate(shown, 1)}
    return [
        (name, {"column_id": _COLUMN_IDS[name], "id": id, "position": positions.get(name, 0)})
        for name, id in (hidden | shown).items()
    ]


MENUS: dict[Table, list[Fields]] = {
    Table.COLOURS: [{"id": id, "id_again": id, "name": name.title()} for id, name in enumerate(COLOURS, 1)],
    Table.COLUMNS: [
        {"id": _COLUMN_IDS[name], "code": code, "name": NAME_START + name + NAME_END} for name, code in _COLUMNS.items()
    ],
    Table.CATEGORIES: [
        entry | {"detail": _CATEGORY_DETAILS.get(name, 99), "state": _CATEGORY_STATES.get(name, 0)}
        for name, entry in _entries(_HIDDEN_CATEGORIES, _CATEGORIES)
    ],
    Table.SORT_KEYS: [
        entry | {"hidden": name in _HIDDEN_SORT_KEYS, "beside": 0}
        for name, entry in _entries(_HIDDEN_SORT_KEYS, _SORT_KEYS)
    ],
}
