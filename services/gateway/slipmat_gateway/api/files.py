"""A library's source files, and the state of each."""

from typing import Annotated

from litestar import get
from litestar.di import NamedDependency
from litestar.params import FromPath, QueryParameter
from msgspec import Struct

from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.libraries import LIBRARIES
from slipmat_gateway.workspace import Workspace
from slipmat_shared import paths
from slipmat_shared.contracts.files import FileState, ListFiles, SourceFile


class FileItem(Struct, kw_only=True):
    id: str
    """Also the id of its track or video, once it is imported."""
    path: str
    size_bytes: int
    modified_at: float
    state: FileState
    detail: str | None
    """Why it is unreadable."""


@get("/api/libraries/{id:str}/files")
async def list_files(
    workspace: NamedDependency[Workspace],
    id: FromPath[str],
    paging: NamedDependency[Paging],
    file_state: Annotated[FileState | None, QueryParameter(name="state")] = None,
) -> Page[FileItem]:
    """Folder by folder. `excluded` and `trashed` files were deleted from the catalog, and can be restored."""
    await workspace.row(LIBRARIES, id, "library")
    # Latin-1 carries any bytes through the cursor's text.
    after = paging.after and (str(paging.after[0]).encode("latin-1", "replace"), paging.after[1].replace("\0", ""))
    page = await workspace.send(ListFiles(id, file_state, paging.limit + 1, after))
    return paging.page([((file.path.decode("latin-1"), file.id), _item(file)) for file in page.files], page.total)


def _item(file: SourceFile) -> FileItem:
    return FileItem(
        id=file.id,
        path=paths.display(file.path),
        size_bytes=file.size_bytes,
        modified_at=file.modified_ns / 1e9,
        state=file.shown_state,
        detail=file.detail,
    )


ROUTES = (list_files,)
