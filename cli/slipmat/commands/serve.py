"""`slipmat serve`: embedded mode."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from slipmat.terminal import printable

if TYPE_CHECKING:
    from slipmat.embedded import Embedded
    from slipmat_gateway.network import Network
    from slipmat_shared.settings import Settings

RESTORE_CHECK_SECONDS = 1
STOP_SECONDS = 8
"""Less than the ten seconds that Docker allows."""


@click.command()
@click.argument("folders", nargs=-1, type=Path)  # click.Path would look at each one, and a share may not answer
@click.option("--demo", is_flag=True, help="Generate a few tracks to try Slipmat on.")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes any free port.  [default: 8765]")
@click.option("--no-analysis", is_flag=True, help="Import and serve, but run no analysis.")
@click.option("--lan", is_flag=True, default=None, help="Also serve the local network, and print a QR code.")
@click.option("--public-url", metavar="URL", help="The address of a proxy in front, or the name on the certificate.")
@click.option("--tls-certificate", metavar="FILE", help="With --lan, serve HTTPS with this PEM certificate.")
@click.option("--tls-key", metavar="FILE", help="The certificate's key, if that is in a file of its own.")
def serve(
    folders: tuple[Path, ...], demo: bool, port: int | None, no_analysis: bool, **network_options: object
) -> None:
    """Scan FOLDERS, analyse their music and serve the library: on this machine, or with --lan to your phone too."""
    import asyncio
    from contextlib import suppress

    from msgspec.structs import replace

    from slipmat_gateway.network import Network
    from slipmat_shared import logs
    from slipmat_shared.settings import Settings, from_environment

    settings, network = from_environment(Settings, port=port), from_environment(Network, **network_options)
    logs.configure(settings.log_level, as_json=settings.log_json)
    to_scan = [folder.absolute() for folder in folders]
    with suppress(asyncio.CancelledError):
        while True:
            port = asyncio.run(_serve(settings, network, to_scan, demo=demo, analyse=not no_analysis))
            click.echo("Restarting on the restored backup.")
            settings, to_scan, demo = replace(settings, port=port), [], False


async def _serve(settings: "Settings", network: "Network", folders: list[Path], *, demo: bool, analyse: bool) -> int:
    """A signal cancels it. It returns when a backup is to be restored, with the port to come back on."""
    import asyncio

    from slipmat.data_folder import DataFolder
    from slipmat.embedded import running
    from slipmat.interpreter import tune_interpreter
    from slipmat.invitation import print_invitation
    from slipmat.restoring import is_offered

    tune_interpreter()
    _cancel_at_signal()
    async with running(settings, analyse=analyse, network=network) as app:
        if demo:
            from slipmat.demo import write_demo_tracks

            folders = [*folders, settings.data_dir / "demo"]
            await asyncio.to_thread(write_demo_tracks, folders[-1])
        found = [await _scan(app, folder) for folder in folders]
        if any(found) or not folders:
            await app.reads_show_everything()
            print_invitation(network, app.port, app.address.token)
            while not is_offered(DataFolder(settings.data_dir)):  # noqa: ASYNC110 - another process makes it
                await asyncio.sleep(RESTORE_CHECK_SECONDS)
            return app.port
    raise click.UsageError("None of those folders exists.")


def _cancel_at_signal() -> None:
    import asyncio
    import os
    import signal
    import threading

    serving = asyncio.current_task()
    assert serving

    def give_up_waiting() -> None:
        # A thread that is stuck on a share cannot be stopped. The stores survive this as they survive a power cut.
        click.echo("Some work has not ended, perhaps because a disk does not answer. Stopping without it.", err=True)
        os._exit(0)

    deadline = threading.Timer(STOP_SECONDS, give_up_waiting)
    deadline.daemon = True

    def stop() -> None:
        if not deadline.is_alive():
            deadline.start()
            serving.cancel()

    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
        asyncio.get_running_loop().add_signal_handler(number, stop)


async def _scan(app: "Embedded", folder: Path) -> bool:
    """False if there is no such folder, and no library was ever there."""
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
            click.echo(printable(f"{folder} was not scanned: {refusal.detail}"), err=True)
            return refusal.reason != "not_a_directory"
    return True
