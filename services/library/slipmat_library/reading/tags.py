"""Tags, from each format's own kind. The format is the one that FFmpeg found, whatever the file is called."""

# mypy: allow-untyped-calls

import base64
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from mutagen import aiff, apev2, asf, dsf, flac, id3, mp4, oggflac, oggopus, oggspeex, oggvorbis, wave

from slipmat_library.reading import fields, serato, text
from slipmat_library.reading.fields import Texts
from slipmat_shared.contracts.tracks import SourceWork
from slipmat_shared.media import containers
from slipmat_shared.media.probe import AudioInfo
from slipmat_shared.media.source import open_stream, size_of
from slipmat_shared.media.tag_damage import DamagedTags, noticing_damaged_tags

_FRONT_COVER = 3
_TAIL_BYTES = 160
"""Enough for an ID3v1 tag, and the end of an APE or Lyrics3 tag before it."""
_MAX_INFO_BYTES = 1 << 16
INFO_NAMES = {
    b"INAM": "title",
    b"IART": "artist",
    b"IPRD": "album",
    b"IGNR": "genre",
    b"ICMT": "comment",
    b"ICRD": "date",
    b"ITRK": "track",
    b"IPRT": "track",
}


class Tag(NamedTuple):
    texts: Texts
    picture: bytes | None = None
    loaded: Any = None
    """Mutagen's own object, for the kinds of tag that Serato writes to."""


class Found(NamedTuple):
    texts: list[Texts]
    """Of each tag in the file, the most trusted first."""
    picture: bytes | None
    serato: SourceWork | None
    fault: str
    """The traceback of an exception that no damage explains."""


Reader = Callable[[BinaryIO], Tag]


def read(file: BinaryIO, info: AudioInfo, *, ask_ffmpeg: bool = True) -> Found:
    """Damaged tags never keep good audio out. FFmpeg reads what mutagen cannot."""
    tags, serato_work, fault = [], None, ""
    for reader in _READERS.get((info.container, info.codec)) or _READERS.get(info.container, (_id3v2, _ape, _id3v1)):
        try:
            with noticing_damaged_tags():
                file.seek(0)
                tags.append(tag := reader(file))
            if serato.is_in(tag.loaded):
                serato_work = serato.read(tag.loaded, file, info)
        except DamagedTags:
            continue
        except OSError:
            raise  # a failed read must not pass for a file without tags
        except Exception:
            fault = traceback.format_exc()
    texts = [tag.texts for tag in tags if tag.texts]
    if ask_ffmpeg and fields.falls_short(texts):
        with open_stream(file) as (container, stream):
            metadata = text.from_ffmpeg(stream.metadata | container.metadata)
        texts.append({name: [value] for name, value in metadata.items()})
    return Found(texts, next((tag.picture for tag in tags if tag.picture), None), serato_work, fault)


def _front(pictures: Sequence[Any]) -> bytes | None:
    return bytes(min(pictures, key=lambda picture: picture.type != _FRONT_COVER).data) if pictures else None


def _from_id3(tags: Any) -> Tag:
    texts: dict[str, Sequence[object]] = {}
    pictures = []
    for frame in tags.values() if tags else ():
        if frame.FrameID == "APIC":
            pictures.append(frame)
        elif frame.FrameID == "POPM" and frame.rating:
            texts.setdefault("popm", [frame.rating])
        elif frame.FrameID == "TXXX":
            texts[f"txxx:{frame.desc.lower()}"] = _frame_texts(frame, frame.text)
        elif frame.FrameID == "TCON":
            texts["tcon"] = _frame_texts(frame, frame.genres)
        elif frame.FrameID[0] == "T" or frame.FrameID == "GRP1" or is_comment(frame):
            texts.setdefault(frame.FrameID.lower(), _frame_texts(frame, getattr(frame, "text", ())))
    return Tag(texts, _front(pictures), tags)


def is_comment(frame: Any) -> bool:
    """Players keep their own data in comments that have a description."""
    return bool(frame.FrameID == "COMM" and frame.desc in ("", "ID3v1 Comment"))


def _frame_texts(frame: Any, values: Sequence[object]) -> Sequence[object]:
    eight_bit = values and frame.encoding == id3.Encoding.LATIN1
    return [text.from_latin_1(str(value)) for value in values] if eight_bit else values


def _id3v2(file: BinaryIO) -> Tag:
    """Left to merge the two versions, mutagen lets version 1's year win."""
    return _from_id3(id3.ID3(file, load_v1=False)) if containers.read_at(file, 0, 3) == b"ID3" else Tag({})


def _id3v1(file: BinaryIO) -> Tag:
    tail = containers.read_at(file, size_of(file) - 128, 128)
    return _from_id3(id3.ParseID3v1(tail)) if tail.startswith(b"TAG") else Tag({})


def _info_list(file: BinaryIO) -> Tag:
    """A WAV file's own tags, which mutagen does not read."""
    texts: dict[str, Sequence[object]] = {}
    for chunk in containers.chunks(file):
        if chunk.name == b"LIST" and containers.read_at(file, chunk.start, 4) == b"INFO":
            items, at = containers.read_at(file, chunk.start, min(chunk.end - chunk.start, _MAX_INFO_BYTES)), 4
            while at + 8 <= len(items):
                length = int.from_bytes(items[at + 4 : at + 8], "little")
                if name := INFO_NAMES.get(items[at : at + 4]):
                    texts[name] = [text.from_bytes(items[at + 8 : at + 8 + length].partition(b"\0")[0])]
                at += 8 + length + length % 2
    return Tag(texts)


def _flac(file: BinaryIO) -> Tag:
    parsed = flac.FLAC(file)
    return _from_comments(parsed.tags, parsed.pictures)._replace(loaded=parsed.tags)


def _from_comments(tags: Any, pictures: Sequence[Any] = ()) -> Tag:
    texts: dict[str, list[str]] = {}
    for name, value in tags or ():
        texts.setdefault(name.lower(), []).append(value)
    with suppress(ValueError, flac.error):
        pictures = pictures or [flac.Picture(base64.b64decode(v)) for v in texts.get("metadata_block_picture", ())]
        if not pictures and "coverart" in texts:
            return Tag(texts, base64.b64decode(texts["coverart"][0]))
    return Tag(texts, _front(pictures))


def _mp4(file: BinaryIO) -> Tag:
    loaded = mp4.MP4(file).tags
    tags: dict[str, Any] = dict(loaded or {})
    covers = tags.pop("covr", None)
    texts = {name.lower(): list(map(_mp4_value, v if isinstance(v, list) else [v])) for name, v in tags.items()}
    return Tag(texts, bytes(covers[0]) if covers else None, loaded)


def _mp4_value(value: object) -> object:
    if isinstance(value, bytes):
        return text.from_bytes(value)
    return value[0] if isinstance(value, tuple) else value  # a track's number comes with the album's total


def _asf(file: BinaryIO) -> Tag:
    tags: Any = asf.ASF(file).tags
    texts = {name.lower(): [value.value for value in values] for name, values in tags.items()}
    pictures = texts.get("wm/picture")
    # A picture's type and length come first, and the image itself last.
    return Tag(texts, pictures[0][-int.from_bytes(pictures[0][1:5], "little") :] if pictures else None)


def _ape(file: BinaryIO) -> Tag:
    tail = containers.read_at(file, max(size_of(file) - _TAIL_BYTES, 0), _TAIL_BYTES)
    if b"APETAGEX" not in tail and b"LYRICS200" not in tail:
        return Tag({})
    tags = apev2.APEv2(file)
    texts = {name.lower(): list(value) for name, value in tags.items() if value.kind == apev2.TEXT}
    cover = tags.get("Cover Art (Front)")
    return Tag(texts, cover.value.partition(b"\0")[2] if cover else None)


def _within(kind: Any, convert: Callable[[Any], Tag]) -> tuple[Reader, ...]:
    return (lambda file: convert(kind(file).tags),)


_READERS: dict[str | tuple[str, str], tuple[Reader, ...]] = {
    "flac": (_flac, _id3v2, _id3v1),
    "mp4": (_mp4,),
    "asf": (_asf,),
    "ape": (_ape, _id3v2, _id3v1),
    "wv": (_ape, _id3v2, _id3v1),
    "wav": (*_within(wave.WAVE, _from_id3), _id3v2, _info_list, _id3v1),
    "aiff": _within(aiff.AIFF, _from_id3),
    "dsf": _within(dsf.DSF, _from_id3),
    ("ogg", "vorbis"): _within(oggvorbis.OggVorbis, _from_comments),
    ("ogg", "opus"): _within(oggopus.OggOpus, _from_comments),
    ("ogg", "flac"): _within(oggflac.OggFLAC, _from_comments),
    ("ogg", "speex"): _within(oggspeex.OggSpeex, _from_comments),
}
