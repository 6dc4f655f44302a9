"""The item list of an M4A file."""

# mypy: allow-untyped-calls

from typing import Any, BinaryIO

from mutagen import mp4

from slipmat_library.writing.formats.editor import PADDING_BYTES, Editor, copy_spliced, damaged, read_tag
from slipmat_shared.media import containers
from slipmat_shared.media.containers import Part

_HEADER_BYTES = 8


class Mp4Editor(Editor):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, mp4.MP4(file))
        self._items = _items(file)

    def save(self, draft: BinaryIO) -> None:
        """mutagen writes our items and makes room, since it knows which offsets move. The others then fill it."""
        if self.cover:
            self.tags["covr"] = [mp4.MP4Cover(self.cover), *self.tags.get("covr", [])[1:]]
        changed = self.changed_keys()
        kept = b"".join(item for key, item in self._items if key not in changed)
        for key in set(self.tags) - changed:
            del self.tags[key]

        def room_for_kept(space: Any) -> int:
            if space.size < 0:  # A free box claims to reach past the file's end, and mutagen would fill all of it.
                raise damaged("Its tag")
            return int(space.padding) if space.padding >= len(kept) else len(kept) + PADDING_BYTES

        copy_spliced(self.file, draft)
        draft.seek(0)
        self.loaded.save(draft, padding=room_for_kept)
        draft.flush()
        ours = {key: item for key, item in _items(draft) if key in changed}
        # Each keeps its place, and new ones go last: after a cover, FFmpeg ignores the item that trims the audio.
        in_place = [ours.pop(key, b"") if key in changed else item for key, item in self._items]
        item_list = _box(b"ilst", b"".join((*in_place, *ours.values())))
        start, end = _space_for_items(draft)
        draft.seek(start)
        draft.write(item_list + _box(b"free", bytes(end - start - len(item_list) - _HEADER_BYTES)))


def _item_list(file: BinaryIO) -> Part | None:
    return next(containers.boxes_at(file, b"moov", b"udta", b"meta", b"ilst"), None)


def _space_for_items(file: BinaryIO) -> tuple[int, int]:
    """The item list and the free box after it, as mutagen has just written them."""
    items = _item_list(file)
    free = containers.read_at(file, items.end, _HEADER_BYTES) if items else b""
    if not (items and free.endswith(b"free")):
        raise damaged("The place of its tags")
    return items.start - _HEADER_BYTES, items.end + int.from_bytes(free[:4])


def _items(file: BinaryIO) -> list[tuple[str, bytes]]:
    """Each with the key that mutagen gives it."""
    if not (item_list := _item_list(file)):
        return []
    items, at = [], item_list.start
    for item in containers.boxes(file, item_list):
        items.append((_key(file, item), read_tag(file, at, item.end)))
        at = item.end
    if at != item_list.end:
        raise damaged("Its list of tags")
    return items


def _key(file: BinaryIO, item: Part) -> str:
    names = [b"\xa9gen" if item.name == b"gnre" else item.name]
    if item.name == b"----":
        parts = (part for part in containers.boxes(file, item) if part.name in (b"mean", b"name"))
        names += [read_tag(file, part.start + 4, part.end) for part in parts]
    return b":".join(names).decode("latin-1")


def _box(name: bytes, content: bytes) -> bytes:
    return (_HEADER_BYTES + len(content)).to_bytes(4) + name + content
