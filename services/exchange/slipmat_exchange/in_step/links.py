"""Links: sources that are read again when they change, and exports that are kept current."""

import os
from pathlib import Path

import msgspec

from slipmat_exchange.application import Exchange
from slipmat_exchange.in_step.exported_tracks import digest
from slipmat_exchange.transfer import Transfer
from slipmat_shared.contracts.club import ExportTracks, ImportCollection
from slipmat_shared.contracts.links import Link
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.errors import not_found


def add(transfer: Transfer, command: ImportCollection | ExportTracks, path: str, program: str, seen: str) -> None:
    """A path has one link of each kind, so linking it again replaces its options."""
    kind = command.to if isinstance(command, ExportTracks) else "import"
    link = Link(
        id=digest(f"{transfer.workspace}/{kind}/{os.path.realpath(path)}"),
        caller=Caller(transfer.workspace, transfer.task.caller.user),
        path=path,
        program=program,
        transfer=command,
        seen=seen,
        operation_id=transfer.task.id,
    )
    with transfer.task.transaction():
        save(transfer.exchange, link)


def save(exchange: Exchange, link: Link) -> None:
    exchange.database.execute(
        "INSERT INTO links (id, workspace, state) VALUES (?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET state = excluded.state",
        link.id,
        link.caller.workspace,
        msgspec.json.encode(link),
    )


def all_of(exchange: Exchange, workspace: str | None = None) -> list[Link]:
    where, parameters = ("WHERE workspace = ?", [workspace]) if workspace else ("", [])
    rows = exchange.database.execute(f"SELECT state FROM links {where}", *parameters)
    return sorted((msgspec.json.decode(state, type=Link) for (state,) in rows), key=lambda link: link.path)


def get(exchange: Exchange, workspace: str, id: str) -> Link:
    rows = exchange.database.execute("SELECT state FROM links WHERE id = ? AND workspace = ?", id, workspace)
    if not rows:
        raise not_found("link")
    return msgspec.json.decode(rows[0][0], type=Link)


def stamp_of_source(path: Path) -> str | None:
    """It changes whenever one of the library's files does. None while there is no library at the path."""
    # Imported here, since the readers' libraries would slow every start.
    from slipmat_formats.program import Source
    from slipmat_formats.programs import PROGRAMS

    source = Source(path)
    try:
        program = next((program for program in PROGRAMS if program.recognises(source)), None)
        files = [(file, file.stat()) for file in program.files(source)] if program else []
    except OSError:
        return None
    return digest(repr([(str(file), stat.st_size, stat.st_mtime_ns) for file, stat in files])) if files else None
