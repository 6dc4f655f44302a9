"""`slipmat parked`: events and effects that a service could not handle."""

import click

from slipmat.terminal import json_option, print_json, printable


@click.command()
@click.argument("action", type=click.Choice(["list", "retry"]), default="list")
@json_option
def parked(action: str, as_json: bool) -> None:
    """List the work that failed and waits to be tried again, or retry it now.

    After `retry`, the exit status is 1 if anything is still parked.
    """
    from slipmat.client import connect

    with connect() as api:
        found = api.post("/api/parked/retry") if action == "retry" else api.get("/api/parked")
    if as_json:
        print_json(found)
    else:
        for item in found["items"]:
            place = f"event {item['position']} of the {item['source']} log" if item["source"] else "an effect"
            click.echo(printable(f"The {item['service']} service could not handle {place} ({item['topic']})."))
            click.echo(f"  {printable(item['detail'])}")
            click.echo(f"  Attempts: {item['attempts']}. Later events behind it: {item['waiting']}.")
        for service in found["unreachable"]:
            click.echo(f"The {service} service did not answer.")
        if not (found["items"] or found["unreachable"]):
            click.echo("Nothing is parked.")
    if action == "retry" and (found["items"] or found["unreachable"]):
        raise SystemExit(1)
