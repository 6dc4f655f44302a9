"""`slipmat rebuild`: read models from the logs."""

import os

import click


@click.command()
@click.option(
    "--cluster/--embedded",
    default=lambda: bool(os.environ.get("SLIPMAT_MONGODB_URL")),
    help="Whose read models.  [default: the cluster's where SLIPMAT_MONGODB_URL is set, as in a gateway's container]",
)
def rebuild(cluster: bool) -> None:
    """Recreate the read models from the logs, while the old ones go on serving."""
    if cluster:
        import asyncio

        from slipmat.cluster_parts import rebuild_read_models

        asyncio.run(rebuild_read_models())
    else:
        from slipmat.client import connect

        with connect() as api:
            api.post("/api/rebuild")
    click.echo("The read models have been rebuilt.")
