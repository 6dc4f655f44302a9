"""`slipmat links` and `slipmat conflicts`: staying in step with other DJ programs."""

from typing import TYPE_CHECKING, Any

import click

from slipmat.terminal import json_option, print_json, print_table, printable
from slipmat_shared.errors import Refusal, invalid

if TYPE_CHECKING:
    from slipmat.client import Api

SHORT_ID = 8


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def links(context: click.Context, as_json: bool) -> None:
    """List the linked sources, and the exports that are kept current.

    `import --link` and `export --keep-current` make them.
    """
    from slipmat.client import connect

    if context.invoked_subcommand:
        return
    with connect() as api:
        items = list(api.items("/api/links"))
    if as_json:
        print_json({"items": items})
    elif items:
        rows = [(item["id"][:SHORT_ID], item["kind"], item["program"], _last_run(item), item["path"]) for item in items]
        print_table(("Id", "Kind", "Program", "Last run", "Path"), rows)
    else:
        click.echo("Nothing is linked.")


@links.command()
@click.argument("id")
@json_option
def run(id: str, as_json: bool) -> None:
    """Read a source, or write an export, now."""
    from slipmat.client import connect

    with connect() as api:
        operation = api.finish(api.post(f"/api/links/{_whole_id(api, '/api/links', id)}/run"))
    if operation["status"] == "failed":
        raise Refusal(422, operation["reason"], operation["detail"])
    if as_json:
        print_json(operation)
    else:
        click.echo("It is up to date.")


@links.command()
@click.argument("id")
@json_option
def remove(id: str, as_json: bool) -> None:
    """Stop following it. What was imported or exported stays."""
    from slipmat.client import connect

    with connect() as api:
        whole_id = _whole_id(api, "/api/links", id)
        api.call("DELETE", f"/api/links/{whole_id}")
    if as_json:
        print_json({"removed": whole_id})
    else:
        click.echo("It is no longer linked.")


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--keep", type=click.Choice(("ours", "theirs")), help="Answer the conflicts with these IDS.")
@click.option("--all", "every", is_flag=True, help="Answer all of them.")
@json_option
def conflicts(ids: tuple[str, ...], keep: str | None, every: bool, as_json: bool) -> None:
    """List what was changed both here and in another program, or choose which side to keep."""
    from slipmat.client import connect

    if bool(keep) != bool(ids or every):
        raise click.UsageError("To answer, give --keep with the conflicts' ids or with --all.")
    with connect() as api:
        items = list(api.items("/api/conflicts"))
        chosen = [item["id"] for item in items] if every else [_whole_id(api, "/api/conflicts", id) for id in ids]
        answered = (
            api.post("/api/conflicts/answer", {"keep": keep, "conflict_ids": chosen}) if chosen else {"changed": 0}
        )
    if as_json:
        print_json(answered if keep else {"items": items})
    elif keep:
        click.echo(f"Answered: {answered['changed']:,}.")
    else:
        for item in items:
            click.echo(printable(f"{item['id'][:SHORT_ID]}  {item['name']}: {item['what']} ({item['program']})"))
        click.echo("Answer with `slipmat conflicts --keep ours|theirs ID`." if items else "There are no conflicts.")


def _last_run(link: Any) -> str:
    operation = link["last_run"]
    return (
        f"{link['last_run_at'][:16].replace('T', ' ')} {operation['reason'] or operation['status']}"
        if operation
        else ""
    )


def _whole_id(api: "Api", route: str, start: str) -> str:
    found = [str(item["id"]) for item in api.items(route) if item["id"].startswith(start)]
    if len(found) != 1:
        raise invalid("bad_id", f"{len(found) or 'No'} ids start with {start!r}.")
    return found[0]
