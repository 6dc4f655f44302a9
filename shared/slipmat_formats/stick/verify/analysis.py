"""The rules for a track's analysis files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from slipmat_formats.stick.beats import PQT2_VERSION, belongs_to
from slipmat_formats.stick.library import FileType, StickTrack
from slipmat_formats.stick.sections import (
    BEAT,
    COLUMN_BYTES,
    COLUMNS_PER_SECOND,
    DETAIL_TAGS,
    FLAC_SEEK_POINT,
    HEADERS,
    MICROSECONDS,
    MP3_SEEK_TABLE,
    OPTIONAL,
    ORDER,
    PREVIEW_COLUMNS,
    SECTION_HEADER,
    Section,
    terminated,
)
from slipmat_formats.stick.seeking import FlacFrames, seek_targets
from slipmat_formats.stick.verify.cues import cue_lists, cue_lists_agree
from slipmat_formats.stick.verify.report import Breach
from slipmat_formats.stick.waveforms import LEAST_PREVIEW_HEIGHTS, MAX_BAND, column_count
from slipmat_shared.media.source import open_file

_PHRASE_KEY = bytes.fromhex("CBE1EEFAE5EEADEEE9D2E9EBE1E9F3E8E9F4E1")
_PHRASE = np.dtype([("number", ">u2"), ("beat", ">u2"), ("rest", "V20")])
_MOODS = (1, 2, 3)
_FRAMES_TRIED = 5


def one_file(suffix: str, sections: Sequence[Section], audio_path: str | None) -> Iterator[Breach]:
    """Newer versions of rekordbox add sections of their own, which are passed over."""
    known = [section for section in sections if section.tag in HEADERS]
    tags = [section.tag for section in known]
    if tags != [tag for tag in ORDER[suffix] if tag in tags or tag not in OPTIONAL] or sections[0].tag != "PPTH":
        yield "section-order", f"Its sections must be {', '.join(ORDER[suffix])}, and are {', '.join(tags) or 'none'}."
    for section in known:
        layout = HEADERS[section.tag]
        if section.header_size != SECTION_HEADER.size + layout.size:
            yield "section-header", f"{section.tag} must have a header of {SECTION_HEADER.size + layout.size} bytes."
            continue
        for surprise in layout.surprises(section.header):
            yield "section-header", f"{section.tag}: {surprise}"
        if section.tag == "PPTH":
            yield from _path(section, audio_path)
        elif rules := _RULES.get(section.tag):
            yield from rules(section)
    yield from cue_lists(suffix, known)


def one_track(track: StickTrack, sections: Sequence[Section], audio: Path | None) -> Iterator[Breach]:
    """What a track's files, its row and its audio must agree on. Each file is sound by itself."""
    by_tag = {section.tag: section for section in sections}
    yield from cue_lists_agree(sections)
    beats = by_tag["PQTZ"].entries(BEAT)
    fine = by_tag.get("PQT2")
    if fine and fine.header["count"] and not belongs_to(fine, beats):
        yield "files-disagree", "PQT2 does not have the first beat, last beat, count and checksum of PQTZ."
    table = np.frombuffer(by_tag["PVBR"].body, MP3_SEEK_TABLE)[0]
    samples = int(table["samples"]) if track.file_type == FileType.MP3 else None
    if samples == 0 or (track.file_type == FileType.FLAC and any(by_tag["PVBR"].body)):
        yield "mp3-seeking", "PVBR must end with an MP3's number of samples, and be all zeros for FLAC."
    if track.file_type == FileType.FLAC:
        if "PVB2" not in by_tag:
            yield "flac-seeking", "A FLAC file needs a PVB2 section."
        else:
            samples = by_tag["PVB2"].header["samples"]
            yield from _flac_frames(by_tag["PVB2"], audio)
    counts = {by_tag[tag].header["count"] for tag in DETAIL_TAGS if tag in by_tag}
    if samples and track.sample_rate:
        fits = counts == {column_count(samples, track.sample_rate)}
    else:
        fits = len(counts) == 1 and abs(min(counts) / COLUMNS_PER_SECOND - track.seconds) < 1.5
    if not fits:
        yield "waveform-length", f"Every detailed waveform must have {COLUMNS_PER_SECOND} columns for each second."


def _path(section: Section, audio_path: str | None) -> Iterator[Breach]:
    if section.header["path_size"] != len(section.body) or not section.body.endswith(b"\0\0"):
        yield "stored-path", "PPTH must end with a terminator, and count it."
    elif audio_path is not None and section.body != terminated(audio_path):
        yield "stored-path", f"PPTH must hold the track's path, {audio_path}."


def _mp3_seeking(section: Section) -> Iterator[Breach]:
    if len(section.body) != MP3_SEEK_TABLE.itemsize:
        yield "mp3-seeking", "PVBR must hold 400 offsets and a total."


def _flac_seeking(section: Section) -> Iterator[Breach]:
    points = section.entries(FLAC_SEEK_POINT)
    starts, targets = points["sample"].astype(np.int64), np.array(seek_targets(section.header["samples"]))
    holding = np.searchsorted(starts, targets, "right") - 1
    # In a short file many targets lie in one frame, which rekordbox lists once.
    if not len(points) or holding[0] < 0 or np.any(targets >= (starts + points["block_size"])[holding]):
        yield "flac-seeking", "PVB2 must name the frame that holds each 400th of the file."


def _flac_frames(section: Section, audio: Path | None) -> Iterator[Breach]:
    points = section.entries(FLAC_SEEK_POINT).tolist()
    if audio:
        with open_file(audio) as file:
            frames = FlacFrames(file)
            tried = (*points[:: len(points) // _FRAMES_TRIED + 1], *points[-1:])
            if any(frames.at(point[1]) != point for point in tried):
                yield "flac-seeking", "PVB2 does not point at the frames of the file on the stick."


def _beats(section: Section) -> Iterator[Breach]:
    beats = section.entries(BEAT)
    if np.any((beats["place"] < 1) | (beats["place"] > 4) | (beats["bpm_x100"] == 0)):
        yield "beats", "Every beat must have a tempo, and a place in its bar from 1 to 4."
    if np.any(np.diff(beats["milliseconds"].astype(np.int64)) < 0):
        yield "beats", "The beats must be in order."


def _fine_beats(section: Section) -> Iterator[Breach]:
    if section.header["version"] not in (PQT2_VERSION, 0x02000002):
        yield "fine-beats", f"PQT2 must have 0x{PQT2_VERSION:08X} at 0x10."
    elif section.header["version"] == PQT2_VERSION and np.any(section.entries(MICROSECONDS) >= 1000):
        yield "fine-beats", "Every entry of PQT2 must be below 1,000."


def _waveform(section: Section) -> Iterator[Breach]:
    tag, count, values = section.tag, section.header["count"], np.frombuffer(section.body, np.uint8)
    if count != PREVIEW_COLUMNS.get(tag, count) or count * COLUMN_BYTES[tag] != section.size - section.header_size:
        yield "waveform-length", f"{tag} does not have the right number of columns."
    elif tag in LEAST_PREVIEW_HEIGHTS and np.any(values & 31 < LEAST_PREVIEW_HEIGHTS[tag]):
        yield "preview-heights", f"{tag} has a height below {LEAST_PREVIEW_HEIGHTS[tag]}, so it looks unfinished."
    elif values.max(initial=0) > {"PWV2": 15, "PWV7": MAX_BAND}.get(tag, 255):
        yield "waveform-values", f"{tag} has a column that is too high."
    elif tag == "PWV5" and np.bitwise_or.reduce(values[1::2]) & 3:
        yield "waveform-values", "The last two bits of each column of PWV5 must be zero."


def _gains(section: Section) -> Iterator[Breach]:
    if len(section.body) != 6:
        yield "waveform-length", "PWVC must hold three gains."


def _phrases(section: Section) -> Iterator[Breach]:
    count, masked = section.header["count"], section.header["masked"] + section.body
    key = np.resize(np.frombuffer(_PHRASE_KEY, np.uint8) + np.uint8(count % 256), len(masked))
    plain = masked if int.from_bytes(masked[:2]) in _MOODS else (np.frombuffer(masked, np.uint8) ^ key).tobytes()
    if int.from_bytes(plain[:2]) not in _MOODS or len(section.body) != count * _PHRASE.itemsize:
        yield "phrases", "PSSI must have a mood from 1 to 3, and entries of 24 bytes."
        return
    beats = np.frombuffer(plain[len(section.header["masked"]) :], _PHRASE)["beat"].tolist()
    if beats != sorted(beats):
        yield "phrases", "The phrases must be in order."


_RULES = dict.fromkeys(COLUMN_BYTES, _waveform) | {
    "PVBR": _mp3_seeking,
    "PVB2": _flac_seeking,
    "PQTZ": _beats,
    "PQT2": _fine_beats,
    "PWVC": _gains,
    "PSSI": _phrases,
}
