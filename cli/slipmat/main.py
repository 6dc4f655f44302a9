"""The `slipmat` command."""

import signal
import sqlite3
from importlib import import_module
from typing import Any

import click

from slipmat.terminal import printable
from slipmat_shared.errors import Refusal

_MODULES = {
    "serve": "serve",
    "analyze": "analyze",
    "library": "library",
    "search": "search",
    "requests": "requests",
    "track": "track",
    "tags": "tags",
    "cues": "cues",
    "crate": "crate",
    "gigs": "gigs",
    "duplicates": "duplicates",
    "activity": "activity",
    "undo": "activity",
    "queue": "queue",
    "grids": "grids",
    "delete": "delete",
    "trash": "trash",
    "import": "import_",
    "audit": "audit",
    "readiness": "readiness",
    "export": "export",
    "links": "links",
    "conflicts": "links",
    "drives": "drives",
    "verify": "verify",
    "backup": "backup",
    "restore": "backup",
    "rebuild": "rebuild",
    "doctor": "doctor",
    "parked": "parked",
    "run": "run",
    "asyncapi": "asyncapi",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        defined = vars(import_module(f"slipmat.commands.{_MODULES[cmd_name]}")).values()
        return next(command for command in defined if isinstance(command, click.Command) and command.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(printable(f"{refusal.detail} ({refusal.reason})")) from refusal
        except click.ClickException as error:
            message = error.format_message()
            if message.replace("\n", "").isprintable():
                raise
            plain = click.ClickException(printable(message))
            raise (click.UsageError(plain.message) if isinstance(error, click.UsageError) else plain) from error
        except BrokenPipeError:
            raise  # click ends quietly when the reader of our output has gone
        except OSError as error:
            raise click.ClickException(printable(error)) from error
        except sqlite3.DatabaseError as error:
            advice = "Check that the disk has room, and run `slipmat doctor`."
            raise click.ClickException(f"A database cannot be used: {printable(error)}. {advice}") from error


@click.group(cls=_Commands)
@click.version_option(package_name="slipmat")
def main() -> None:
    """A self-hosted music library for DJs."""
    # Being told to stop, or losing the terminal, tidies up as Ctrl-C does. `nohup` has asked to ignore the second.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
