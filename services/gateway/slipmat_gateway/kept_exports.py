"""Exports that are kept current. The gateway watches them, since only its read models know what a search holds."""

import os
import time
from contextlib import suppress

from slipmat_gateway import transfer_files
from slipmat_gateway.identity.sign_in import Identity
from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.responses import Accepted
from slipmat_gateway.setlists import SetRequest, digest_of
from slipmat_gateway.workspace import Backend, Workspace
from slipmat_shared.contracts.club import ExportTracks, Setlist
from slipmat_shared.contracts.links import Link, ListLinks, RunLink
from slipmat_shared.contracts.messages import NOBODY, Source
from slipmat_shared.contracts.operations import OperationStatus
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.messaging.loops import repeat
from slipmat_shared.slow_disks import on_disk

LOOK_SECONDS = 5
LONGEST_WAIT_SECONDS = 300
"""A long analysis never lets the catalog rest, and an export does not wait for its end."""


async def run(backend: Backend) -> None:
    last_position, last_rest = -1, time.monotonic()
    checked_through: dict[str, int] = {}

    async def look() -> None:
        nonlocal last_position, last_rest
        position = await backend.projector.position(Source.CATALOG)
        is_resting, last_position = position == last_position, position
        if not is_resting and time.monotonic() < last_rest + LONGEST_WAIT_SECONDS:
            return
        last_rest = time.monotonic()
        for link in await backend.bus.ask(NOBODY, ListLinks(everybodys=True)):
            is_due = isinstance(link.transfer, ExportTracks) and checked_through.get(link.id) != position
            if is_due and await _bring_up_to_date(backend, link):
                checked_through[link.id] = position

    await repeat("keep exports current", look, LOOK_SECONDS)


async def set_now(workspace: Workspace, link: Link) -> tuple[Setlist, str]:
    """The link's set, without the crates and tracks that have gone since, and its digest."""
    assert isinstance(link.transfer, ExportTracks)
    kept = link.transfer.kept_set
    assert kept
    request = SetRequest(search=kept.search)
    if kept.crate_ids:
        request.crate_ids = list(await workspace.rows(CRATES, kept.crate_ids))
        if not request.crate_ids:
            raise invalid("no_tracks", "The crates of this export have been removed.")
    if kept.track_ids:
        existing = await workspace.rows(TRACKS, kept.track_ids)
        request.track_ids = [id for id in kept.track_ids if id in existing]
    setlist = await request.setlist(workspace)
    return setlist, await digest_of(workspace, setlist)


async def export_again(workspace: Workspace, link: Link, setlist: Setlist, digest: str) -> Accepted:
    content = transfer_files.encoded(setlist)
    return await transfer_files.start(workspace, content, lambda id: RunLink(link.id, id, digest))


async def _bring_up_to_date(backend: Backend, link: Link) -> bool:
    """False if that has to wait, for the export before it or for a drive."""
    owner = Identity(user=link.caller.user or "", name="", workspace=link.caller.workspace, admin=False)
    workspace = Workspace(backend, owner)
    with suppress(TimeoutError):
        if await on_disk(link.path, os.path.isdir, link.path):
            try:
                last_run = await workspace.operation(link.operation_id)
                if last_run.status is OperationStatus.RUNNING:
                    return False
                setlist, digest = await set_now(workspace, link)
                if digest != link.seen or last_run.reason == "interrupted":
                    await export_again(workspace, link, setlist, digest)
            except Refusal as refusal:
                return refusal.reason == "no_tracks"  # an empty set leaves the last export as it is
            return True
    return False
