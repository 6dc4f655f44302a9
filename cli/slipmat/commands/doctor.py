"""`slipmat doctor`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from slipmat.terminal import json_option, print_json, printable

if TYPE_CHECKING:
    from slipmat.doctor.finding import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the Python, the decoders, the data folder, the logs and each library's folder, and say what to do.

    Exits with 1 if it finds a problem. Warnings do not count.
    """
    import msgspec

    from slipmat.doctor.finding import Status

    findings = []
    for finding in _examine():
        findings.append(finding)
        if not as_json:
            status = click.style(f"{finding.status:<8}", fg=_COLOURS[finding.status])
            click.echo(f"{status} {finding.check.replace('_', ' ').capitalize():<12} {printable(finding.detail)}")
    healthy = all(finding.status is not Status.PROBLEM for finding in findings)
    if as_json:
        print_json({"healthy": healthy, "items": msgspec.to_builtins(findings)})
    if not healthy:
        raise SystemExit(1)


def _examine() -> Iterator["Finding"]:
    from slipmat.data_folder import DataFolder
    from slipmat.doctor import installation, libraries, storage
    from slipmat.doctor.finding import Status
    from slipmat_shared.settings import Settings, from_environment

    yield from installation.check_python()
    yield from installation.check_audio()
    folder = DataFolder(from_environment(Settings).data_dir)
    # Each of these depends on the one before.
    for check in (storage.check_data_folder, storage.check_logs, libraries.check_services):
        findings = list(check(folder))
        yield from findings
        if any(finding.status is Status.PROBLEM for finding in findings) or not folder.has_library():
            return
