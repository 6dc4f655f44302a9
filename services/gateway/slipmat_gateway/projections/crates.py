"""Crates, saved searches and their folders."""

from collections.abc import Iterator

from slipmat_gateway.read_models.store import Change, Drop, Fold, Is, Put, Table, Write
from slipmat_gateway.search_words import sort_text
from slipmat_shared.contracts.crate_facts import CrateCreated, CrateEvent, CrateFact, CrateRestored, evolve
from slipmat_shared.contracts.crates import Crate
from slipmat_shared.contracts.format_1 import CrateSnapshot
from slipmat_shared.contracts.messages import Record
from slipmat_shared.messaging import routes

CRATES = Table(
    "crates",
    Crate,
    columns=("name", "kind", "parent_id"),
    values=lambda crate: {"name": sort_text(crate.name), "kind": crate.kind.value, "parent_id": crate.parent_id or ""},
    indexes=(("name",),),
    version=2,
)


def project_crate(record: Record[CrateEvent]) -> Iterator[Change]:
    event, id = record.event, record.aggregate_id

    def fold(crate: Crate | None) -> Iterator[Write]:
        # A deleted crate has no row. It needs none, since `CrateRestored` carries it whole.
        if crate or isinstance(event, CrateSnapshot | CrateCreated | CrateRestored):
            crate = evolve(crate, event)
            yield Drop(CRATES, [Is("id", id)]) if crate.deleted else Put(CRATES, id, record.workspace, crate)

    yield Fold(CRATES, id, fold)


TABLES = (CRATES,)
ROUTES: routes.Table = {CrateSnapshot: project_crate, CrateFact: project_crate}
