"""Gathers what the services and the projector have parked for one workspace."""

import asyncio
from itertools import pairwise

from msgspec import Struct

from slipmat_gateway.projections.operations import OwnedOperation
from slipmat_gateway.projector import Projector, wait_until
from slipmat_shared.contracts.messages import Caller, Source
from slipmat_shared.contracts.operations import DOWNSTREAM
from slipmat_shared.contracts.parked import AT_ONCE, ListParked, Parked, RetryParked
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import Bus

ASK_SECONDS = 2
RETRY_WAIT_SECONDS = 20


class ParkedList(Struct):
    items: list[Parked]
    unreachable: list[Source]
    """Services that did not answer, and so may have more."""


async def gather(bus: Bus, projector: Projector, caller: Caller) -> ParkedList:
    found = ParkedList(await projector.parked(caller.workspace), [])

    async def ask(service: Source) -> None:
        try:
            items, _ = await bus.send(caller, ListParked(), receiver=service, timeout=ASK_SECONDS)
            found.items.extend(items)
        except Refusal:
            found.unreachable.append(service)

    await asyncio.gather(*map(ask, Source))
    return ParkedList(sorted(found.items, key=lambda parked: parked.since), sorted(found.unreachable))


async def retry(bus: Bus, projector: Projector, caller: Caller) -> ParkedList:
    """Returns what is still parked once everything has had another try, or the wait is over."""
    await projector.ask_to_retry(caller.workspace)
    # A service that does not answer is named in the result.
    asked = (bus.send(caller, RetryParked(), receiver=service, timeout=ASK_SECONDS) for service in Source)
    await asyncio.gather(*asked, return_exceptions=True)

    async def all_tried() -> bool:
        return all(parked.retry_at != AT_ONCE for parked in (await gather(bus, projector, caller)).items)

    await wait_until(all_tried, RETRY_WAIT_SECONDS)
    return await gather(bus, projector, caller)


def holds_up(parked: Parked, owned: OwnedOperation) -> bool:
    """Whether the operation's events must pass the place where this one is parked."""
    chain = (owned.owner, *DOWNSTREAM[owned.owner])
    if parked.service is Source.GATEWAY:
        return parked.source in chain
    if parked.service is owned.owner is Source.LIBRARY:
        return parked.source is Source.CATALOG and owned.operation.kind != "scan"  # it waits for the catalog's answer
    return (parked.source, parked.service) in list(pairwise(chain))


def explain(parked: Parked) -> str:
    return (
        f"It is waiting, because the {parked.service} service could not handle an event. {parked.detail} "
        "Nothing is lost: it goes on by itself once the cause is mended. `slipmat parked` shows more."
    )
