"""`slipmat duplicates`: copies and versions of a recording, known by their sound."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from slipmat.api_commands import Output, api_command, follow

if TYPE_CHECKING:
    from slipmat.client import Api


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names_command = bool(args) and (args[0] == "--help" or not args[0].startswith("-"))
        return super().parse_args(ctx, args if names_command else ["list", *args])


@click.group(cls=_ListsByDefault)
def duplicates() -> None:
    """Find copies and versions by their sound, and merge copies. Without a command, it lists."""


@api_command(duplicates, "list")
@click.option("--kind", type=click.Choice(["copies", "versions"]), default="copies", show_default=True)
@click.option("--track", "track_ids", multiple=True, metavar="ID", help="Only the group that holds this track.")
@click.option("--dismissed", is_flag=True, help="Also the copies that you chose to keep side by side.")
def list_groups(api: "Api", kind: str, track_ids: tuple[str, ...], dismissed: bool) -> Output:
    """List the groups, each with its best file first."""
    groups = list(api.items("/api/duplicates", kind=kind, track_id=track_ids or None, dismissed=dismissed))
    lines = [line for group in groups for line in _group_lines(group, kind)]
    return groups, [*lines, f"Groups of {kind}: {len(groups):,}. {_coverage(api.get('/api/duplicates/summary'))}"]


@api_command(duplicates, "summary")
def summary(api: "Api") -> Output:
    """Show how much of the library has been compared."""
    found = api.get("/api/duplicates/summary")
    return found, [_coverage(found)]


@api_command(duplicates, "merge")
@click.argument("keep", required=False)
@click.argument("others", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Merge every group of copies into its best file.")
@click.option("--remove/--no-remove", default=True, help="Take the merged tracks out of the library.  [default]")
def merge(api: "Api", keep: str | None, others: tuple[str, ...], everything: bool, remove: bool) -> Output:
    """Give KEEP the work on OTHERS, which by default are all its copies. No file is deleted, and it can be undone."""
    if everything == bool(keep):
        raise click.UsageError("Give the id of the track to keep, or --all.")
    request: dict[str, Any] = {"keep": keep, "merge": others}
    if not others:
        groups = [_merge_of(group, keep) for group in api.items("/api/duplicates", track_id=keep)]
        request = {"groups": [group for group in groups if group["merge"]]}
        if not request["groups"]:
            raise click.ClickException("There are no copies to merge.")
    done = "Tracks merged: {merged:,}. Cues gained: {cues:,}. No file was deleted."
    return _outcome(api, api.post("/api/duplicates/merge", request | {"remove": remove}), done)


@api_command(duplicates, "dismiss")
@click.argument("ids", nargs=-1, required=True)
@click.option("--list-again", is_flag=True, help="Take that back.")
def dismiss(api: "Api", ids: tuple[str, ...], list_again: bool) -> Output:
    """Keep these copies side by side. They leave the list, and are merged only if they are named."""
    request = {"track_ids": ids, "dismissed": not list_again}
    api.post("/api/duplicates/dismiss", request)
    return request, ["They are listed again." if list_again else "They are kept side by side."]


@api_command(duplicates, "carry-cues")
@click.argument("source")
@click.argument("target")
def carry_cues(api: "Api", source: str, target: str) -> Output:
    """Give TARGET each cue of SOURCE that marks audio which it has too."""
    accepted = api.post("/api/duplicates/carry-cues", {"source_id": source, "target_id": target})
    return _outcome(api, accepted, "Cues carried over: {cues:,}.")


def _merge_of(group: Any, keep: str | None) -> dict[str, Any]:
    keep = keep or group["keep"]
    return {"keep": keep, "merge": [t["id"] for t in group["tracks"] if t["id"] != keep and not t["dismissed"]]}


def _outcome(api: "Api", accepted: Any, done: str) -> Output:
    ended = follow(api, accepted["operation"])
    if not (result := ended["result"]):
        return ended, [f"{ended['detail']} ({ended['reason']})"]
    remarks = (*result["notes"], *result.get("left", ()))
    return ended, [*(f"{remark['name']}: {remark['what']}." for remark in remarks), done.format(**result)]


def _group_lines(group: Any, kind: str) -> Iterator[str]:
    for track in group["tracks"]:
        mark = f"{track['version']:>4}" if kind == "versions" else "keep" if track["id"] == group["keep"] else ""
        faults = f"  ({'; '.join(track['faults'])})" if track["faults"] else ""
        quality = f"{track['codec']} {track['bitrate_kbps'] or '?'} kbps"
        yield f"{mark:<4}  {track['id']}  {quality:<20}  {track['path']}{faults}"
    yield ""


def _coverage(counts: Any) -> str:
    return "Tracks compared: {compared:,}. Waiting: {waiting:,}. Still to be analysed: {not_analysed:,}.".format(
        **counts
    )
