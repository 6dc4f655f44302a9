"""Runs links again: when a source's files have changed, when the gateway says that a set has, or on request."""

import asyncio
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from slipmat_exchange import tasks
from slipmat_exchange.application import Exchange
from slipmat_exchange.in_step import links
from slipmat_shared.contracts.club import NO_INPUT, ImportCollection
from slipmat_shared.contracts.links import Link, ListLinks, RemoveLink, RunLink
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.loops import repeat
from slipmat_shared.messaging.routes import Table
from slipmat_shared.slow_disks import on_disk

LOOK_SECONDS = 5


async def watch_sources(exchange: Exchange) -> None:
    last_look: dict[str, str | None] = {}

    async def look() -> None:
        for link in await asyncio.to_thread(links.all_of, exchange):
            if isinstance(link.transfer, ImportCollection):
                with suppress(TimeoutError, Refusal):  # it is tried again at the next look
                    stamp = await on_disk(link.path, links.stamp_of_source, Path(link.path))
                    # A program writes its files one after another, so they have to stay as they are for a moment.
                    is_still, last_look[link.id] = stamp == last_look.get(link.id), stamp
                    if is_still and stamp not in (None, link.seen):
                        await asyncio.to_thread(_read_again, exchange, link, stamp)

    await repeat("watch linked sources", look, LOOK_SECONDS)


def _read_again(exchange: Exchange, link: Link, stamp: str | None) -> None:
    with exchange.transaction():
        if all(row.id != link.operation_id for row in exchange.tasks.waiting(link.caller.workspace)):
            run_link(exchange, link.caller, RunLink(link.id, NO_INPUT, stamp))


def run_link(exchange: Exchange, caller: Caller, command: RunLink) -> str:
    link = links.get(exchange, caller.workspace, command.link_id)
    caller = replace(caller, action=caller.action or new_id())
    if isinstance(link.transfer, ImportCollection):
        operation_id = tasks.start(
            exchange, caller, tasks.IMPORT, replace(link.transfer, input_id=NO_INPUT, link=False)
        )
    else:
        again = replace(link.transfer, input_id=command.input_id, kept_set=None, is_repeat=True)
        operation_id = tasks.start(exchange, caller, tasks.EXPORT, again)
    links.save(exchange, replace(link, operation_id=operation_id, seen=command.seen or link.seen))
    return operation_id


def list_links(exchange: Exchange, caller: Caller, query: ListLinks) -> list[Link]:
    return links.all_of(exchange, None if query.everybodys else caller.workspace)


def remove_link(exchange: Exchange, caller: Caller, command: RemoveLink) -> None:
    link = links.get(exchange, caller.workspace, command.link_id)
    exchange.database.execute("DELETE FROM links WHERE id = ?", link.id)


ROUTES: Table = {ListLinks: list_links, RemoveLink: remove_link, RunLink: run_link}
