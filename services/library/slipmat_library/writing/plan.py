"""Works out which tags of one file differ from what Slipmat shows, and edits them in memory. It runs in a worker."""

import copy
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av

from slipmat_formats import offsets, serato, timeline
from slipmat_formats.collection import CollectionTrack
from slipmat_formats.tag_fields import TAG_NAMES
from slipmat_library.reading import fields, tags
from slipmat_library.reading.tasks import PlanTags
from slipmat_library.reading.text import clean
from slipmat_library.writing.formats import editor_for
from slipmat_library.writing.formats.editor import Unwritable, damaged
from slipmat_shared import paths
from slipmat_shared.contracts.tag_writing import DETAIL_FIELDS, FilePlan, TagChange, WrittenField
from slipmat_shared.contracts.tracks import Details
from slipmat_shared.digests import digest_of
from slipmat_shared.media import UndecodableAudio
from slipmat_shared.media.probe import AudioInfo, probe_file
from slipmat_shared.media.source import open_file
from slipmat_shared.media.tag_damage import DamagedTags, noticing_damaged_tags

_TAG_NAMES = TAG_NAMES | {"bpm": "bpm", "key": "initial_key"}
_KEY_SPELLINGS = {"musical": "short_name", "camelot": "camelot", "open_key": "open_key"}
_SHARING_THEIR_ITEM = ("year", "track_number", "disc_number")
"""The rest of the date, and the album's total, stay beside a new number."""


class Edit:
    """Changes to one file's tags, in memory."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.info = file, probe_file(file)
        self.editor = editor_for(file, self.info)
        self.held = held_in(file, self.info)
        self.wanted: dict[str, Any] = {}
        """What `held_in` is to find in the new file, for the fields that change."""

    def set(self, field: str, value: Any) -> None:
        self.wanted[field] = value
        if field == "art":
            self.editor.cover = value
        else:
            rivals = () if value and field in _SHARING_THEIR_ITEM else fields.ITEMS[field]
            self.editor.set(_TAG_NAMES[field], value, rivals)


class Plan(Edit):
    """The changes that make a file say what Slipmat shows."""

    def __init__(self, file: BinaryIO, request: PlanTags) -> None:
        super().__init__(file)
        self._request, self._track = request, request.track
        self.changes: list[TagChange] = []
        self.notes: list[str] = []
        for field, value in self._shown().items():
            is_implied = field == "album_artist" and value == self.held["implied_album_artist"]
            if field in request.options.fields and value != (held := self.held[field]) and not is_implied:
                self.set(field, value)
                before, after = (
                    (held and "Another picture", "The cover that you set") if field == "art" else (held, value)
                )
                self.changes.append(TagChange(field, str(before or ""), str(after or "")))
        if "serato" in request.options.fields:
            self._change_serato()

    def shown(self) -> FilePlan:
        track = self._track
        ingredients = (track.file.size_bytes, track.file.modified_ns, self.changes, repr(self.wanted))
        return FilePlan(
            track_id=track.id,
            path=paths.display(track.file.path),
            changes=tuple(self.changes),
            digest=digest_of(ingredients) if self.changes else None,
            notes=tuple(self.notes),
        )

    def _shown(self) -> dict[WrittenField, Any]:
        """Only the fields on which Slipmat has something to say. None is blank on purpose."""
        track, shown = self._track, dict[WrittenField, Any]()
        for field in DETAIL_FIELDS:
            if (value := getattr(track.details, field)) is not None:
                shown[field] = (clean(value) if isinstance(value, str) else value) or None
        if self._request.art:
            shown["art"] = Path(os.fsdecode(self._request.art)).read_bytes()
        if track.shown.bpm:
            shown["bpm"] = round(track.shown.bpm)
        if track.shown.key:
            shown["key"] = getattr(track.shown.key, _KEY_SPELLINGS[self._request.options.key_notation])
        return shown

    def _change_serato(self) -> None:
        track, loaded, seconds = self._track, self.editor.tags, self.info.duration_seconds or 0
        held = serato.audio_tags.read(loaded, seconds)
        if not (track.cues or track.shown.grid or track.details.colour or held):
            return
        if not self.editor.holds_serato:
            self.notes.append("Serato's cues and grid can be written only into MP3, AIFF, WAV, FLAC and M4A files.")
            return
        if held and (held.work.cues or held.work.grid) and "serato" not in track.imports:
            detail = "It holds cues from Serato that Slipmat has not read. Scan its library with “Reread all”."
            raise Unwritable("unread_cues", detail)
        lead_in = serato.PROGRAM.lead_in(offsets.read_start(self.file, self.info.container))
        work = timeline.shifted(track.shown, timeline.lead_in_seconds(lead_in, self.info.sample_rate))
        listed = CollectionTrack(path="", details=Details(colour=track.details.colour), work=work)
        trial = copy.deepcopy(loaded)
        serato.audio_tags.write(trial, listed)
        if (written := serato.audio_tags.read(trial, seconds)) != held:
            serato.audio_tags.write(loaded, listed)
            self.wanted["serato"] = written
            self.changes.append(TagChange("serato", _summary(held), _summary(written)))
            self.notes += serato.audio_tags.unplaced(listed)


def held_in(file: BinaryIO, info: AudioInfo) -> dict[str, Any]:
    """What a scan finds in the file's own tags, without the guesses that it makes from the file's name."""
    found = tags.read(file, info, ask_ffmpeg=False)
    said = fields.interpret(found.texts, b"")
    held: dict[str, Any] = {field: getattr(said.details, field) or None for field in DETAIL_FIELDS}
    # A compilation's flag stands for "Various Artists" where no album artist is named.
    held["implied_album_artist"], held["album_artist"] = (
        held["album_artist"],
        fields.text_of(found.texts, "album_artist"),
    )
    return held | {"art": found.picture, "bpm": said.bpm and round(said.bpm), "key": said.key_text}


def preview(request: PlanTags) -> FilePlan:
    try:
        with refusing_damage(), open_file(request.location) as file:
            return Plan(file, request).shown()
    except Unwritable as refusal:
        path = paths.display(request.path)
        return FilePlan(track_id=request.track.id, path=path, reason=refusal.reason, detail=refusal.detail)


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        with noticing_damaged_tags():
            yield
    except DamagedTags as error:
        raise damaged("Its tag") from error
    except (UndecodableAudio, av.FFmpegError, EOFError, struct.error) as error:
        raise damaged("The file") from error


def _summary(held: CollectionTrack | None) -> str:
    if not held:
        return ""
    cues = [f"{'loop' if cue.end_seconds else 'cue'} at {_clock(cue.seconds)}" for cue in held.work.cues or ()]
    grid = held.work.grid
    first = [f"grid of {grid.segments[0].bpm:g} BPM from {_clock(grid.segments[0].start_seconds)}"] if grid else []
    colour = [held.details.colour] if held.details and held.details.colour else []
    return ", ".join([*cues, *first, *colour])


def _clock(seconds: float) -> str:
    return f"{seconds // 60:.0f}:{seconds % 60:06.3f}"
