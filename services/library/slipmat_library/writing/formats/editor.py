"""What the formats share: a tag that is edited in memory, and a copy of the file with some stretches replaced."""

# mypy: allow-untyped-calls

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, BinaryIO, NamedTuple

from slipmat_formats.tag_fields import LoadedMedia, Tags
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import size_of

FRONT_COVER = 3
PADDING_BYTES = 1024
MAX_TAG_BYTES = 128 << 20
_COPIED_BYTES = 1 << 20


class Unwritable(Exception):
    """The file stays as it is. The detail says why, for its owner."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


def damaged(what: str) -> Unwritable:
    return Unwritable("damaged", f"{what} is damaged or unusual, so writing to it could lose something.")


class Splice(NamedTuple):
    start: int
    end: int
    replacement: bytes


class Editor(ABC):
    holds_serato = True

    def __init__(self, file: BinaryIO, loaded: Any) -> None:
        """`loaded` is one of mutagen's files."""
        if loaded.tags is None:
            loaded.add_tags()
        self.file, self.loaded, self.tags = file, loaded, loaded.tags
        self.values: Tags = {}
        self.cover: bytes | None = None
        """A JPEG that is to be the front cover."""
        self._as_loaded = self._described()

    def set(self, name: str, value: object, rivals: Collection[str]) -> None:
        """`name` is one of `Media`'s fields. `rivals` are the items, as scans name them, that could contradict it."""
        for key in [key for key in self.tags.keys() if self.scanned_name(key) in rivals]:  # noqa: SIM118
            del self.tags[key]
        LoadedMedia(self.loaded).set_tags({name: value})
        self.values[name] = value

    def scanned_name(self, key: str) -> str:
        return key.lower()

    def changed_keys(self) -> frozenset[str]:
        """Those that have been added, changed or removed in memory."""
        return frozenset(key for key, _ in self._as_loaded.items() ^ self._described().items())

    @abstractmethod
    def save(self, draft: BinaryIO) -> None:
        """Write the whole file, with the edited tags, into an empty one."""

    def _described(self) -> dict[str, str]:
        return {key: repr(self.tags[key]) for key in self.tags.keys()}  # noqa: SIM118


def read_tag(file: BinaryIO, start: int, end: int) -> bytes:
    if not 0 <= start <= end <= size_of(file) or end - start > MAX_TAG_BYTES:
        raise damaged("The length of its tag")
    return read_at(file, start, end - start)


def copy_spliced(file: BinaryIO, draft: BinaryIO, splices: Iterable[Splice] = ()) -> None:
    at, size = 0, size_of(file)
    for start, end, replacement in (*sorted(splices, key=lambda splice: splice[:2]), Splice(size, size, b"")):
        for offset in range(at, start, _COPIED_BYTES):
            draft.write(read_at(file, offset, min(_COPIED_BYTES, start - offset)))
        draft.write(replacement)
        at = end
    draft.flush()
