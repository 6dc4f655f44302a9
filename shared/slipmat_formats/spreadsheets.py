"""CSV that a spreadsheet opens as it was meant: in UTF-8, and with no cell that it would run as a formula."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from slipmat_formats.names import one_line

# A spreadsheet that expects semicolons starts a new cell after one, and after a line break, quoted or not.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])')


def write_table(out: TextIO, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """A cell that is None or zero is left empty."""
    out.write("\ufeff")  # without it, Excel does not read UTF-8
    table = csv.writer(out)
    table.writerow(headings)
    for row in rows:
        table.writerow(_FORMULA.sub(r"\1'", one_line(str(cell or ""))) for cell in row)
