"""`slipmat rebuild`: read models from the logs."""

import os

import click


@click.command()
def rebuild() -> None:
    """Recreate the read models from the logs, while the old ones go on serving.

    With SLIPMAT_MONGODB_URL set, as it is in a gateway's container, those of the cluster.
    """
    if os.environ.get("SLIPMAT_MONGODB_URL"):
        import asyncio

        from slipmat.cluster_parts import rebuild_read_models

        asyncio.run(rebuild_read_models())
    else:
        from slipmat.client import connect

        with connect() as api:
            api.post("/api/rebuild")
    click.echo("The read models have been rebuilt.")
