"""Each format's tags are changed without harm to its audio, or to a byte of another program's items."""

import io
import struct

import mutagen
import numpy as np
import pytest
from mutagen import id3
from PIL import Image

from slipmat_library.reading.tasks import PlanTags, ReadFile
from slipmat_library.reading.worker import perform
from slipmat_library.writing import drafts, old_tags
from slipmat_library.writing.formats.editor import Unwritable
from slipmat_library.writing.formats.mp3 import Mp3Editor
from slipmat_shared.contracts.tag_writing import WriteOptions
from slipmat_shared.contracts.tracks import Details, Track
from slipmat_shared.media.decode import Decoder
from tests.support.audio import write_tone

TEXTS = ("title", "artist", "album", "album_artist", "genre", "composer", "remixer", "mix_name", "record_label")
FULL = {name: f"Ночь {name}" for name in (*TEXTS, "grouping", "comment")}
FULL |= {"year": 1999, "track_number": 7, "disc_number": 2, "rating": 4}
BLANK = {name: type(value)() for name, value in FULL.items()}


def scanned(path):
    status = path.stat()
    return perform(ReadFile(bytes(path), "library", path.name.encode(), (status.st_size, status.st_mtime_ns)))


def request_for(path, art=None, **details):
    reading = scanned(path).reading
    known = {"file": reading.file, "tags": reading.tags, "edited_details": Details(**details)}
    track = Track(id="a", revision=1, basis_revision=1, added_at=0, **known)
    return PlanTags(bytes(path), reading.file.path, track, WriteOptions(), art and bytes(art))


def retag(path, art=None, **details):
    """Returns where its old tags are kept."""
    request, kept = request_for(path, art, **details), path.with_name("old tags")
    plan = perform(request)
    assert plan.digest, plan
    places = drafts.Places(bytes(path), (0, 0), path.with_name("draft"), kept)
    drafts.with_new_tags(places, request, plan.digest)
    places.draft.replace(path)
    return kept


def samples(path):
    with Decoder(path) as decoder:
        return b"".join(block.tobytes() for block in decoder.blocks())


@pytest.fixture
def cover(tmp_path):
    """Large enough to need more pages of an Ogg stream."""
    Image.fromarray(np.random.default_rng(0).integers(256, size=(400, 400), dtype=np.uint8)).save(tmp_path / "c.jpg")
    return tmp_path / "c.jpg"


@pytest.mark.parametrize("suffix", ["mp3", "aac", "m4a", "wav", "aiff", "flac", "ogg", "opus"])
def test_every_field_is_written_and_cleared_and_the_old_file_can_be_made_again(tmp_path, suffix, cover):
    path = write_tone(tmp_path / f"a.{suffix}", seconds=1)
    audio, before = samples(path), scanned(path)
    retag(path, cover, **FULL)
    after, full = scanned(path), path.read_bytes()
    assert after.reading.tags.details.given() == FULL
    assert after.picture
    assert after.fingerprint == before.fingerprint

    kept = retag(path, **BLANK)
    assert scanned(path).reading.tags.details.given() == {"title": "a"}
    assert samples(path) == audio
    rebuilt = io.BytesIO()
    with path.open("rb") as file:
        old_tags.rebuild(old_tags.load(kept), file, rebuilt)
    assert rebuilt.getvalue() == full
    assert suffix in ("ogg", "opus") or kept.stat().st_size < 8000


def id3_frame(version, name, content):
    if version == 2:
        return name[:3] + len(content).to_bytes(3) + content
    size = len(content) if version == 3 else len(content) // 128 * 256 + len(content) % 128
    return name + size.to_bytes(4) + b"\0\0" + content


def with_id3(path, version, frames, flags=0, tail=b""):
    write_tone(path, seconds=1, muxer={"id3v2_version": "0"})
    body = b"".join(frames)
    body = body.replace(b"\xff", b"\xff\0") if flags & 0x80 else body
    size = bytes(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0))
    path.write_bytes(b"ID3" + bytes([version, 0, flags]) + size + body + path.read_bytes() + tail)
    return path


@pytest.mark.parametrize(("version", "flags"), [(2, 0), (3, 0), (3, 0x80), (4, 0)])
def test_id3_frames_that_mutagen_would_rewrite_or_drop_keep_their_bytes(tmp_path, version, flags, cover):
    names = (b"TT2", b"TP1", b"TXX", b"COM") if version == 2 else (b"TIT2", b"TPE1", b"TXXX", b"COMM")
    foreign = [
        id3_frame(version, names[1], b"\0Moss"),
        id3_frame(version, names[2], b"\0Twice\0one"),
        id3_frame(version, names[2], b"\0Twice\0two"),
        id3_frame(version, names[3], b"\0engiTunNORM\0 00000A"),
        id3_frame(version, b"XYZW", b"\xff\xe0 unknown" * 30),
        id3_frame(version, b"TYER", b"\0nineties"),
        id3_frame(version, b"RVAD", b"\x03\x10\0\1\0\1\0\1\0\1"),
    ]
    path = with_id3(tmp_path / "a.mp3", version, [id3_frame(version, names[0], b"\0Old"), *foreign], flags)
    retag(path, cover, title="Ночь", comment="New")
    content = path.read_bytes()
    assert b"".join(foreign) in content
    assert content[3] == version
    assert id3.ID3(path)["TIT2"].text == ["Ночь"]


def test_an_id3v1_tag_follows_so_that_a_cleared_field_stays_clear(tmp_path):
    old = b"TAG" + b"".join(text.ljust(30, b"\0") for text in (b"Old", b"Moss", b"Album")) + b"1990" + bytes(30) + b"\7"
    path = with_id3(tmp_path / "a.mp3", 3, [], tail=old)
    retag(path, title="New", album="")
    assert path.read_bytes()[-128:] == old.replace(b"Old", b"New").replace(b"Album", bytes(5))


@pytest.mark.parametrize("suffix", ["flac", "ogg"])
def test_a_vorbis_comment_that_is_not_utf_8_keeps_its_bytes(tmp_path, suffix):
    path = write_tone(tmp_path / f"a.{suffix}", seconds=1, title="Old", artist="Moss", isrc="Caf?")
    content = path.read_bytes().replace(b"Caf?", b"Caf\xe9")
    if suffix == "ogg":
        stream = io.BytesIO(content)
        pages = iter(lambda: stream.tell() < len(content) and mutagen.ogg.OggPage(stream).write(), False)
        content = b"".join(pages)
    path.write_bytes(content)
    retag(path, title="New")
    assert b"ISRC=Caf\xe9" in path.read_bytes()


def test_mp4_items_keep_their_bytes_when_the_audio_has_to_move(tmp_path, cover):
    path = write_tone(tmp_path / "a.m4a", seconds=1, muxer={"movflags": "+faststart"}, title="Old", genre="xy")
    as_text = b"\xa9gen" + struct.pack(">I4sII", 18, b"data", 1, 0) + b"xy"
    as_number = b"gnre" + struct.pack(">I4sIIH", 18, b"data", 0, 0, 36)
    path.write_bytes(path.read_bytes().replace(as_text, as_number))
    audio = samples(path)
    retag(path, cover, title="New")
    assert as_number in path.read_bytes()
    assert samples(path) == audio


def test_a_new_cover_does_not_hide_the_mp4_item_that_trims_the_start(tmp_path, cover):
    path = write_tone(tmp_path / "a.m4a", seconds=1, muxer={"use_editlist": "0"})
    untrimmed, tagged = samples(path), mutagen.File(path)
    tagged["----:com.apple.iTunes:iTunSMPB"] = [b" 00000000 00000840 00000000 000000000000AC44"]
    tagged.save()
    trimmed = samples(path)
    assert len(trimmed) < len(untrimmed)
    retag(path, cover)
    assert samples(path) == trimmed


def test_a_wav_file_keeps_its_other_chunks_and_gets_its_info_list_changed(tmp_path):
    path = write_tone(tmp_path / "a.wav", seconds=1)
    odd = b"mine" + (3).to_bytes(4, "little") + b"odd"
    content = path.read_bytes() + odd
    path.write_bytes(b"RIFF" + (len(content) - 8).to_bytes(4, "little") + content[8:])
    retag(path, title="Café")
    content = path.read_bytes()
    assert odd + b"\0id3 " in content
    assert b"INAM\5\0\0\0Caf\xe9\0" in content
    assert b"ISFT" in content
    assert int.from_bytes(content[4:8], "little") == len(content) - 8


def test_a_front_cover_is_replaced_and_other_pictures_stay(tmp_path, cover):
    pictures = [id3_frame(3, b"APIC", b"\0image/png\0" + bytes([kind]) + b"\0picture %d" % kind) for kind in (3, 4)]
    path = with_id3(tmp_path / "a.mp3", 3, pictures)
    retag(path, cover)
    assert {frame.type: frame.data for frame in id3.ID3(path).getall("APIC")} == {
        3: cover.read_bytes(),
        4: b"picture 4",
    }


def test_damaged_tags_and_other_formats_are_refused_in_the_preview(tmp_path):
    overlong = id3_frame(3, b"TIT2", b"\0Old")[:-2]
    assert perform(request_for(with_id3(tmp_path / "a.mp3", 3, [overlong]), title="New")).reason == "damaged"
    assert perform(request_for(write_tone(tmp_path / "a.wma", seconds=1), title="New")).reason == "unsupported_format"


def test_an_mp4_file_does_not_grow_to_the_room_that_a_damaged_box_claims(tmp_path, cover):
    retag(path := write_tone(tmp_path / "a.m4a", seconds=1), cover, title="Old")
    content = path.read_bytes()
    at = content.rindex(b"free") - 4
    path.write_bytes(content[:at] + (10 << 20).to_bytes(4) + content[at + 4 :])
    with pytest.raises(Unwritable, match="Its tag is damaged"):
        retag(path, title="New")


def test_a_writer_that_harms_one_byte_of_the_audio_is_caught(tmp_path, monkeypatch):
    save = Mp3Editor.save

    def harmful(editor, draft):
        save(editor, draft)
        draft.seek(-20_000, io.SEEK_END)
        draft.write(bytes([draft.peek(1)[0] ^ 1]))

    monkeypatch.setattr(Mp3Editor, "save", harmful)
    with pytest.raises(Unwritable) as refusal:
        retag(write_tone(tmp_path / "a.mp3", seconds=6), title="New")
    assert refusal.value.reason == "audio_differs"
