"""`slipmat verify`: will players read this stick?"""

from pathlib import Path

import click

from slipmat.terminal import json_option, print_json, printable


@click.command()
@click.argument("stick", type=click.Path(exists=True, path_type=Path))
@json_option
def verify(stick: Path, as_json: bool) -> None:
    """Check a USB stick against every rule that club players are known to depend on.

    STICK is the stick's top folder. It may have been written by rekordbox or by Slipmat, and is only read.
    Exits with 1 if there is a fault. Cautions do not count.
    """
    import msgspec

    from slipmat_formats.stick.verify import run
    from slipmat_formats.stick.verify.report import verification_lines

    report = run.verify(stick.absolute())
    if as_json:
        print_json(msgspec.to_builtins(report))
    else:
        click.echo("\n".join(map(printable, verification_lines(report))))
    if not report.sound:
        raise SystemExit(1)
