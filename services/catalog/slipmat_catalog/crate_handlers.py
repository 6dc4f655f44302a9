"""Crates and the tree of folders that holds them."""

from msgspec import UNSET

from slipmat_catalog.application import Catalog
from slipmat_catalog.crate import CrateEntry
from slipmat_shared.contracts.crates import (
    MAX_CRATE_DEPTH,
    AddToCrate,
    ChangeCrate,
    Crate,
    CrateKind,
    CreateCrate,
    DeleteCrate,
)
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.errors import invalid, not_found
from slipmat_shared.messaging.routes import Table


def create(catalog: Catalog, caller: Caller, command: CreateCrate) -> Crate:
    crate = Crate(
        id=new_id(),
        revision=1,
        name=command.name,
        kind=command.kind,
        parent_id=command.parent_id,
        track_ids=command.track_ids,
        search=command.search,
        created_at=catalog.now(),
    )
    _check_place(catalog, caller.workspace, crate.id, crate.parent_id)
    _check_tracks(catalog, caller.workspace, set(crate.track_ids))
    catalog.save(CrateEntry.create(caller.workspace, crate))
    return crate


def change(catalog: Catalog, caller: Caller, command: ChangeCrate) -> Crate:
    entry = catalog.crate(caller.workspace, command.crate_id)
    entry.expect(command.expected_revision)
    changes = {name: value for name in ("name", "search") if (value := getattr(command, name)) is not None}
    if command.parent_id is not UNSET:
        _check_place(catalog, caller.workspace, entry.id, command.parent_id)
        changes["parent_id"] = command.parent_id
    if command.track_ids is not None:
        before, after = set(entry.state.track_ids), set(command.track_ids)
        _check_tracks(catalog, caller.workspace, after - before)
        hidden = {id for id in before - after if not catalog.has_track(caller.workspace, id)}
        changes["track_ids"] = entry.with_hidden(command.track_ids, hidden)
    entry.change(**changes)
    catalog.save(entry)
    return entry.state


def add_tracks(catalog: Catalog, caller: Caller, command: AddToCrate) -> Crate:
    entry = catalog.crate(caller.workspace, command.crate_id)
    _check_tracks(catalog, caller.workspace, set(command.track_ids))
    entry.add(command.track_ids)
    catalog.save(entry)
    return entry.state


def delete(catalog: Catalog, caller: Caller, command: DeleteCrate) -> None:
    entry = catalog.crate(caller.workspace, command.crate_id)
    for child_id in catalog.child_crate_ids(caller.workspace, entry.id):
        delete(catalog, caller, DeleteCrate(child_id))
    entry.delete()
    catalog.save(entry)


def _check_tracks(catalog: Catalog, workspace: str, track_ids: set[str]) -> None:
    if not all(catalog.has_track(workspace, id) for id in track_ids):
        raise not_found("track")


def _check_place(catalog: Catalog, workspace: str, crate_id: str, parent_id: str | None) -> None:
    depth = _height(catalog, workspace, crate_id)
    while parent_id is not None:
        parent = catalog.crate(workspace, parent_id).state
        if parent.kind is not CrateKind.FOLDER or parent.id == crate_id:
            raise invalid("bad_parent", "A crate can only go inside a folder, and a folder cannot go inside itself.")
        parent_id, depth = parent.parent_id, depth + 1
    if depth > MAX_CRATE_DEPTH:
        raise invalid("too_deep", f"Folders nest at most {MAX_CRATE_DEPTH} deep.")


def _height(catalog: Catalog, workspace: str, crate_id: str) -> int:
    return 1 + max((_height(catalog, workspace, id) for id in catalog.child_crate_ids(workspace, crate_id)), default=0)


ROUTES: Table = {CreateCrate: create, ChangeCrate: change, AddToCrate: add_tracks, DeleteCrate: delete}
