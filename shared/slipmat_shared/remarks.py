"""What a task's result says of the things that it left undone. All are counted, and the first are named."""

from collections.abc import Sequence
from typing import Any

import msgspec

MOST_NAMED = 200


def note_left(saved: dict[str, Any], remarks: Sequence[object]) -> None:
    saved["left_total"] += len(remarks)
    add_while_room(saved["left"], remarks)


def add_while_room(named: list[Any], remarks: Sequence[object]) -> None:
    named.extend(msgspec.to_builtins(remarks[: MOST_NAMED - len(named)]))
