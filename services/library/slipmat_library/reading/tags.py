"""Tags, from each format's own kind. The format is the one that FFmpeg found, whatever the file is called."""

# mypy: allow-untyped-calls

import base64
import errno
import re
import traceback
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

import msgspec
from mutagen import MutagenError, aiff, apev2, asf, dsf, flac, id3, mp4, oggflac, oggopus, oggspeex, oggvorbis, wave

from slipmat_library.reading import names
from slipmat_shared.contracts.tracks import MAX_TEXT, Details, Tags
from slipmat_shared.media.probe import AudioInfo
from slipmat_shared.media.source import open_stream, readable_tags, size_of
from slipmat_shared.music.grid import Bpm
from slipmat_shared.music.keys import Key

Texts = Mapping[str, Sequence[object]]
"""Every value of each tag, by its name in lower case."""

_ITUNES = "----:com.apple.itunes:"
# For each field, in order of preference: ID3, MP4, ASF, then Vorbis comments, APE and FFmpeg's own names.
_TEXT_FIELDS = {
    "title": ("tit2", "©nam", "title"),
    "artist": ("tpe1", "©art", "artist", "author"),
    "album": ("talb", "©alb", "wm/albumtitle", "album"),
    "album_artist": ("tpe2", "aart", "wm/albumartist", "albumartist", "album artist", "album_artist"),
    "genre": ("tcon", "©gen", "wm/genre", "genre"),
    "composer": ("tcom", "©wrt", "wm/composer", "composer"),
    "remixer": ("tpe4", f"{_ITUNES}remixer", "wm/modifiedby", "remixer", "mixartist"),
    "record_label": ("tpub", f"{_ITUNES}label", "wm/publisher", "label", "publisher", "organization"),
    "grouping": ("grp1", "tit1", "©grp", "wm/contentgroupdescription", "grouping"),
    "comment": ("comm", "©cmt", "wm/comments", "comment", "txxx:comment", "description"),
}
_NUMBER_FIELDS = {
    "year": ("tdrc", "©day", "wm/year", "date", "year", "tdrl", "tdor"),
    "track_number": ("trck", "trkn", "wm/tracknumber", "tracknumber", "track"),
    "disc_number": ("tpos", "disk", "wm/partofset", "discnumber", "disc"),
}
_BPM = ("tbpm", f"{_ITUNES}bpm", "tmpo", "wm/beatsperminute", "bpm", "tempo", "txxx:bpm")
_KEY = ("tkey", f"{_ITUNES}initialkey", f"{_ITUNES}key", "wm/initialkey", "initialkey", "key", "txxx:initialkey")
_COMPILATION = ("tcmp", "cpil", "wm/iscompilation", "compilation")

_FRONT_COVER = 3
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufeff]")
_LEADING_NUMBER = re.compile(r"[0-9]{1,4}")
_DECIMAL = re.compile(r"[0-9]{1,4}(?:[.,][0-9]+)?")


class Found(NamedTuple):
    texts: Texts
    picture: bytes | None = None
    fault: str = ""
    """The traceback of an exception that no damage explains."""


def read(file: BinaryIO, info: AudioInfo) -> Found:
    """Damaged tags never keep good audio out. FFmpeg reads what mutagen cannot, such as a WAV file's INFO list."""
    found, fault = Found({}), ""
    for reader in _READERS.get((info.container, info.codec)) or _READERS.get(info.container, (_id3, _ape)):
        try:
            with _passing_over_damage():
                file.seek(0)
                texts, picture, _ = reader(file)
                found = Found(texts, picture or found.picture)
        except OSError:
            raise
        except Exception:
            fault = traceback.format_exc()
        if found.texts:
            break
    if not _first(found.texts, _TEXT_FIELDS["title"]):
        with open_stream(file) as (container, stream):
            fallback = {name: [value] for name, value in readable_tags(stream.metadata | container.metadata).items()}
        found = Found({**fallback, **found.texts}, found.picture)
    return found._replace(fault=fault)


def interpret(texts: Texts, path: bytes) -> Tags:
    fields: dict[str, Any] = {field: _first(texts, tags) for field, tags in _TEXT_FIELDS.items()}
    for field, tags in _NUMBER_FIELDS.items():
        number = _LEADING_NUMBER.match(_first(texts, tags) or "")
        fields[field] = (int(number[0]) or None) if number else None
    if not fields["album_artist"] and _first(texts, _COMPILATION) in ("1", "True"):
        fields["album_artist"] = "Various Artists"
    details = Details(**fields)
    if not (details.title and details.artist):
        details = details.over(names.of_track(path))
    key_text = _first(texts, _KEY)
    return Tags(details=details, bpm=_bpm(_first(texts, _BPM)), key=Key.parse(key_text or ""), key_text=key_text)


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", _CONTROLS.sub("", text[:MAX_TEXT])).strip()[:MAX_TEXT]


@contextmanager
def _passing_over_damage() -> Iterator[None]:
    """Mutagen wraps a failed read in the same errors as a damaged tag, and a failed read must not pass for no tags."""
    try:
        yield
    except MutagenError as error:
        cause: BaseException | None = error
        while cause := cause and cause.__context__:
            # A damaged length can lead to a seek before the start of the file.
            if isinstance(cause, OSError) and cause.errno not in (None, errno.EINVAL):
                raise OSError(cause.errno, cause.strerror) from error


def _first(texts: Texts, tags: Sequence[str]) -> str | None:
    """The first tag that says anything. Several values are joined; a slash is part of a name, as in AC/DC."""
    for tag in tags:
        if tag in texts and (values := dict.fromkeys(filter(None, (clean(str(value)) for value in texts[tag])))):
            return "; ".join(values)[:MAX_TEXT]
    return None


def _bpm(text: str | None) -> float | None:
    with suppress(msgspec.ValidationError):
        if number := _DECIMAL.match(text or ""):
            return float(msgspec.convert(float(number[0].replace(",", ".")), Bpm))
    return None


def _front(pictures: Sequence[Any]) -> bytes | None:
    return bytes(min(pictures, key=lambda picture: picture.type != _FRONT_COVER).data) if pictures else None


def _from_id3(tags: Any) -> Found:
    texts: dict[str, Sequence[object]] = {}
    pictures = []
    for frame in tags.values() if tags else ():
        if frame.FrameID == "APIC":
            pictures.append(frame)
        elif frame.FrameID == "TXXX":
            texts[f"txxx:{frame.desc.lower()}"] = frame.text
        elif frame.FrameID == "TCON":
            texts["tcon"] = frame.genres
        # Players keep their own data in comments that have a description.
        elif frame.FrameID[0] == "T" or (frame.FrameID == "COMM" and frame.desc in ("", "ID3v1 Comment")):
            texts.setdefault(frame.FrameID.lower(), getattr(frame, "text", ()))
    return Found(texts, _front(pictures))


def _id3(file: BinaryIO) -> Found:
    """Version 1 only fills the gaps. Left to merge the two, mutagen lets its year win."""
    found = Found({})
    with _passing_over_damage():
        found = _from_id3(id3.ID3(file, load_v1=False))
    file.seek(max(size_of(file) - 128, 0))
    if (tail := file.read()).startswith(b"TAG"):
        return Found({**_from_id3(id3.ParseID3v1(tail)).texts, **found.texts}, found.picture)
    return found


def _flac(file: BinaryIO) -> Found:
    parsed = flac.FLAC(file)
    return _from_comments(parsed.tags, parsed.pictures)


def _from_comments(tags: Any, pictures: Sequence[Any] = ()) -> Found:
    texts: dict[str, list[str]] = {}
    for name, value in tags or ():
        texts.setdefault(name.lower(), []).append(value)
    with suppress(ValueError, flac.error):
        pictures = pictures or [flac.Picture(base64.b64decode(v)) for v in texts.get("metadata_block_picture", ())]
        if not pictures and "coverart" in texts:
            return Found(texts, base64.b64decode(texts["coverart"][0]))
    return Found(texts, _front(pictures))


def _mp4(file: BinaryIO) -> Found:
    tags: dict[str, Any] = dict(mp4.MP4(file).tags or {})
    covers = tags.pop("covr", None)
    texts = {name.lower(): list(map(_mp4_value, v if isinstance(v, list) else [v])) for name, v in tags.items()}
    return Found(texts, bytes(covers[0]) if covers else None)


def _mp4_value(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value[0] if isinstance(value, tuple) else value  # a track's number comes with the album's total


def _asf(file: BinaryIO) -> Found:
    tags: Any = asf.ASF(file).tags
    texts = {name.lower(): [value.value for value in values] for name, values in tags.items()}
    pictures = texts.get("wm/picture")
    # A picture's type and length come first, and the image itself last.
    return Found(texts, pictures[0][-int.from_bytes(pictures[0][1:5], "little") :] if pictures else None)


def _ape(file: BinaryIO) -> Found:
    tags = apev2.APEv2(file)
    texts = {name.lower(): list(value) for name, value in tags.items() if value.kind == apev2.TEXT}
    cover = tags.get("Cover Art (Front)")
    return Found(texts, cover.value.partition(b"\0")[2] if cover else None)


def _within(kind: Any, convert: Callable[[Any], Found]) -> tuple[Callable[[BinaryIO], Found], ...]:
    return (lambda file: convert(kind(file).tags),)


_READERS: dict[str | tuple[str, str], tuple[Callable[[BinaryIO], Found], ...]] = {
    "flac": (_flac, _id3),
    "mp4": (_mp4,),
    "asf": (_asf,),
    "ape": (_ape, _id3),
    "wv": (_ape, _id3),
    "wav": (*_within(wave.WAVE, _from_id3), _id3),
    "aiff": _within(aiff.AIFF, _from_id3),
    "dsf": _within(dsf.DSF, _from_id3),
    ("ogg", "vorbis"): _within(oggvorbis.OggVorbis, _from_comments),
    ("ogg", "opus"): _within(oggopus.OggOpus, _from_comments),
    ("ogg", "flac"): _within(oggflac.OggFLAC, _from_comments),
    ("ogg", "speex"): _within(oggspeex.OggSpeex, _from_comments),
}
