"""`slipmat delete`: through the same guard as the API, and safe to interrupt."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from slipmat.commands.library import left_lines
from slipmat.terminal import json_option, print_json, print_lines

if TYPE_CHECKING:
    from slipmat.client import Api


@click.command()
@click.argument("track_ids", nargs=-1)
@click.option("--album", "album_id", metavar="ID", help="An album's tracks.")
@click.option("--video", "video_ids", metavar="ID", multiple=True, help="A movie or video.")
@click.option("--delete-files", "--files", is_flag=True, help="Also delete the files. This cannot be undone.")
@click.option("--trash", is_flag=True, help="Move the files to the trash, from where they can be restored.")
@click.option("--preview", is_flag=True, help="Run the checks, and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask, even in a terminal.")
@json_option
def delete(preview: bool, yes: bool, as_json: bool, **request: Any) -> None:
    """Remove tracks, an album or videos from the catalog. Only --delete-files cannot be undone."""
    from slipmat.client import connect

    if not (request["track_ids"] or request["album_id"] or request["video_ids"]):
        raise click.UsageError("Give track ids, --album or --video.")
    request["delete_files"] |= request["trash"]
    # The services that this command may have started shut down first, with signals still held off.
    with ExitStack() as outermost, connect() as api:
        if preview:
            found = api.post("/api/deletions/preview", request)
            if as_json:
                print_json(found)
            else:
                print_lines(_preview_lines(found))
            raise SystemExit(1 if found["refusal"] else 0)
        if request["delete_files"] and not request["trash"] and not yes and sys.stdin.isatty():
            found = api.post("/api/deletions/preview", request)
            print_lines(_preview_lines(found), err=True)
            click.confirm("Delete these files for good?", abort=True, err=True)
            request = found["confirm"]
        signals = outermost.enter_context(_noted_signals())
        ended = _run(api, request, signals)
        interruption = signals[0] if signals else None
        if as_json:
            print_json(ended | {"signal": interruption and interruption.name})
        else:
            print_lines(_outcome_lines(ended, interruption))
        if interruption:
            raise SystemExit(128 + interruption)
        if ended["status"] == "failed" or ended["result"]["left"]:
            raise SystemExit(1)


@contextmanager
def _noted_signals() -> Iterator[list[signal.Signals]]:
    """A signal is only written down, so that no number of them can cut a release short."""
    received: list[signal.Signals] = []
    before = {
        number: signal.signal(number, lambda number, _: received.append(signal.Signals(number)))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            # After one signal the process is on its way out, and another must not change its exit status.
            signal.signal(number, signal.SIG_IGN if received else handler)


def _run(api: "Api", request: dict[str, Any], signals: list[signal.Signals]) -> Any:
    operation_id = api.call("POST", "/api/deletions", json=request, params={"wait": False})["operation"]
    stopped = False
    while True:
        if signals and not stopped:
            api.post(f"/api/deletions/{operation_id}/stop")
            stopped = True
        if (operation := api.get(f"/api/operations/{operation_id}", wait=0.05))["status"] != "running":
            return operation


def _preview_lines(found: Any) -> Iterator[str]:
    yield from (f"{file['verdict']:<22}  {file['path']}" for file in found["files"])
    yield from (f"The crate “{crate['name']}” holds {crate['tracks']} of them." for crate in found["crates"])
    files = "their files would stay"
    if found["confirm"]["delete_files"]:
        files = f"{found['bytes']:,} bytes would be {'moved to the trash' if found['confirm']['trash'] else 'deleted'}"
    if refusal := found["refusal"]:
        yield f"It would be refused: {refusal['detail']} ({refusal['reason']})"
    else:
        yield f"{found['entries']:,} would leave the catalog, and {files}."


def _outcome_lines(ended: Any, interruption: signal.Signals | None) -> Iterator[str]:
    if result := ended["result"]:
        for outcome in ("removed", "trashed", "missing"):
            yield from (f"{outcome:<7}  {file['path']}" for file in result[outcome])
        yield from left_lines(result)
        went = f"{result['removed_bytes']:,} bytes were deleted"
        if result["trashed"]:
            went = f"{result['trashed_bytes']:,} bytes were moved to the trash"
        yield f"{result['deleted']:,} left the catalog, and {went}."
    else:
        yield f"Nothing was deleted: {ended['detail']} ({ended['reason']})"
    if interruption:
        yield f"Received {interruption.name}. The library has been released."
