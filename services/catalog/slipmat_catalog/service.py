"""Runs the catalog."""

from slipmat_catalog import old_transfers, preferences
from slipmat_catalog.activity import handlers as activity
from slipmat_catalog.activity.undo import UNDO
from slipmat_catalog.application import Catalog
from slipmat_catalog.crates import handlers as crates
from slipmat_catalog.crates import playlists
from slipmat_catalog.cue_templates import handlers as cue_templates
from slipmat_catalog.duplicates import handlers as duplicates
from slipmat_catalog.gigs import handlers as gigs
from slipmat_catalog.intake import handlers as intake
from slipmat_catalog.intake import written_tags
from slipmat_catalog.tracks import answering, auditing, history, predictions, tidying
from slipmat_catalog.tracks import handlers as tracks
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging import operations
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import together
from slipmat_shared.messaging.task_runner import TaskRunner

TASKS = (
    tracks.BULK_EDIT,
    predictions.ANSWER_OFFERS,
    auditing.CHOOSE_SIDES,
    cue_templates.APPLY_TEMPLATE,
    *tidying.TASKS,
    *duplicates.TASKS,
    UNDO,
)


def host(catalog: Catalog) -> Host:
    modules = (
        intake,
        written_tags,
        tidying,
        tracks,
        cue_templates,
        predictions,
        history,
        answering,
        auditing,
        crates,
        playlists,
        gigs,
        duplicates,
        activity,
        preferences,
        operations,
    )
    tables = [module.ROUTES for module in modules]
    return Host(catalog, tables, follows=(Source.LIBRARY, Source.EXCHANGE, Source.ANALYSIS, Source.GATEWAY))


async def run(catalog: Catalog, bus: Bus) -> None:
    await together(host(catalog).run(bus), TaskRunner(catalog, TASKS, bus).run(), old_transfers.hand_over(catalog, bus))
