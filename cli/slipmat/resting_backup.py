"""A backup's stores, opened without running anything, once every service has heard all that the others had to say."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from slipmat.data_folder import DataFolder
from slipmat_analysis import service as analysis
from slipmat_analysis.ledger import stage_leases
from slipmat_analysis.ledger.application import Ledger
from slipmat_catalog import service as catalog
from slipmat_catalog.application import Catalog
from slipmat_exchange import service as exchange
from slipmat_exchange.application import Exchange
from slipmat_gateway.application import Gateway
from slipmat_indexer import service as indexer
from slipmat_indexer.application import Indexer
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_library import service as library
from slipmat_library.application import LibraryService
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import conflict
from slipmat_shared.messaging.host import Host
from slipmat_shared.settings import Settings
from slipmat_shared.storage.service import Service
from slipmat_shared.storage.sqlite import SqliteDatabase


class Stores(NamedTuple):
    """In the order in which they move. The ledger is last, since its rows set workers going."""

    library: LibraryService
    catalog: Catalog
    exchange: Exchange
    indexer: Indexer
    gateway: Gateway
    ledger: Ledger


@contextmanager
def opened(folder: DataFolder) -> Iterator[Stores]:
    """No loop runs, so nothing outside the folder is touched, and opening it again changes nothing."""
    settings = Settings(data_dir=folder.path, watch=False)
    with ExitStack() as stack:
        databases = {name: stack.enter_context(closing(SqliteDatabase(folder.log(name)))) for name in Source}
        stores = Stores(
            LibraryService(databases[Source.LIBRARY], settings),
            Catalog(databases[Source.CATALOG], settings),
            Exchange(databases[Source.EXCHANGE], settings),
            Indexer(databases[Source.INDEXER], settings, stack.enter_context(closing(EdgeVectors(folder.vectors)))),
            Gateway(databases[Source.GATEWAY], settings),
            Ledger(databases[Source.ANALYSIS], settings),
        )
        stage_leases.take_over(stores.ledger)
        _settle(stores)
        if _is_busy(stores):
            detail = (
                "This backup was made during a scan, a transfer or other long work, or holds parked work. Make another "
                "while Slipmat is idle. If it is all that you have, restore it on this computer first."
            )
            raise conflict("backup_busy", detail)
        yield stores


def _settle(stores: Stores) -> None:
    by_source = {service.source: service for service in stores}
    hosts = (
        library.host(stores.library),
        catalog.host(stores.catalog),
        exchange.host(stores.exchange),
        indexer.host(stores.indexer),
        analysis.host(stores.ledger),
    )
    while sum(_deliver(host, by_source[source]) for host in hosts for source in host.follows):
        pass


def _deliver(host: Host, source: Service) -> bool:
    """False if there was nothing new."""
    batch = source.read_log(host.followed_through(source.source))
    if batch.through > batch.after:
        host.consume(batch)
    return batch.through > batch.after


def _is_busy(stores: Stores) -> bool:
    claimed = any(entry.state.claim for entry in stores.library.libraries())
    return claimed or any(service.tasks.waiting() or service.parked.all() for service in stores)
