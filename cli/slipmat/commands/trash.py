"""`slipmat trash`: removed tracks and videos, and the files that went with them."""

import sys
from typing import TYPE_CHECKING, Any

import click

from slipmat.api_commands import Output, api_command, follow
from slipmat.commands.library import left_lines, restore_entries

if TYPE_CHECKING:
    from slipmat.client import Api


@click.group()
def trash() -> None:
    """List and restore what was removed, or empty the trash."""


@api_command(trash, "list")
def list_trash(api: "Api") -> Output:
    """List what can be restored, the latest first. A kept file is still at its path."""
    items = list(api.items("/api/trash"))
    lines = [
        f"{item['id']}  {(item['removed_at'] or '')[:10]:<10}  {item['file']:<7}  {item['path']}" for item in items
    ]
    return items, [*lines, _summary_line(api.get("/api/trash/summary"))]


@api_command(trash, "summary")
def summary(api: "Api") -> Output:
    """Show how much the trash holds."""
    found = api.get("/api/trash/summary")
    return found, [_summary_line(found)]


@api_command(trash, "restore")
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Restore everything.")
def restore(api: "Api", ids: tuple[str, ...], everything: bool) -> Output:
    """Put files back at their paths, and tracks back in the library with all their work."""
    return restore_entries(api, _selection(ids, everything))


@api_command(trash, "empty")
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every file in the trash.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask, even in a terminal.")
def empty(api: "Api", ids: tuple[str, ...], everything: bool, yes: bool) -> Output:
    """Delete trashed files for good. Files that were kept at their paths are never touched."""
    selection, held = _selection(ids, everything), api.get("/api/trash/summary")
    if not yes and sys.stdin.isatty():
        what = f"{held['files']:,} files ({held['bytes']:,} bytes)" if everything else "these files"
        click.confirm(f"Delete {what} for good?", abort=True, err=True)
    ended = follow(api, api.post("/api/trash/empty", selection | {"as_of": held["as_of"]})["operation"])
    if not (result := ended["result"]):
        return ended, [f"{ended['detail']} ({ended['reason']})"]
    return ended, [*left_lines(result), f"Deleted {result['removed']:,}, and freed {result['removed_bytes']:,} bytes."]


def _selection(ids: tuple[str, ...], everything: bool) -> dict[str, Any]:
    if everything == bool(ids):
        raise click.UsageError("Give ids, or --all.")
    return {"all": True} if everything else {"ids": ids}


def _summary_line(held: Any) -> str:
    return f"{held['entries']:,} can be restored. Files in the trash: {held['files']:,}, of {held['bytes']:,} bytes."
