"""Rows, conditions and changes, as MongoDB documents, filters and updates."""

import re
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from pymongo import IndexModel, UpdateMany, UpdateOne

from slipmat_gateway.read_models.store import (
    AllOf,
    AnyOf,
    Between,
    Condition,
    In,
    Is,
    Not,
    NotIn,
    Order,
    Phrase,
    Put,
    Table,
    Value,
    Words,
    Write,
)

Document = dict[str, Any]

LIVE = {"_live": True}
"""A dropped row leaves a tombstone, which has only its id and stamp."""
BY_WORKSPACE = "workspace_1__id_1"
"""The name of the one index in which a row never moves."""
_BY_WORDS = "workspace_1__words_1"
LAST_CHARACTER = "\U0010ffff"
_ACROSS_WORKSPACES = ("library_id", "member")
"""Shared libraries are found by these. Every other index starts with the workspace."""


class JournalEntry(NamedTuple):
    """A change in a form that any replica can carry out: a row to store, or None to drop whatever matches."""

    table: str
    where: Document
    row: Document | None

    def update(self, stamp: int) -> UpdateOne | UpdateMany:
        """It touches only what has a lower stamp, so it is safe to repeat at any later time."""
        if self.row is None:
            return UpdateMany({**self.where, "_stamp": {"$lt": stamp}}, [_replace({"_id": "$_id", "_stamp": stamp})])
        row = {"$literal": {**self.where, **self.row, "_stamp": stamp}}
        return UpdateOne(self.where, [_replace({"$cond": [{"$lt": ["$_stamp", stamp]}, row, "$$ROOT"]})], upsert=True)


def pack(changes: Sequence[Write]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode([*map(_journal_entry, changes)]), 1)


def unpack(packed: bytes) -> list[JournalEntry]:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=list[JournalEntry])


def field(column: str) -> str:
    return "_id" if column == "id" else column


def matching(conditions: Sequence[Condition], *more: Document) -> Document:
    return {"$and": [LIVE, *map(_test, conditions), *more]}


def sorting(order: Order) -> dict[str, int]:
    return dict.fromkeys((field(order.column), "_id"), -1 if order.descending else 1)


def indexes(table: Table[Any]) -> list[IndexModel]:
    keys = [("workspace", *map(field, index), "_id") for index in ((), *table.indexes)]
    keys += [(column,) for column in table.columns if column in _ACROSS_WORKSPACES]
    if table.word_fields:
        keys.append(("workspace", "_words"))
    return [IndexModel(list(dict.fromkeys(key)), partialFilterExpression=LIVE) for key in keys]


def in_one_workspace(conditions: Sequence[Condition]) -> bool:
    return any(isinstance(condition, Is) and condition.column == "workspace" for condition in conditions)


def best_index(table: Table[Any], conditions: Sequence[Condition], order: Order = Order()) -> str | None:
    """A filter's, else the order's. Left to itself, MongoDB races every index that starts with the workspace."""
    columns = [column for condition in conditions for column in _narrowed(condition)]
    if not (table.free_filters and in_one_workspace(conditions)) or {"id", *_ACROSS_WORKSPACES} & set(columns):
        return None
    names = {"_words": _BY_WORDS} | {column: f"workspace_1_{column}_1__id_1" for column, *_ in table.indexes}
    return next((names[column] for column in (*columns, order.column) if column in names), BY_WORKSPACE)


def _narrowed(condition: Condition) -> list[str]:
    """The columns whose indexes could shorten the search."""
    match condition:
        case Words() | Phrase():
            return ["_words"]
        case AnyOf(parts) | AllOf(parts):
            return [column for part in parts for column in _narrowed(part)]
        case NotIn() | Not():
            return []
    return [condition.column]


def _journal_entry(change: Write) -> JournalEntry:
    table = change.table
    if not isinstance(change, Put):
        return JournalEntry(table.name, matching(change.where), None)
    values, texts, document = change.encode()
    words = {name: text.split() for name, text in texts.items()}
    row: Document = {column: _stored(values[column]) for column in table.columns}
    row |= {**LIVE, "workspace": change.workspace, "_document": document}
    if table.word_fields:
        # The index holds each word alone, and with its field. The lines keep their order, for phrases.
        row["_words"] = sorted({_key(place, word) for name in words for word in words[name] for place in (None, name)})
        row["_lines"] = [f"{name}: {' '.join(words[name])} " for name in words]
    return JournalEntry(table.name, {"_id": change.id}, row)


def _test(condition: Condition) -> Document:
    match condition:
        case Is(column, value):
            return {field(column): {"$eq": _stored(value)}}
        case In(column, values) | NotIn(column, values):
            return {field(column): {"$in" if isinstance(condition, In) else "$nin": [*map(_stored, values)]}}
        case Between(column, low, high):
            return {field(column): {"$gte": low, "$lte": high}}
        case Words(prefixes, name):
            # `$text` cannot match a prefix.
            ranges = [{"$gte": key, "$lt": key + LAST_CHARACTER} for key in _longest_first(name, prefixes)]
            return {"_words": {"$all": [{"$elemMatch": bounds} for bounds in ranges]}}
        case Phrase(words, name):
            line = f"^{name or '[a-z_]+'}:.* {re.escape(' '.join(words))} "
            return {"_words": {"$all": _longest_first(name, words)}, "_lines": {"$regex": line}}
        case AnyOf(options):
            return {"$or": [*map(_test, options)]} if options else {"_id": {"$in": []}}
        case AllOf(parts):
            return {"$and": [*map(_test, parts)]} if parts else {}
        case Not(excluded):
            return {"$nor": [_test(excluded)]}


def _key(word_field: str | None, word: str) -> str:
    return f":{word_field}:{word}" if word_field else word


def _longest_first(word_field: str | None, words: Sequence[str]) -> list[str]:
    """The index serves only the first, and the longest is likely to be the rarest."""
    return [_key(word_field, word) for word in sorted(words, key=len, reverse=True)]


def _stored(value: Value) -> Value:
    """SQLite holds True to be 1, and MongoDB does not."""
    return int(value) if isinstance(value, bool) else value


def _replace(document: Document) -> Document:
    return {"$replaceWith": document}
