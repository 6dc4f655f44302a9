"""The `slipmat` command."""

from importlib import import_module
from typing import Any

import click

from slipmat_shared.errors import Refusal

_MODULES = {
    "serve": "serve",
    "analyze": "analyze",
    "library": "library",
    "search": "search",
    "queue": "queue",
    "delete": "delete",
    "import": "import_",
    "readiness": "readiness",
    "export": "export",
    "backup": "backup",
    "restore": "backup",
    "rebuild": "rebuild",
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
            raise click.ClickException(f"{refusal.detail} ({refusal.reason})") from refusal
        except BrokenPipeError:
            raise  # click ends quietly when the reader of our output has gone
        except OSError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="slipmat")
def main() -> None:
    """A self-hosted music library for DJs."""
