"""Conditions as SQL. Those on words become FTS5 queries, and as few as can be, since each gathers its own rows."""

from collections.abc import Sequence
from typing import Any

import msgspec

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
    Table,
    Value,
    Words,
)

NO_INDEX = "+"
"""Before a column, it keeps SQLite from using that column's index."""


def where(table: Table[Any], conditions: Sequence[Condition]) -> tuple[str, list[Value]]:
    """A test of the table, which the statement must call `t`, and its parameters."""
    parameters: list[Value] = []

    def holds_words(query: str | None) -> str:
        parameters.append(query or "")
        return f"t.rowid IN (SELECT rowid FROM {table.name}_words(?))"

    def test(condition: Condition) -> str:
        match condition:
            case Is(column, value):
                parameters.append(value)
                return f'"{column}" = ?'
            case In(column, values) | NotIn(column, values):
                parameters.append(msgspec.json.encode(values).decode())
                return f'"{column}" {"IN" if isinstance(condition, In) else "NOT IN"} (SELECT value FROM json_each(?))'
            case Between(column, low, high):
                parameters.extend((low, high))
                # A wide range is quicker to find by reading the table than by jumping about in it.
                return f'{NO_INDEX if table.free_filters else ""}"{column}" BETWEEN ? AND ?'
            case Words() | Phrase():
                return holds_words(word_query(condition))
            case AnyOf(options):
                query = word_query(condition)
                return holds_words(query) if query else f"({' OR '.join(map(test, options)) or 'false'})"
            case AllOf(parts):
                query, others = split_words(parts)
                tests = [holds_words(query)] if query else []
                return f"({' AND '.join((*tests, *map(test, others))) or 'true'})"
            case Not(excluded):
                return f"NOT {test(excluded)}"

    return test(AllOf(conditions)), parameters


def beyond(order: Order) -> str:
    """Tests that a row comes after a place, which is its two parameters."""
    return f'("{order.column}", id) {"<" if order.descending else ">"} (?, ?)'


def split_words(conditions: Sequence[Condition]) -> tuple[str | None, list[Condition]]:
    """One FTS5 query for those of the conditions that are about words alone, and the other conditions."""
    wanted, unwanted, others = [], [], []
    for condition in conditions:
        if query := word_query(condition):
            wanted.append(query)
        elif isinstance(condition, Not) and (query := word_query(condition.condition)):
            unwanted.append(query)
        else:
            others.append(condition)
    if not wanted:
        return None, list(conditions)  # FTS5 can only take rows away from others.
    return " NOT ".join((f"({' AND '.join(wanted)})", *unwanted)), others


def word_query(condition: Condition) -> str | None:
    """None unless FTS5 can answer the whole condition. Words hold no quotes, so they need no escaping."""
    match condition:
        case Words(prefixes, field):
            return _in_field(field, " AND ".join(f'"{prefix}"*' for prefix in prefixes))
        case Phrase(words, field):
            return _in_field(field, f'"{" ".join(words)}"')
        case AnyOf(options):
            queries = [query for option in options if (query := word_query(option))]
            return f"({' OR '.join(queries)})" if options and len(queries) == len(options) else None
        case AllOf(parts):
            query, others = split_words(parts)
            return f"({query})" if query and not others else None
    return None


def _in_field(field: str | None, query: str) -> str:
    return f"(in_{field} : ({query}))" if field else f"({query})"
