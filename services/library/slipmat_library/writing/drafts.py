"""Makes a user's file anew in Slipmat's own storage, and proves it right. It runs in a worker."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import av

from slipmat_library.reading.fingerprint import bare_frames, fingerprint
from slipmat_library.reading.tasks import PlanTags
from slipmat_library.writing import old_tags
from slipmat_library.writing.formats.editor import Unwritable
from slipmat_library.writing.old_tags import Changes, OldTags
from slipmat_library.writing.plan import Edit, Plan, held_in, refusing_damage
from slipmat_shared.contracts.jobs import FileStamp
from slipmat_shared.files import sha256_of
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.probe import AudioInfo, probe_file
from slipmat_shared.media.source import open_file, open_stream

_HASHED_BYTES = 1 << 20
_DECODED_PACKETS = 32
"""Tags can say how much is trimmed from the start, and only decoding shows what came of that."""


class Places(NamedTuple):
    location: bytes
    """Of the user's file, which is only read."""
    stamp: FileStamp
    draft: Path
    old_tags: Path


def with_new_tags(places: Places, request: PlanTags, digest: str) -> OldTags:
    with refusing_damage(), _copy_and_draft(places) as (old, new):
        plan = Plan(old, request)
        if plan.shown().digest != digest:
            raise Unwritable("changed", "The track or its file has changed since the preview. Preview it again.")
        return _save(plan, new, places, left=[])


def with_earlier_tags(places: Places, earlier_tags: Path) -> OldTags:
    earlier = old_tags.load(earlier_tags)
    with refusing_damage(), _copy_and_draft(places) as (old, new):
        if sha256_of(old) != earlier.new_sha256:
            return _put_back_by_field(Edit(old), earlier.changes, new, places)
        old_tags.rebuild(earlier, old, new)
        if sha256_of(new) != earlier.old_sha256:
            raise Unwritable("damaged", "The copy of its old tags is damaged.")
        changes = {field: values and (values[1], values[0]) for field, values in earlier.changes.items()}
        return old_tags.keep(places.old_tags, old, new, places.stamp, changes, left=[])


def _put_back_by_field(edit: Edit, changes: Changes, new: BinaryIO, places: Places) -> OldTags:
    """For a file that has been written to since, as Serato does to each one that it analyses. That work stays."""
    for field, values in changes.items():
        if values and edit.held[field] == values[1]:
            edit.set(field, values[0])
    if not edit.wanted:
        raise Unwritable("changed", "Its file has changed since.")
    return _save(edit, new, places, left=[field for field in changes if field not in edit.wanted])


def _save(edit: Edit, new: BinaryIO, places: Places, left: list[str]) -> OldTags:
    edit.editor.save(new)
    new.flush()
    info = probe_file(new)
    if _audio_of(new, info) != _audio_of(edit.file, edit.info):
        raise Unwritable("audio_differs", "With new tags, its audio could not be proved to be the same.")
    held = held_in(new, info)
    if wrong := [field for field, value in edit.wanted.items() if held.get(field, value) != value]:
        detail = f"Its {wrong[0].replace('_', ' ')} would not read back as written. Another tag may contradict it."
        raise Unwritable("not_read_back", detail)
    changes = {f: None if f in ("art", "serato") else (edit.held[f], value) for f, value in edit.wanted.items()}
    return old_tags.keep(places.old_tags, edit.file, new, places.stamp, changes, left)


@contextmanager
def _copy_and_draft(places: Places) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """The user's file is read once, so a slow share is spared, and nothing can change it between two looks."""
    places.draft.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=places.draft.parent) as copy, places.draft.open("w+b") as draft:
        with open_file(places.location) as original:
            shutil.copyfileobj(original, copy)
        copy.flush()
        yield cast(BinaryIO, copy), draft


def _audio_of(file: BinaryIO, info: AudioInfo) -> object:
    """All that a decoder is given: the stream's settings and length, and every packet with its time."""
    digest = hashlib.sha256()
    if info.container in ("mp3", "aac"):
        # FFmpeg takes the tags after such audio for a part of it, so its bytes are compared instead.
        start, end = bare_frames(file)
        for offset in range(start, end, _HASHED_BYTES):
            digest.update(read_at(file, offset, min(_HASHED_BYTES, end - offset)))
    else:
        with open_stream(file) as (container, stream):
            digest.update(f"{stream.start_time} {info.duration_seconds}".encode())
            # FFmpeg keeps a Vorbis stream's comments among its settings.
            digest.update(b"" if info.codec == "vorbis" else stream.codec_context.extradata or b"")
            for number, packet in enumerate(container.demux(stream)):
                if number < _DECODED_PACKETS:
                    with suppress(av.FFmpegError):
                        digest.update(repr([frame.samples for frame in stream.decode(packet)]).encode())
                digest.update(f"{packet.pts}".encode() + bytes(packet))
    return info.container, info.codec, info.sample_rate, info.channels, fingerprint(file, info), digest.digest()
