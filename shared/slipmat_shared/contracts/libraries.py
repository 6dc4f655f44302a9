"""Libraries: registered folders."""

from slipmat_shared.contracts.messages import Query


class LibraryRoot(Query[bytes], tag="library.library_root", frozen=True):
    """Where a library's folder is now."""

    library_id: str
