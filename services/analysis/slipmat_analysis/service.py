"""Runs the ledger and its dispatcher. Workers run apart from them: see `worker`."""

from slipmat_analysis.ledger import (
    aligning,
    dispatcher,
    effects,
    following,
    offline_libraries,
    presence,
    refreshing,
    requests,
    stage_leases,
)
from slipmat_analysis.ledger.application import Ledger
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging import operations
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import together


def host(ledger: Ledger) -> Host:
    tables = (
        requests.ROUTES,
        stage_leases.ROUTES,
        following.ROUTES,
        effects.ROUTES,
        presence.ROUTES,
        aligning.ROUTES,
        operations.ROUTES,
    )
    return Host(ledger, tables, follows=(Source.CATALOG, Source.GATEWAY))


async def run(ledger: Ledger, bus: Bus) -> None:
    await together(
        host(ledger).run(bus),
        dispatcher.run(ledger, bus),
        offline_libraries.run(ledger, bus),
        refreshing.run(ledger, bus),
    )
