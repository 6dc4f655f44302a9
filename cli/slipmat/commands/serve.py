"""`slipmat serve`: embedded mode."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from slipmat.embedded import Embedded
    from slipmat_shared.settings import Settings

RESTORE_CHECK_SECONDS = 1


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--demo", is_flag=True, help="Generate a few tracks to try Slipmat on.")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes any free port.  [default: 8765]")
@click.option("--no-analysis", is_flag=True, help="Import and serve, but run no analysis.")
def serve(folders: tuple[Path, ...], demo: bool, port: int | None, no_analysis: bool) -> None:
    """Scan FOLDERS, analyse their music and serve the library on this machine."""
    import asyncio

    from msgspec.structs import replace

    from slipmat_shared import logs
    from slipmat_shared.settings import Settings, from_environment

    settings = from_environment(Settings, port=port)
    logs.configure(settings.log_level, as_json=settings.log_json)
    port = asyncio.run(_serve(settings, [folder.absolute() for folder in folders], demo=demo, analyse=not no_analysis))
    while port:
        click.echo("Restarting on the restored backup.")
        port = asyncio.run(_serve(replace(settings, port=port), [], demo=False, analyse=not no_analysis))


async def _serve(settings: "Settings", folders: list[Path], *, demo: bool, analyse: bool) -> int | None:
    """Until a signal comes. Or until a backup is to be restored, and then the result is the port to come back on."""
    import asyncio
    import signal
    from contextlib import suppress
    from urllib.parse import urlencode, urlsplit

    from slipmat.data_folder import DataFolder
    from slipmat.embedded import running

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running(settings, analyse=analyse) as app:
        if demo:
            from slipmat.demo import write_demo_tracks

            folders = [*folders, settings.data_dir / "demo"]
            await asyncio.to_thread(write_demo_tracks, folders[-1])
        for folder in folders:
            await _scan(app, folder)
        await app.reads_show_everything()
        click.echo(f"Slipmat is running. Open {app.address.url}/sign-in?{urlencode({'token': app.address.token})}")
        while not DataFolder(settings.data_dir).restored.exists():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), RESTORE_CHECK_SECONDS)
                return None
    return urlsplit(app.address.url).port


async def _scan(app: "Embedded", folder: Path) -> None:
    from slipmat_gateway.identity.token import OWNER
    from slipmat_shared import logs
    from slipmat_shared.contracts.libraries import EnsureLibrary, ScanLibrary
    from slipmat_shared.contracts.messages import Caller, new_id
    from slipmat_shared.errors import Refusal

    caller = Caller(OWNER.workspace, OWNER.user)
    with logs.caused_by(new_id(), caller.user):
        try:
            library_id = await app.bus.ask(caller, EnsureLibrary(bytes(folder)))
            await app.bus.ask(caller, ScanLibrary(library_id))
        except Refusal as refusal:
            click.echo(f"{click.format_filename(folder)} was not scanned: {refusal.detail}", err=True)
