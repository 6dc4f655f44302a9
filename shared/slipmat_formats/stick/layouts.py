"""What the binary layouts of a stick have in common."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from construct import ConstructError, Default, Struct

Fields = dict[str, Any]


class Damaged(Exception):
    """Bytes that do not follow their layout. The message is a sentence that says where."""


class Layout:
    """A record of fixed size, described once for reading and writing. A field with a `Default` always has it."""

    def __init__(self, **fields: Any) -> None:
        self._struct = Struct(**fields)
        self._constants = {name: field.value for name, field in fields.items() if isinstance(field, Default)}
        self.size: int = self._struct.sizeof()

    def read(self, data: bytes, at: int = 0) -> Fields:
        if at + self.size > len(data):
            raise Damaged("A record is cut short.")
        try:
            return dict(dict.items(self._compiled.parse(data[at : at + self.size])))
        except (ConstructError, UnicodeError) as error:
            raise Damaged("A record cannot be read.") from error

    def write(self, **fields: Any) -> bytes:
        """Values that the layout has no field for are ignored."""
        written: bytes = self._compiled.build(fields)
        return written

    def surprises(self, fields: Fields) -> Iterator[str]:
        """A sentence for each constant that was read with another value."""
        for name, value in self._constants.items():
            if fields[name] != value:
                yield f"The {name.replace('_', ' ')} is {_shown(fields[name])}, and must be {_shown(value)}."

    @cached_property
    def _compiled(self) -> Any:
        # Compiled layouts are several times as fast, but compiling them all would slow every command's start.
        return self._struct.compile()


def _shown(value: int | bytes) -> str:
    return f"0x{value:X}" if isinstance(value, int) else value.hex(" ")
