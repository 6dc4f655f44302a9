"""`slipmat drives`: what is plugged in?"""

import click

from slipmat.terminal import json_option, print_json, print_table

_LIBRARIES = {"slipmat": "Slipmat's", "other": "another program's", None: "none"}


@click.command()
@json_option
def drives(as_json: bool) -> None:
    """List the drives that a stick could be written to."""
    from slipmat.client import connect

    with connect() as api:
        found = list(api.items("/api/drives"))
    if as_json:
        print_json(found)
    elif not found:
        click.echo("No drive is plugged in and mounted.")
    else:
        rows = [
            (
                drive["path"],
                drive["file_system"],
                f"{drive['free_bytes'] / 1e9:.1f} GB",
                _LIBRARIES[drive["written_by"]],
            )
            for drive in found
        ]
        print_table(("Path", "File system", "Free", "Library"), rows)
