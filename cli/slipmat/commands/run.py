"""`slipmat run`: one process of a cluster."""

import click

_PARTS = ("gateway", "library", "catalog", "exchange", "analysis", "indexer", "native", "neural", "index", "schemas")


@click.command()
@click.argument("service", type=click.Choice(_PARTS))
def run(service: str) -> None:
    """Run one service or worker stage of a cluster.

    native, neural and index are the stages. schemas sets up PostgreSQL for the services, and ends.
    """
    import asyncio

    from slipmat import cluster, cluster_parts

    if service == "schemas":
        cluster_parts.set_up_schemas()
    else:
        asyncio.run(cluster.run(service, cluster_parts.PARTS[service]))
