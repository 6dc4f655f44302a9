"""Turns a parsed query into conditions on the tracks' rows."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.libraries import LIBRARIES
from slipmat_gateway.read_models.store import AllOf, AnyOf, Condition, In, Not
from slipmat_gateway.search import fields
from slipmat_gateway.search.grammar import All, Either, Excluded, Query, Term
from slipmat_gateway.search_words import is_punctuation, sort_text, starts_words, typed_words
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.crates import Crate
from slipmat_shared.contracts.jobs import DescribeCapacity
from slipmat_shared.errors import invalid

MAX_SAVED_SEARCHES = 20

_YES_OR_NO = {"yes": True, "true": True, "no": False, "false": False}


@dataclass
class Reading:
    """The reading of one query, with the saved searches that it names."""

    workspace: Workspace
    run_saved: Callable[[str, "Reading"], Awaitable[list[str]]]
    """Gives the ids of the tracks that a saved search's query string selects."""
    notes: list[str] = field(default_factory=list)
    """Sentences about the terms that may not do what was meant."""
    _saved: dict[str, list[str]] = field(default_factory=dict)

    async def condition(self, query: Query) -> Condition:
        match query:
            case Term():
                return await self._term(query)
            case All(parts):
                return all_of([await self.condition(part) for part in _without_punctuation(parts)])
            case Either(parts):
                return AnyOf([await self.condition(part) for part in parts])
            case Excluded(part):
                return Not(await self.condition(part))

    async def outdated(self, wanted: bool) -> Condition:
        capacity = await self.workspace.send(DescribeCapacity())
        current = In("pipelines", [f"{capacity.native_pipeline} {capacity.musical_pipeline}"])
        return Not(current) if wanted else current

    async def _term(self, term: Term) -> Condition:
        match term.field, term.operator:
            case None, _:
                return fields.ANY_TEXT.select(term)
            case "crate", ":" | "=":
                return In("id", await self._in_crates(term))
            case "library", ":" | "=":
                return In("library_id", self._named(term, await library_names(self.workspace)))
            case "outdated", ":" | "=" if term.text.lower() in _YES_OR_NO:
                return await self.outdated(_YES_OR_NO[term.text.lower()])
        typed = f"{term.field}{term.operator}{term.text}"
        if known := fields.named(term.field or ""):
            try:
                return known.select(term)
            except ValueError:
                self.notes.append(f"“{typed}” was searched for as plain words. {term.field} takes: {known.hint}.")
        else:
            self.notes.append(f"No field is called “{term.field}”, so “{typed}” was searched for as plain words.")
        return starts_words(typed)

    def _named(self, term: Term, names: dict[str, str], whole_only: Sequence[str] = ()) -> list[str]:
        """The ids of the things with just that name or, if there are none, with words that start so."""
        wanted, prefixes = sort_text(term.text), typed_words(term.text)
        ids = [id for id, name in names.items() if name == wanted]
        if not ids and prefixes and term.operator == ":":
            ids = [id for id, name in names.items() if all(f" {prefix}" in f" {name}" for prefix in prefixes)]
            ids = [id for id in ids if id not in whole_only]
        if not ids:
            self.notes.append(f"No {term.field} is called “{term.text}”.")
        return ids

    async def _in_crates(self, term: Term) -> list[str]:
        models, own = self.workspace.models, self.workspace.own
        rows = await models.select(CRATES, ["id", "name", "parent_id", "kind"], [own])
        # Otherwise a search for `-crate:friday`, once saved as "Not on Friday", would name itself.
        searches = [id for id, _, _, kind in rows if kind == "search"]
        ids = found = set(self._named(term, {id: name for id, name, _, _ in rows}, whole_only=searches))
        while found := {id for id, _, parent_id, _ in rows if parent_id in found} - ids:
            ids = ids | found
        crates = await self.workspace.rows(CRATES, sorted(ids))
        return list({track_id for crate in crates.values() for track_id in await self._track_ids(crate)})

    async def _track_ids(self, crate: Crate) -> Sequence[str]:
        if crate.search is None:
            return crate.track_ids
        if crate.id not in self._saved:
            if len(self._saved) == MAX_SAVED_SEARCHES:
                raise invalid("search_too_deep", f"A search can draw on at most {MAX_SAVED_SEARCHES} saved searches.")
            self._saved[crate.id] = []  # A saved search that names itself finds nothing there.
            self._saved[crate.id] = await self.run_saved(crate.search, self)
        return self._saved[crate.id]


async def library_names(workspace: Workspace) -> dict[str, str]:
    """By id, as they are sorted."""
    return dict(await workspace.models.select(LIBRARIES, ["id", "name"], [await workspace.visible("id")]))


def all_of(conditions: Sequence[Condition]) -> AllOf:
    """Without needless nesting, which would hide from a store the conditions that it can answer together."""
    parts: list[Condition] = []
    for condition in conditions:
        while isinstance(condition, AnyOf) and len(condition.options) == 1:
            condition = condition.options[0]
        parts += all_of(condition.parts).parts if isinstance(condition, AllOf) else [condition]
    return AllOf(parts)


def _without_punctuation(parts: Sequence[Query]) -> list[Query]:
    """The dash in `Moss - Night Bus` is passed over. The band `!!!` is not, unless other words stand beside it."""
    plain = [part for part in parts if isinstance(part, Term) and not part.field]
    has_letters = not all(is_punctuation(term.text) for term in plain)
    passed_over = [term for term in plain if is_punctuation(term.text) and (has_letters or len(term.text) < 2)]
    return [part for part in parts if part not in passed_over] or list(parts)
