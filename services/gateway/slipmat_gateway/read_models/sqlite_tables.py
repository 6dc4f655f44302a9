"""How a table's rows lie in SQLite, and how a batch of them is written.

Each table is three: narrow columns that are quick to scan, documents, and words, joined by rowid. Indexes leave the
workspace out of their key, since embedded mode has only one.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from slipmat_gateway.read_models.store import Put, Table

ROWS_PER_STATEMENT = 50


def create(db: sqlite3.Connection, name: str, table: Table[Any]) -> None:
    """Without its indexes, which are quicker to make once the rows are there."""
    db.execute(f"CREATE TABLE {name} (rowid INTEGER PRIMARY KEY, id TEXT UNIQUE, {quoted(_columns(table))})")
    db.execute(f"CREATE TABLE {name}_documents (rowid INTEGER PRIMARY KEY, document BLOB)")
    if table.word_fields:
        # The words are already split and folded, which the ascii tokenizer leaves as it is.
        options = "tokenize = ascii, prefix = '1 2 3', columnsize = 0"
        db.execute(f"CREATE VIRTUAL TABLE {name}_words USING fts5 ({quoted(_word_columns(table))}, {options})")


def index_statements(name: str, table: Table[Any]) -> list[str]:
    return [
        f"CREATE INDEX IF NOT EXISTS {name}_{number} ON {name} ({quoted(index)}, id, workspace)"
        for number, index in enumerate(table.indexes)
    ]


def put(db: sqlite3.Connection, name: str, table: Table[Any], puts: Iterable[Put[Any]]) -> list[int]:
    """Returns their rowids.

    The rows go to a temporary table first, so that a few statements write them all without holding the GIL.
    """
    incoming, columns = _stage(db, table, puts), quoted(_columns(table))
    find_targets = f"UPDATE {incoming} AS new SET target = (SELECT rowid FROM {name} WHERE id = new.id)"
    db.execute(find_targets)
    for group in _changed_groups(db, name, incoming, table):
        db.execute(
            f"UPDATE {name} AS old SET ({quoted(group)}) = ({quoted(group, 'new.')}) FROM {incoming} AS new "
            f"WHERE old.rowid = +new.target AND {_differs(group)}"
        )
    add_new = f"INSERT INTO {name} (id, {columns}) SELECT id, {columns} FROM {incoming} WHERE target IS NULL"
    if db.execute(add_new).rowcount:
        db.execute(find_targets)
    db.execute(f"REPLACE INTO {name}_documents SELECT target, _document FROM {incoming}")
    if words := quoted(_word_columns(table)):
        # FTS5 starts a new segment whenever a rowid is lower than the last.
        db.execute(
            f"REPLACE INTO {name}_words (rowid, {words}) SELECT target, {words} FROM {incoming} AS new "
            f"WHERE ({words}) IS NOT (SELECT {words} FROM {name}_words WHERE rowid = new.target) ORDER BY target"
        )
    (rowids,) = db.execute(f"SELECT json_group_array(target) FROM {incoming}").fetchone()
    return msgspec.json.decode(rowids, type=list[int])


def drop(db: sqlite3.Connection, name: str, table: Table[Any], test: str, parameters: Sequence[object]) -> list[int]:
    """Returns the rowids that the rows had."""
    rowids = sorted(db.execute(f"DELETE FROM {name} AS t WHERE {test} RETURNING rowid", parameters))
    for part in ("documents", "words") if table.word_fields else ("documents",):
        db.executemany(f"DELETE FROM {name}_{part} WHERE rowid = ?", rowids)
    return [rowid for (rowid,) in rowids]


def quoted(columns: Iterable[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{column}"' for column in columns)


def _columns(table: Table[Any]) -> tuple[str, ...]:
    return ("workspace", *table.columns)


def _word_columns(table: Table[Any]) -> list[str]:
    return [f"in_{field}" for field in table.word_fields]


def _stage(db: sqlite3.Connection, table: Table[Any], puts: Iterable[Put[Any]]) -> str:
    """Returns the name of the temporary table. Its `target` is for the rowid that each row goes to."""
    incoming = f"temp.incoming_{table.name}"
    fields = ("id", *_columns(table), *_word_columns(table), "_document")
    db.execute(f"CREATE TABLE IF NOT EXISTS {incoming} (target INTEGER, {quoted(fields)})")
    db.execute(f"DELETE FROM {incoming}")
    cells: list[object] = []
    for row in {row.id: row for row in puts}.values():
        values, words, document = row.encode()
        texts = [" ".join(words.get(field, ())) for field in table.word_fields]
        cells += (row.id, row.workspace, *map(values.__getitem__, table.columns), *texts, document)
    one_row, step = f"({', '.join('?' * len(fields))})", ROWS_PER_STATEMENT * len(fields)
    for start in range(0, len(cells), step):
        some = cells[start : start + step]
        rows = ", ".join([one_row] * (len(some) // len(fields)))
        db.execute(f"INSERT INTO {incoming} ({quoted(fields)}) VALUES {rows}", some)
    return incoming


def _changed_groups(db: sqlite3.Connection, name: str, incoming: str, table: Table[Any]) -> list[Sequence[str]]:
    """Setting a column rewrites its indexes, even with the value that it had. So each indexed one is set alone."""
    indexed = {"workspace", *(column for index in table.indexes for column in index)}
    groups: list[Sequence[str]] = [[column] for column in _columns(table) if column in indexed]
    if others := [column for column in table.columns if column not in indexed]:
        groups.append(others)
    tests = ", ".join(f"max({_differs(group)})" for group in groups)
    changed = db.execute(f"SELECT {tests} FROM {incoming} AS new CROSS JOIN {name} AS old ON old.rowid = new.target")
    return [group for group, differs in zip(groups, changed.fetchone(), strict=True) if differs]


def _differs(columns: Sequence[str]) -> str:
    return f"({quoted(columns, 'old.')}) IS NOT ({quoted(columns, 'new.')})"
