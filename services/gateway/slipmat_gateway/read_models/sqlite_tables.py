"""How a table's rows lie in SQLite, and how a batch of them is written.

Each table is three: narrow columns that are quick to scan, documents, and words, joined by rowid. Indexes leave the
workspace out of their key, since embedded mode has only one.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from slipmat_gateway.read_models import sqlite_conditions
from slipmat_gateway.read_models.store import Condition, Put, Table

ROWS_PER_STATEMENT = 50


def create(db: sqlite3.Connection, table: Table[Any]) -> None:
    """Without its indexes, which are quicker to make once the rows are there."""
    name = table.name
    db.execute(f"CREATE TABLE {name} (rowid INTEGER PRIMARY KEY, id TEXT UNIQUE, {quoted(_columns(table))})")
    db.execute(f"CREATE TABLE {name}_documents (rowid INTEGER PRIMARY KEY, document BLOB)")
    if table.word_fields:
        # The words are already split and folded, which the ascii tokenizer leaves as it is.
        options = "tokenize = ascii, prefix = '1 2', columnsize = 0"
        words = quoted(_word_columns(table.word_fields))
        db.execute(f"CREATE VIRTUAL TABLE {name}_words USING fts5 ({words}, {options})")
        db.execute(f"INSERT INTO {name}_words ({name}_words, rank) VALUES ('automerge', 8)")


def create_indexes(db: sqlite3.Connection, table: Table[Any]) -> None:
    for number, index in enumerate(table.indexes):
        db.execute(f"CREATE INDEX IF NOT EXISTS {table.name}_{number} ON {table.name} ({quoted(index)}, id, workspace)")


def put(db: sqlite3.Connection, table: Table[Any], puts: Iterable[Put[Any]]) -> list[int]:
    """Returns their rowids.

    The rows go to a temporary table first, so that a few statements write them all without holding the GIL.
    """
    name, incoming = table.name, f"temp.incoming_{table.name}"
    staged, columns = _stage(db, incoming, table, puts), quoted(_columns(table))
    find_targets = f"UPDATE {incoming} AS new SET target = (SELECT rowid FROM {name} WHERE id = new.id)"
    db.execute(find_targets)
    for group in _changed_groups(db, incoming, table, staged):
        db.execute(
            f"UPDATE {name} AS old SET ({quoted(group)}) = ({_new_or_old(group)}) FROM {incoming} AS new "
            f"WHERE old.rowid = +new.target AND {_differs(group)}"
        )
    # A part of a row is of no use once the row has gone, as it does with its workspace.
    db.execute(f"DELETE FROM {incoming} WHERE target IS NULL AND is_partial")
    add_new = f"INSERT INTO {name} (id, {columns}) SELECT id, {columns} FROM {incoming} WHERE target IS NULL"
    if db.execute(add_new).rowcount:
        db.execute(find_targets)
    db.execute(f"REPLACE INTO {name}_documents SELECT target, _document FROM {incoming}")
    words = _word_columns(table.word_fields)
    if staged_words := [column for column in words if column in staged]:
        # FTS5 starts a new segment whenever a rowid is lower than the last.
        db.execute(
            f"REPLACE INTO {name}_words (rowid, {quoted(words)}) SELECT target, {_new_or_old(words)} "
            f"FROM {incoming} AS new LEFT JOIN {name}_words AS old ON old.rowid = new.target "
            f"WHERE old.rowid IS NULL OR {_differs(staged_words)} ORDER BY target"
        )
    (rowids,) = db.execute(f"SELECT json_group_array(target) FROM {incoming}").fetchone()
    return msgspec.json.decode(rowids, type=list[int])


def drop(db: sqlite3.Connection, table: Table[Any], where: Sequence[Condition]) -> list[int]:
    """Returns the rowids that the rows had."""
    test, parameters = sqlite_conditions.where(table, where)
    rowids = sorted(db.execute(f"DELETE FROM {table.name} AS t WHERE {test} RETURNING rowid", parameters))
    for part in ("documents", "words") if table.word_fields else ("documents",):
        db.executemany(f"DELETE FROM {table.name}_{part} WHERE rowid = ?", rowids)
    return [rowid for (rowid,) in rowids]


def quoted(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def _columns(table: Table[Any]) -> tuple[str, ...]:
    return ("workspace", *table.columns)


def _word_columns(fields: Iterable[str]) -> list[str]:
    return [f"in_{field}" for field in fields]


def _stage(db: sqlite3.Connection, incoming: str, table: Table[Any], puts: Iterable[Put[Any]]) -> set[str]:
    """Returns the columns that any row has. A null stays as it is, and `target` is for the rowid that a row goes to."""
    first = ("id", "is_partial", "_document", "workspace")
    every = (*first, *table.columns, *_word_columns(table.word_fields))
    db.execute(f"CREATE TABLE IF NOT EXISTS {incoming} (target INTEGER, {quoted(every)})")
    db.execute(f"DELETE FROM {incoming}")
    cells_by_shape: defaultdict[tuple[tuple[str, ...], ...], list[object]] = defaultdict(list)
    blanks = dict.fromkeys(table.word_fields, "")
    for row in {row.id: row for row in puts}.values():
        values, words, document = row.encode_changes()
        words = words if row.is_partial else {**blanks, **words}
        cells = cells_by_shape[tuple(values), tuple(words)]
        cells += (row.id, int(row.is_partial), document, row.workspace, *values.values(), *words.values())
    staged: set[str] = set()
    for (columns, word_fields), cells in cells_by_shape.items():
        staged.update(fields := (*first, *columns, *_word_columns(word_fields)))
        one_row, step = f"({', '.join('?' * len(fields))})", ROWS_PER_STATEMENT * len(fields)
        for start in range(0, len(cells), step):
            some = cells[start : start + step]
            rows = ", ".join([one_row] * (len(some) // len(fields)))
            db.execute(f"INSERT INTO {incoming} ({quoted(fields)}) VALUES {rows}", some)
    return staged


def _changed_groups(db: sqlite3.Connection, incoming: str, table: Table[Any], staged: set[str]) -> list[Sequence[str]]:
    """Setting a column rewrites its indexes, even with the value that it had. So each indexed one is set alone."""
    indexed = {"workspace", *(column for index in table.indexes for column in index)}
    columns = [column for column in _columns(table) if column in staged]
    groups: list[Sequence[str]] = [[column] for column in columns if column in indexed]
    if others := [column for column in columns if column not in indexed]:
        groups.append(others)
    tests = ", ".join(f"max({_differs(group)})" for group in groups)
    changed = db.execute(f"SELECT {tests} FROM {incoming} AS new CROSS JOIN {table.name} AS old ON old.rowid = target")
    return [group for group, differs in zip(groups, changed.fetchone(), strict=True) if differs]


def _new_or_old(columns: Sequence[str]) -> str:
    return ", ".join(f'coalesce(new."{column}", old."{column}")' for column in columns)


def _differs(columns: Sequence[str]) -> str:
    return "(" + " OR ".join(f'new."{column}" != old."{column}"' for column in columns) + ")"
