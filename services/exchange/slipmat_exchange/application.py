"""The exchange's store. Its log holds the transfers' operations; tracks and crates stay with the catalog."""

from slipmat_shared.contracts.messages import Source
from slipmat_shared.storage.service import Service


class Exchange(Service):
    source = Source.EXCHANGE
