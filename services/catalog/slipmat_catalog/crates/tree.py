"""Where a crate may go in the tree of folders."""

from slipmat_catalog.application import Catalog
from slipmat_shared.contracts.crates import MAX_CRATE_DEPTH, CrateKind
from slipmat_shared.errors import Refusal, invalid


def check_place(catalog: Catalog, workspace: str, crate_id: str, parent_id: str | None) -> None:
    depth = _height(catalog, workspace, crate_id)
    while parent_id is not None:
        parent = catalog.crate(workspace, parent_id).state
        if parent.kind is not CrateKind.FOLDER or parent.id == crate_id:
            raise invalid("bad_parent", "A crate can only go inside a folder, and a folder cannot go inside itself.")
        parent_id, depth = parent.parent_id, depth + 1
    if depth > MAX_CRATE_DEPTH:
        raise invalid("too_deep", f"Folders nest at most {MAX_CRATE_DEPTH} deep.")


def has_room(catalog: Catalog, workspace: str, crate_id: str, parent_id: str | None) -> bool:
    """A folder may have been deleted, or moved deep into the tree, since the crate was last in it."""
    try:
        check_place(catalog, workspace, crate_id, parent_id)
    except Refusal:
        return False
    return True


def _height(catalog: Catalog, workspace: str, crate_id: str) -> int:
    return 1 + max((_height(catalog, workspace, id) for id in catalog.child_crate_ids(workspace, crate_id)), default=0)
