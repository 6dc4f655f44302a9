import os
import struct

import av
import mediafile
import numpy as np
import pytest
import soundfile
from mutagen.apev2 import APEv2

from slipmat_shared.media.decode import Decoder, UndecodableAudio
from slipmat_shared.media.probe import probe
from tests.support.audio import RATE, beat, write_audio, write_beat, write_tone

NO_HEADER = {"write_xing": "0"}
VARIABLE = {"kbps": None, "encoder": {"flags": "+qscale", "global_quality": "472"}}


def decode(path):
    with Decoder(path) as decoder:
        return np.concatenate([block.copy() for block in decoder.blocks()]), decoder


def decode_with_plain_ffmpeg(path):
    with av.open(str(path)) as container:
        converter = av.AudioResampler("fltp")
        frames = [out for frame in container.decode(audio=0) for out in converter.resample(frame)]
        return np.hstack([frame.to_ndarray() for frame in frames]).T


def assert_on_ffmpeg_timeline(path):
    samples, decoder = decode(path)
    np.testing.assert_allclose(samples, decode_with_plain_ffmpeg(path), atol=1e-4)
    assert (decoder.errors, decoder.truncated) == (0, False)
    assert decoder.info.duration_seconds == pytest.approx(len(samples) / decoder.info.sample_rate, abs=0.15)


@pytest.mark.parametrize(
    ("name", "codec", "expected"),
    [
        ("a.mp3", None, ("mp3", "mp3", None)),
        ("a.flac", None, ("flac", "flac", 16)),
        ("a.wav", None, ("wav", "pcm_s16le", 16)),
        ("a.wav", "pcm_s24le", ("wav", "pcm_s24le", 24)),
        ("a.wav", "pcm_f32le", ("wav", "pcm_f32le", 32)),
        ("a.aiff", None, ("aiff", "pcm_s16be", 16)),
        ("a.m4a", None, ("mp4", "aac", None)),
        ("a.m4a", "alac", ("mp4", "alac", 24)),
        ("a.aac", None, ("aac", "aac", None)),
        ("a.ogg", None, ("ogg", "vorbis", None)),
        ("a.opus", None, ("ogg", "opus", None)),
        ("a.wma", None, ("asf", "wmav2", None)),
    ],
)
def test_every_format_is_known_by_content_and_decodes_as_ffmpeg_does(tmp_path, name, codec, expected):
    path = write_tone(tmp_path / name, codec=codec)
    assert_on_ffmpeg_timeline(path)
    info = probe(path.rename(tmp_path / "misnamed.MP3"))
    assert (info.container, info.codec, info.bit_depth) == expected
    assert info.channels == 2
    assert info.bitrate_kbps > 0


@pytest.mark.parametrize("rate", [44_100, 22_050])
@pytest.mark.parametrize("bitrate", [{"kbps": 128}, VARIABLE], ids=["constant", "variable"])
@pytest.mark.parametrize("header", [None, b"Lavf", b"LAME", b"\0\0\0\0", b"GOGO"])
def test_each_mp3_header_case_keeps_the_ffmpeg_timeline(tmp_path, header, bitrate, rate, capfd):
    samples = np.concatenate([np.zeros(rate), beat(seconds=2, rate=rate)])
    path = write_audio(tmp_path / "a.mp3", samples, rate, muxer=None if header else NO_HEADER, **bitrate)
    if header:
        data = path.read_bytes()
        at = max(data.find(b"Xing", 0, 200), data.find(b"Info", 0, 200)) + 120
        assert data[at : at + 3] == b"Lav"
        path.write_bytes(data[:at] + header + data[at + 4 :])
    assert_on_ffmpeg_timeline(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("muxer", [None, NO_HEADER])
def test_tags_at_either_end_change_no_sample(tmp_path, muxer):
    path = write_tone(tmp_path / "a.mp3", muxer=muxer)
    before, _ = decode(path)
    tagged = mediafile.MediaFile(path)
    tagged.images = [mediafile.Image(b"\xff\xd8\xff\xe0\0\x10JFIF" + os.urandom(3_000_000))]
    tagged.save()
    trailing = APEv2()
    trailing["Lyrics"] = "la " * 20_000
    trailing.save(path)
    path.write_bytes(path.read_bytes() + b"TAG" + bytes(125))
    after, decoder = decode(path)
    np.testing.assert_array_equal(after, before)
    assert (decoder.errors, decoder.truncated) == (0, False)


def test_unnamed_channels_take_the_usual_order(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((999, 6)), RATE)
    assert probe(tmp_path / "a.wav").channel_names[:4] == ("FL", "FR", "FC", "LFE")


def test_a_name_that_is_not_utf8_or_looks_like_a_protocol_is_just_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (b"caf\xe9.mp3", b"concat:a|b.mp3", b"100%d.mp3"):
        write_tone(name, seconds=1)
        assert len(decode(name)[0]) == RATE


@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile real.mp3\n", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{real}\n#EXT-X-ENDLIST\n"],
)
@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8"])
def test_a_playlist_never_leads_to_another_file(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text.format(real=write_tone(tmp_path / "real.mp3")))
    with pytest.raises(UndecodableAudio):
        probe(name)


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".wav", ".aiff", ".ogg", ".opus"])
def test_a_truncated_file_gives_what_is_there_and_says_so(tmp_path, suffix):
    path = write_beat(tmp_path / f"a{suffix}", seconds=6)
    whole, _ = decode(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    samples, decoder = decode(path)
    assert decoder.truncated
    assert 0.4 < len(samples) / len(whole) < 0.75
    np.testing.assert_allclose(samples[:-5000], whole[: len(samples) - 5000], atol=1e-4)


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".m4a"])
def test_damage_in_the_middle_is_counted_and_passed(tmp_path, suffix):
    if suffix == ".flac" and av.__version__.startswith("15."):
        pytest.xfail("PyAV 15 drops so much around the damage that the file is reported as cut short too.")
    path = write_beat(tmp_path / f"a{suffix}", seconds=6)
    whole, _ = decode(path)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = np.random.default_rng(0).bytes(2000)
    path.write_bytes(data)
    samples, decoder = decode(path)
    assert decoder.errors > 0
    assert not decoder.truncated
    assert len(samples) == pytest.approx(len(whole), abs=RATE / 2)


def test_joined_files_of_different_formats_play_through_at_the_first_rate(tmp_path):
    bare = {"muxer": NO_HEADER | {"id3v2_version": "0"}}
    parts = write_tone(tmp_path / "a.mp3", **bare), write_tone(tmp_path / "b.mp3", rate=32_000, channels=1, **bare)
    (tmp_path / "joined.mp3").write_bytes(b"".join(part.read_bytes() for part in parts))
    samples, _ = decode(tmp_path / "joined.mp3")
    assert samples.shape == (pytest.approx(6 * RATE, rel=0.03), 2)


@pytest.mark.parametrize(
    "data", [b"", b"Not music.\n" * 99, np.random.default_rng(1).bytes(99_999), b"ID3\4\0\0\0\0\1\0"]
)
def test_what_is_not_audio_gets_a_reason_without_the_path(tmp_path, data):
    (tmp_path / "a.mp3").write_bytes(data)
    with pytest.raises(UndecodableAudio, match=r"^The file [^/]+\.$"):
        probe(tmp_path / "a.mp3")


def test_what_cannot_be_opened_is_an_os_error(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp3")
    for path in (tmp_path / "absent.mp3", tmp_path / "pipe.mp3", tmp_path):
        with pytest.raises(OSError, match=path.name):
            Decoder(path)


@pytest.mark.parametrize(("channels", "rate", "reason"), [(9, 8000, "9 channels"), (1, 768_000, "768 kHz")])
def test_audio_past_a_limit_is_refused(tmp_path, channels, rate, reason):
    soundfile.write(tmp_path / "a.wav", np.zeros((999, channels)), rate)
    with pytest.raises(UndecodableAudio, match=reason):
        Decoder(tmp_path / "a.wav")


def test_audio_over_six_hours_is_refused_before_decoding(tmp_path):
    size = 8000 * 7 * 3600
    header = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, 8000, 8000, 1, 8, b"data", size)
    (tmp_path / "a.wav").write_bytes(header)
    os.truncate(tmp_path / "a.wav", size + 44)
    with pytest.raises(UndecodableAudio, match="6 hours"):
        Decoder(tmp_path / "a.wav")


def test_generated_files_carry_their_tags(tmp_path):
    for suffix in (".mp3", ".flac", ".wav", ".aiff", ".m4a", ".ogg", ".opus", ".wma"):
        assert mediafile.MediaFile(write_tone(tmp_path / f"a{suffix}", seconds=1, title="Café")).title == "Café"
