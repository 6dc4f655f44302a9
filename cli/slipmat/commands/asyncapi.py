"""`slipmat asyncapi`: what other programs can subscribe to."""

import json

import click


@click.command()
@click.option("--prefix", envvar="SLIPMAT_BROKER_PREFIX", default="slipmat", help="Starts the exchange's name.")
def asyncapi(prefix: str) -> None:
    """Print the AsyncAPI document of a cluster's events."""
    from slipmat_shared.messaging.rabbit_asyncapi import describe_events

    click.echo(json.dumps(describe_events(prefix), indent=2))
