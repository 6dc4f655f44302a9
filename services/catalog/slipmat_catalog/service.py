"""Runs the catalog."""

from slipmat_catalog import crate_handlers, track_handlers
from slipmat_catalog.application import Catalog
from slipmat_catalog.club import handlers as club
from slipmat_catalog.intake import handlers as intake
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging import operations
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import together


def host(catalog: Catalog) -> Host:
    tables = (intake.ROUTES, track_handlers.ROUTES, crate_handlers.ROUTES, club.ROUTES, operations.ROUTES)
    return Host(catalog, tables, follows=(Source.LIBRARY, Source.ANALYSIS, Source.GATEWAY))


async def run(catalog: Catalog, bus: Bus) -> None:
    await together(host(catalog).run(bus), club.run(catalog, bus))
