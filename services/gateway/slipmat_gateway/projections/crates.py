"""Crates, saved searches and their folders."""

from collections.abc import Iterator

from slipmat_gateway.read_models.store import Change, Drop, Is, Put, Table
from slipmat_gateway.search_words import sort_text
from slipmat_shared.contracts.crates import Crate, CrateEvent
from slipmat_shared.contracts.messages import Record
from slipmat_shared.messaging import routes

CRATES = Table("crates", Crate, ("name",), lambda crate: {"name": sort_text(crate.name)}, indexes=(("name",),))


def project_crate(record: Record[CrateEvent]) -> Iterator[Change]:
    crate = record.event.crate
    yield Drop(CRATES, [Is("id", crate.id)]) if crate.deleted else Put(CRATES, crate.id, record.workspace, crate)


TABLES = (CRATES,)
ROUTES: routes.Table = {CrateEvent: project_crate}
