"""`slipmat tags`: cleaning up details, rules for new arrivals, cover art, and writing tags to the files."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from typing import IO, TYPE_CHECKING, Any, get_args
from urllib.parse import quote

import click

from slipmat.api_commands import Output, api_command, follow
from slipmat.selecting import search_option
from slipmat.terminal import print_lines
from slipmat_shared.contracts.tag_writing import WriteOptions, WrittenField
from slipmat_shared.contracts.tidying import TEXT_FIELDS, CodePage
from slipmat_shared.errors import Refusal

if TYPE_CHECKING:
    from slipmat.client import Api

_fields_option = click.option(
    "--field", "fields", multiple=True, type=click.Choice(TEXT_FIELDS), help="Look only here. It can be repeated."
)


@click.group()
def tags() -> None:
    """Clean up titles, artists and genres, and write tags to the files.

    A command that cleans up or writes shows its changes first. It makes them only if you agree, or with --yes.
    """


def _on_tracks(function: Callable[..., Output]) -> Callable[..., Output]:
    """Gives the function a `selection`, which is the whole library unless an option narrows it."""

    @click.option("--track", "track_ids", multiple=True, help="Only this track's id. It can be repeated.")
    @search_option("Only the tracks that match.")
    @wraps(function)
    def run(api: "Api", track_ids: tuple[str, ...], search: str | None, **options: Any) -> Output:
        if track_ids and search is not None:
            raise click.UsageError("Give --track or --search, not both.")
        return function(api, {"track_ids": track_ids} if track_ids else {"search": search or ""}, **options)

    return run


def _fix_command(name: str) -> Callable[[Callable[..., Any]], click.Command]:
    """For a function that turns its options into a list of fixes."""

    def define(function: Callable[..., Any]) -> click.Command:
        @click.option("--yes", "-y", is_flag=True, help="Apply it without asking.")
        @click.option("--rule", "as_rule", is_flag=True, help="Once applied, do the same to every new arrival.")
        @wraps(function)
        def run(api: "Api", selection: Any, yes: bool, as_rule: bool, **options: Any) -> Output:
            return _clean_up(api, selection | {"fixes": function(**options)}, yes=yes, as_rule=as_rule)

        return api_command(tags, name)(_on_tracks(run))

    return define


@_fix_command("suggest")
def suggest() -> None:
    """Find the usual faults: web addresses, spaces, letter case, "feat." and spellings."""


@_fix_command("replace")
@click.argument("find")
@click.argument("replacement")
@_fields_option
@click.option("--match", type=click.Choice(["anywhere", "words", "field"]), default="anywhere", show_default=True)
@click.option("--match-case", is_flag=True)
@click.option("--wildcards", is_flag=True, help="A * in FIND stands for any text.")
def replace(**options: Any) -> Any:
    """Find and replace text."""
    return [{"kind": "replace"} | options]


@_fix_command("case")
@click.argument("style", type=click.Choice(["title", "sentence", "upper", "lower"]), default="title")
@_fields_option
@click.option("--always", is_flag=True, help="Also for text that has both cases already.")
def letter_case(**options: Any) -> Any:
    """Change the letter case."""
    return [{"kind": "case"} | options]


@_fix_command("spaces")
@_fields_option
def spaces(**options: Any) -> Any:
    """Remove doubled spaces, and turn underscores into spaces."""
    return [{"kind": "spaces"} | options]


@_fix_command("split")
@click.option("--always", is_flag=True, help="Also replace another artist.")
def split(**options: Any) -> Any:
    """Split titles like "Artist - Title"."""
    return [{"kind": "split_artist"} | options]


@_fix_command("mix-names")
@click.option("--remove-from-title", is_flag=True)
def mix_names(**options: Any) -> Any:
    """Fill the mix name and the remixer from the title."""
    return [{"kind": "mix_name"} | options]


@_fix_command("featuring")
@click.option("--spelling", type=click.Choice(["feat.", "ft.", "featuring", "Feat.", "Ft."]), default="feat.")
@click.option("--move-to", type=click.Choice(["artist", "title"]), help="Move the guests there.")
def featuring(**options: Any) -> Any:
    """Spell "feat." in one way."""
    return [{"kind": "featuring"} | options]


@_fix_command("web-addresses")
@_fields_option
def web_addresses(**options: Any) -> Any:
    """Remove web addresses."""
    return [{"kind": "web_addresses"} | options]


@_fix_command("spellings")
@click.argument("field", type=click.Choice(["genre", "artist", "album_artist", "remixer", "record_label"]))
@click.option("--typos", is_flag=True, help="Also take a rare name for a common one that differs by a letter.")
def spellings(**options: Any) -> Any:
    """Give near-identical names their commonest spelling."""
    return [{"kind": "spellings"} | options]


@_fix_command("garbled")
@click.argument("code_page", type=click.Choice(get_args(CodePage)))
@_fields_option
def garbled(**options: Any) -> Any:
    """Read garbled text again in another code page."""
    return [{"kind": "garbled"} | options]


@api_command(tags, "apply")
@click.argument("table", type=click.File("rb"))
def apply(api: "Api", table: IO[bytes]) -> Output:
    """Apply a TABLE that a clean-up printed with --json, and that you may have edited."""
    try:
        corrections = _corrections(json.loads(table.read())["items"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise click.BadParameter("It is not what a clean-up prints with --json.", param_hint="TABLE") from error
    return _apply(api, corrections)


@api_command(tags, "rules")
@click.option("--remove", metavar="ID", help="Remove this rule.")
def rules(api: "Api", remove: str | None) -> Output:
    """List the rules for new arrivals. --rule, on any clean-up, adds one."""
    page = api.call("DELETE", f"/api/tags/rules/{quote(remove, safe='')}") if remove else api.get("/api/tags/rules")
    lines = [f"{rule['id']}  {json.dumps(rule['fix'], ensure_ascii=False)}" for rule in page["items"]]
    return page["items"], lines or ["There are no rules."]


@api_command(tags, "art")
@click.argument("picture", type=click.File("rb"), required=False)
@click.option("--revert", is_flag=True, help="Go back to the art of each file or its folder.")
@_on_tracks
def art(api: "Api", selection: Any, picture: IO[bytes] | None, revert: bool) -> Output:
    """Make PICTURE the cover of some tracks. The files are not touched."""
    if bool(picture) == revert or (picture and selection == {"search": ""}):
        raise click.UsageError("Give a picture with --track or --search, or give --revert.")
    art_id = picture and api.call("POST", "/api/art", content=picture.read())["art_id"]
    return _ended(api, api.post("/api/tracks/art", selection | {"art_id": art_id}), "Tracks changed", "changed")


@api_command(tags, "write")
@click.option("--field", "fields", multiple=True, type=click.Choice(get_args(WrittenField)), help="Write only this.")
@click.option("--tempo-and-key", is_flag=True, help="Also write the BPM and the key.")
@click.option("--key-notation", type=click.Choice(["musical", "camelot", "open_key"]), default="musical")
@click.option("--serato", is_flag=True, help="Also write Serato's cues, loops, grid and colour.")
@click.option("--yes", "-y", is_flag=True, help="Write without asking.")
@_on_tracks
def write(api: "Api", selection: Any, fields: tuple[str, ...], key_notation: str, yes: bool, **also: bool) -> Output:
    """Write what Slipmat shows into the files' own tags. `slipmat undo` puts the old tags back."""
    extras = ["bpm", "key"] * also["tempo_and_key"] + ["serato"] * also["serato"]
    options = {"fields": [*(fields or WriteOptions().fields), *extras], "key_notation": key_notation}
    plans = sorted(_previewed(api, selection | {"options": options}), key=lambda plan: plan["path"])
    digests = {plan["track_id"]: plan["digest"] for plan in plans if plan["digest"]}
    refused = [{"id": p["track_id"]} | {n: p[n] for n in ("path", "reason", "detail")} for p in plans if p["reason"]]
    lines = [line for plan in plans for line in _plan_lines(plan)]
    lines.append(f"Files to write: {len(digests):,}. Files that cannot be written to: {len(refused):,}.")
    if not (digests or yes):
        return plans, lines
    if not _agreed(lines, yes, "Change these files?"):
        return plans, [*lines, "Nothing was written. Add --yes to write."]
    operation_id = api.post("/api/tags/write", {"digests": digests, "options": options})["operation"]
    try:
        ended = follow(api, operation_id)
    except KeyboardInterrupt:
        with suppress(Refusal):  # it has just ended
            api.post(f"/api/tags/write/{operation_id}/stop")
        raise
    if result := ended["result"]:
        result |= {"left": [*refused, *result["left"]], "left_total": result["left_total"] + len(refused)}
    return ended, _outcome_lines(ended, "Files written", "written")


def _previewed(api: "Api", request: Any) -> Iterator[Any]:
    cursor: str | None = ""
    while cursor is not None:
        page = api.post("/api/tags/write/preview", request | {"cursor": cursor})
        yield from page["items"]
        cursor = page["next_cursor"]


def _plan_lines(plan: Any) -> Iterator[str]:
    yield plan["path"]
    yield from (_change_line(change["field"], change["before"], change["after"]) for change in plan["changes"])
    yield from (f"  {remark}" for remark in (*plan["notes"], plan["detail"]) if remark)


def _clean_up(api: "Api", request: Any, *, yes: bool, as_rule: bool) -> Output:
    table, lines = api.post("/api/tags/preview", request), []
    for row in table["items"]:
        lines += [row["name"], *(_change_line(name, row["before"][name], new) for name, new in row["after"].items())]
    lines.append(f"Tracks to change: {len(table['items']):,} of {table['tracks']:,}.")
    if more := table["total"] - len(table["items"]):
        lines.append(f"Run it again afterwards for {more:,} more.")
    if not (table["items"] or as_rule or yes):
        return table, lines
    if not _agreed(lines, yes, "Apply this?"):
        return table, [*lines, "Nothing was changed. Add --yes to apply it."]
    ended, outcome = _apply(api, _corrections(table["items"]))
    if as_rule and ended["result"]:
        kept = api.post("/api/tags/rules", {"fixes": table["fixes"]})
        outcome = [*outcome, f"Rules for new arrivals: {kept['total']}"]
    return ended, outcome


def _change_line(field: str, before: str, after: str) -> str:
    return f"  {field.replace('_', ' ')}: {before or '(blank)'}  ->  {after or '(blank)'}"


def _agreed(preview: list[str], yes: bool, question: str) -> bool:
    if yes or not sys.stdin.isatty():
        return yes
    print_lines(preview, err=True)
    return click.confirm(question, abort=True, err=True)


def _corrections(rows: Any) -> dict[str, Any]:
    return {row["track_id"]: {"before": row["before"], "after": row["after"]} for row in rows}


def _apply(api: "Api", corrections: dict[str, Any]) -> Output:
    return _ended(api, api.post("/api/tags/apply", {"corrections": corrections}), "Tracks changed", "changed")


def _ended(api: "Api", accepted: Any, counted: str, count: str) -> Output:
    ended = follow(api, accepted["operation"])
    return ended, _outcome_lines(ended, counted, count)


def _outcome_lines(ended: Any, counted: str, count: str) -> list[str]:
    if not (result := ended["result"]):
        return [f"{ended['detail']} ({ended['reason']})"]
    left = result.get("left", ())
    lines = [f"Left: {item.get('path') or item.get('name')}: {item.get('detail') or item['what']}" for item in left]
    if unnamed := result.get("left_total", 0) - len(left):
        lines.append(f"Left {unnamed:,} more.")
    return [*lines, f"{counted}: {result[count]:,}"]
