"""`slipmat activity` and `slipmat undo`."""

from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import quote

import click

from slipmat.api_commands import Output, api_command, follow
from slipmat_shared.errors import conflict

if TYPE_CHECKING:
    from slipmat.client import Api

_commands = click.Group()


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


@api_command(_commands, "activity")
@click.option("--limit", type=click.IntRange(min=1), default=30, show_default=True, help="Print at most this many.")
def activity(api: "Api", limit: int) -> Output:
    """List what people have done, the latest first. `slipmat undo` takes the ids."""
    actions = list(islice(api.items("/api/activity"), limit))
    notes = ("" if a["undoable"] else " [undone]" if a["undone"] else " [final]" for a in actions)
    lines = [f"{a['id']}  {local_time(a['at'])}  {a['summary']}{note}" for a, note in zip(actions, notes, strict=True)]
    return actions, lines or ["Nothing has been done yet."]


@api_command(_commands, "undo")
@click.argument("id", required=False)
@click.option("--redo", is_flag=True, help="Take back your latest undo.")
def undo(api: "Api", id: str | None, redo: bool) -> Output:
    """Undo the action ID, or else your latest. Later work stays. If any was in the way, it exits with 1."""
    if id and redo:
        raise click.UsageError("To redo a particular action, give the id of its undo, without --redo.")
    if not id:
        step = "redo" if redo else "undo"
        if not (found := api.get("/api/activity", mine=True, next=step)["items"]):
            raise conflict(f"nothing_to_{step}", f"There is nothing to {step}.")
        id = found[0]["id"]
    ended = follow(api, api.post(f"/api/activity/{quote(id, safe='')}/undo")["operation"])
    if not (result := ended["result"]):
        return ended, [f"{ended['detail']} ({ended['reason']})"]
    lines = [result["summary"] if result["action"] else "Nothing was changed."]
    lines += [f"Left: {remark['name']}: {remark['what']}" for remark in result["left"]]
    if unnamed := result["left_total"] - len(result["left"]):
        lines.append(f"Left {unnamed:,} more.")
    return ended, lines
