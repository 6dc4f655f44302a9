"""`slipmat backup` and `slipmat restore`."""

from pathlib import Path

import click

from slipmat.terminal import printable


@click.command()
@click.argument("archive", type=click.Path(dir_okay=False, path_type=Path))
def backup(archive: Path) -> None:
    """Write everything that Slipmat stores to ARCHIVE. The server may be running.

    Uploads are included. The music in your own folders is not.
    """
    from slipmat.archive import write
    from slipmat.data_folder import DataFolder
    from slipmat_shared.settings import Settings, from_environment

    write(DataFolder(from_environment(Settings).data_dir), archive)
    click.echo(f"Wrote {printable(archive)} ({archive.stat().st_size / 1e6:.1f} MB).")


@click.command()
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--to", "url", metavar="URL", help="Move the library into your unused workspace on this server.")
@click.option("--token", envvar="SLIPMAT_TARGET_TOKEN", help="Your bearer token there. Also SLIPMAT_TARGET_TOKEN.")
@click.option("--map", "roots", multiple=True, metavar="OLD=NEW", help="Where a music folder is on that server.")
def restore(archive: Path, url: str | None, token: str | None, roots: tuple[str, ...]) -> None:
    """Put the data folder back as it was in ARCHIVE. A running server restarts itself.

    What the data folder held is set aside inside it, not deleted.
    """
    if url and not token:
        raise click.UsageError("--to needs --token.")
    if not all("=" in root for root in roots) or (roots and not url):
        raise click.UsageError("--map takes OLD=NEW, and goes with --to.")
    if url and token:
        _move(archive, url, token, [root.partition("=")[::2] for root in roots])
    else:
        _restore_here(archive)


def _restore_here(archive: Path) -> None:
    from slipmat.client import connect
    from slipmat.data_folder import DataFolder
    from slipmat.restoring import offering, wait_until_accepted
    from slipmat_shared.settings import Settings, from_environment

    folder = DataFolder(from_environment(Settings).data_dir)
    earlier = set(folder.path.glob("replaced-*"))
    notice = "Waiting for another Slipmat to let go of the data folder. Ctrl-C now changes nothing."
    with offering(folder, archive) as offer:
        wait_until_accepted(folder, offer, lambda: click.echo(notice, err=True))
        with connect() as api:
            click.echo(f"Restored {api.get('/api/tracks', limit=1)['total']} tracks.")
    for replaced in set(folder.path.glob("replaced-*")) - earlier:
        click.echo(f"What they replaced is in {printable(replaced)}.")


def _move(archive: Path, url: str, token: str, roots: list[tuple[str, str]]) -> None:
    from slipmat.client import connect_to
    from slipmat.data_folder import Address
    from slipmat.moving import move
    from slipmat_shared import logs

    logs.configure("warning", as_json=False)
    with connect_to(Address(url, token)) as target:
        moved = move(archive, target, roots, lambda name: click.echo(f"Moving {printable(name)} ..."))
    click.echo(f"Moved {moved.tracks} tracks and {moved.crates} crates.")
    for path in moved.not_found:
        click.echo(f"Not found there: {printable(path)}", err=True)
