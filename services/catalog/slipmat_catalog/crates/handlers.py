"""People's work on crates, and crates as they used to be."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import groupby, islice

from msgspec import UNSET

from slipmat_catalog.application import HISTORY_LINES, Catalog
from slipmat_catalog.crates import sentences, undoing
from slipmat_catalog.crates.aggregate import CrateAggregate
from slipmat_catalog.crates.tree import check_place
from slipmat_catalog.wording import quoted
from slipmat_shared.contracts.crates import (
    AddToCrate,
    ChangeCrate,
    Crate,
    CrateHistory,
    CrateKind,
    CrateMoment,
    CreateCrate,
    DeleteCrate,
    ListCrates,
    ListRemovedCrates,
    MoveEntries,
    PutCrateBack,
    ReadEarlierCrate,
    RemovedCrate,
    RemoveEntries,
    RestoreCrate,
)
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.errors import Refusal, not_found
from slipmat_shared.messaging.routes import Table


def create(catalog: Catalog, caller: Caller, command: CreateCrate) -> Crate:
    state = Crate(
        id=new_id(),
        revision=1,
        name=command.name,
        kind=command.kind,
        parent_id=command.parent_id,
        search=command.search,
        created_at=catalog.now(),
    )
    check_place(catalog, caller.workspace, state.id, state.parent_id)
    _check_tracks(catalog, caller.workspace, command.track_ids)
    return _save(catalog, caller, CrateAggregate.create(caller.workspace, state, command.track_ids))


def change(catalog: Catalog, caller: Caller, command: ChangeCrate) -> Crate:
    crate, listed = catalog.crate(caller.workspace, command.crate_id), None
    given = [name for name in ("name", "search", "track_ids") if getattr(command, name) is not None]
    if command.parent_id is not UNSET:
        given.append("parent_id")
        check_place(catalog, caller.workspace, crate.id, command.parent_id)
    catalog.expect(crate, command.expected_revision, lambda state: [getattr(state, name) for name in given])
    if command.track_ids is not None:
        held = set(crate.state.track_ids)
        _check_tracks(catalog, caller.workspace, set(command.track_ids) - held)
        hidden = catalog.unknown_tracks(caller.workspace, held - set(command.track_ids))
        listed = crate.entries_for(command.track_ids, hidden)
    crate.change(name=command.name, parent_id=command.parent_id, search=command.search, listed=listed)
    return _save(catalog, caller, crate)


def add_tracks(catalog: Catalog, caller: Caller, command: AddToCrate) -> Crate:
    crate = catalog.crate(caller.workspace, command.crate_id)
    _check_tracks(catalog, caller.workspace, command.track_ids)
    crate.add(command.track_ids, command.before, repeat=command.repeat)
    return _save(catalog, caller, crate)


def move_entries(catalog: Catalog, caller: Caller, command: MoveEntries) -> Crate:
    crate = catalog.crate(caller.workspace, command.crate_id)
    crate.move(set(command.entry_ids), command.before)
    return _save(catalog, caller, crate)


def remove_entries(catalog: Catalog, caller: Caller, command: RemoveEntries) -> Crate:
    crate = catalog.crate(caller.workspace, command.crate_id)
    crate.remove(set(command.entry_ids))
    return _save(catalog, caller, crate)


def delete(catalog: Catalog, caller: Caller, command: DeleteCrate) -> None:
    top = catalog.crate(caller.workspace, command.crate_id)
    crates = list(_innermost_first(catalog, top))
    for crate in crates:
        crate.delete()
    summary = f"Deleted the folder {quoted(top.state.name)}" if len(crates) > 1 else None
    catalog.save_action(caller, *crates, summary=summary)


def restore(catalog: Catalog, caller: Caller, command: RestoreCrate) -> Crate:
    crate = catalog.get(CrateAggregate, command.crate_id, caller.workspace)
    if crate.state.deleted:
        inside = catalog.database.execute(
            "SELECT inside.id FROM removed_crates AS inside JOIN removed_crates AS folder "
            "ON inside.parent_id = folder.id AND inside.removed_at = folder.removed_at WHERE folder.id = ?",
            crate.id,
        )
        undoing.restore(catalog, crate)
        summary = f"Restored the folder {quoted(crate.state.name)}" if inside else None
        catalog.save_action(caller, crate, summary=summary)
        for (id,) in inside:
            restore(catalog, caller, RestoreCrate(id))
    return crate.state


def list_crates(catalog: Catalog, caller: Caller, _query: ListCrates) -> list[Crate]:
    return [crate.state for crate in catalog.crates(caller.workspace)]


def list_removed(catalog: Catalog, caller: Caller, _query: ListRemovedCrates) -> list[RemovedCrate]:
    """A folder stands for the crates that went with it."""
    rows = catalog.database.execute(
        "SELECT id, name, kind, tracks, removed_at FROM removed_crates AS crate WHERE workspace = ? AND NOT EXISTS ("
        "SELECT 1 FROM removed_crates AS folder WHERE folder.id = crate.parent_id "
        "AND folder.removed_at = crate.removed_at) ORDER BY removed_at DESC, id",
        caller.workspace,
    )
    return [
        RemovedCrate(id=id, name=name, kind=CrateKind(kind), tracks=tracks, removed_at=datetime.fromtimestamp(at, UTC))
        for id, name, kind, tracks, at in rows
    ]


def read_earlier(catalog: Catalog, caller: Caller, query: ReadEarlierCrate | PutCrateBack) -> Crate:
    records, when = catalog.records(catalog.crate(caller.workspace, query.crate_id)), query.when
    revision = when.revision or 0
    if when.at is not None:
        revision = max((record.event.revision for record in records if record.at <= when.at), default=0)
    if not (earlier := CrateAggregate.at_revision(records, revision)):
        raise Refusal(404, "not_yet_created", "The crate did not exist yet at that time.")
    return earlier.state


def put_back(catalog: Catalog, caller: Caller, command: PutCrateBack) -> Crate:
    crate, earlier = catalog.crate(caller.workspace, command.crate_id), read_earlier(catalog, caller, command)
    crate.change(name=earlier.name, search=earlier.search, listed=crate.entries_for(earlier.track_ids))
    catalog.save_action(caller, crate, summary="Put back as it was earlier")
    return crate.state


def history(catalog: Catalog, caller: Caller, query: CrateHistory) -> list[CrateMoment]:
    records = catalog.records(catalog.crate(caller.workspace, query.crate_id))
    revisions = groupby(reversed(records), key=lambda record: (record.event.revision, record.at))
    name_of, moments = cache(catalog.track_name), []
    for (revision, at), group in islice(revisions, HISTORY_LINES):
        together = list(group)[::-1]
        moment = CrateMoment(
            summary=sentences.describe([record.event for record in together], name_of),
            action=getattr(together[0].event, "action", None),
            at=datetime.fromtimestamp(at, UTC),
            user=together[0].user,
            revision=revision,
        )
        moments.append(moment)
    return moments


def _save(catalog: Catalog, caller: Caller, crate: CrateAggregate) -> Crate:
    catalog.save_action(caller, crate)
    return crate.state


def _innermost_first(catalog: Catalog, crate: CrateAggregate) -> Iterator[CrateAggregate]:
    for id in catalog.child_crate_ids(crate.workspace, crate.id):
        yield from _innermost_first(catalog, catalog.crate(crate.workspace, id))
    yield crate


def _check_tracks(catalog: Catalog, workspace: str, track_ids: Iterable[str]) -> None:
    if catalog.unknown_tracks(workspace, track_ids):
        raise not_found("track")


ROUTES: Table = {
    CreateCrate: create,
    ChangeCrate: change,
    AddToCrate: add_tracks,
    MoveEntries: move_entries,
    RemoveEntries: remove_entries,
    DeleteCrate: delete,
    RestoreCrate: restore,
    ListCrates: list_crates,
    ListRemovedCrates: list_removed,
    ReadEarlierCrate: read_earlier,
    PutCrateBack: put_back,
    CrateHistory: history,
}
