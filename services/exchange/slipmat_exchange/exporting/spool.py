"""A list that is kept in a file, so that an export's memory does not grow with its tracks' analysis."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

Item = TypeVar("Item")


class Spool(Generic[Item]):
    def __init__(self, path: Path, kind: type[Item], items: Generator[Item]) -> None:
        self._path, self._decoder = path, msgspec.json.Decoder(kind)
        with closing(items), path.open("wb") as file:
            file.writelines(msgspec.json.encode(item) + b"\n" for item in items)

    def __iter__(self) -> Iterator[Item]:
        with self._path.open("rb") as file:
            yield from map(self._decoder.decode, file)
