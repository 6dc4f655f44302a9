"""A cue on a click must lie on that click in the exported file, as rekordbox is reported to decode it."""

import struct

import av
import mutagen.mp4
import numpy as np
import pytest
from msgspec.structs import replace

from slipmat_formats import programs, traktor
from slipmat_formats.program import Source
from slipmat_formats.rekordbox import extra
from slipmat_formats.serato import audio_tags
from slipmat_formats.stick.cues import StickCue
from slipmat_formats.timeline import shifted
from slipmat_shared.contracts.tracks import Cue, Preparation
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.media.decode import Decoder
from slipmat_shared.media.source import audio_offset
from slipmat_shared.music.grid import Grid, Segment
from tests.exchange.dj import collection, entry
from tests.stick.decks import StickDj
from tests.support.audio import write_audio


def write_click(path, rate=44_100, channels=2, seed=0, **options):
    time = np.arange(2 * rate) / rate - 1
    click = (0.8 - seed / 100) * np.cos(2 * np.pi * 2000 * time) * np.exp(-((time / 0.0004) ** 2))
    return write_audio(path, np.outer(click, np.ones(channels)), rate, **options)


def rewrite_header(path, encoder, *, sound_crc=False):
    data = bytearray(path.read_bytes())
    with path.open("rb") as file:
        start = audio_offset(file)
    tag = data.index(b"Info", start) + 120
    data[tag : tag + 9] = encoder
    crc = 0
    for byte in data[start : tag + 34]:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    data[tag + 34 : tag + 36] = struct.pack(">H", crc if sound_crc else crc ^ 1)
    path.write_bytes(data)


def click_seconds(path):
    with Decoder(path) as decoder:
        samples = np.concatenate([block[:, 0].copy() for block in decoder.blocks()])
        return np.argmax(samples) / decoder.info.sample_rate


def untrimmed_click_seconds(path):
    """With none of the encoder's padding taken off."""
    with av.open(str(path)) as container:
        stream = container.streams.audio[0]
        decoder = av.CodecContext.create(stream.codec_context.name, "r")
        decoder.extradata = stream.codec_context.extradata
        lossy = stream.codec_context.codec.canonical_name in ("mp3", "aac")
        if not lossy:
            return click_seconds(path)
        # Fresh packets carry no instruction to skip.
        frames = [
            f for packet in container.demux(stream) if packet.size for f in decoder.decode(av.Packet(bytes(packet)))
        ]
        return np.argmax(np.concatenate([frame.to_ndarray()[0] for frame in frames])) / stream.rate


@pytest.fixture
def clicks(dj):
    """Each file, and the length of the header frame that rekordbox plays as audio."""
    options = {
        "no-header.mp3": {"muxer": {"write_xing": "0"}},
        "xing-only.mp3": {},
        "lavc.mp3": {},
        "padded.mp3": {"muxer": {"id3v2_version": "0"}},
        "lame-bad-crc.mp3": {},
        "lame.mp3": {},
        "lame-48.mp3": {"rate": 48_000},
        "lame-mpeg2.mp3": {"rate": 22_050, "kbps": 96},
        "lame-mono.mp3": {"channels": 1},
        "aac.m4a": {},
        "itunes.m4a": {"muxer": {"use_editlist": "0"}},
        "adts.aac": {},
        "alac.m4a": {"codec": "alac"},
        "flac.flac": {"rate": 96_000},
        "wav.wav": {},
        "float.wav": {"codec": "pcm_f32le", "rate": 192_000},
        "aiff.aiff": {},
        "vorbis.ogg": {},
        "opus.opus": {"rate": 48_000},
        "wma.wma": {},
    }
    for seed, (name, option) in enumerate(options.items()):
        write_click(dj.music / name, seed=seed, **option)
    rewrite_header(dj.music / "xing-only.mp3", bytes(9))
    rewrite_header(dj.music / "lame-bad-crc.mp3", b"LAME3.100")
    for name in ("lame", "lame-48", "lame-mpeg2", "lame-mono"):
        rewrite_header(dj.music / f"{name}.mp3", b"LAME3.100", sound_crc=True)
    padded = dj.music / "padded.mp3"
    padded.write_bytes(b"ID3\3\0\0\0\0\0\x10" + bytes(116) + padded.read_bytes())
    itunes = mutagen.mp4.MP4(dj.music / "itunes.m4a")
    itunes["----:com.apple.iTunes:iTunSMPB"] = [b" 00000000 00000840 00000000 0000000000015888"]
    itunes.save()
    dj.scan()
    assert len(dj.ids) == len(options)
    return {
        "lame.mp3": 1152 / 44_100,
        "lame-48.mp3": 0.024,
        "lame-mpeg2.mp3": 576 / 22_050,
        "lame-mono.mp3": 1152 / 44_100,
    }


@pytest.mark.parametrize(("player", "all_aiff", "copies"), [("cdj-2000nxs2", False, 15), ("any", True, 1)])
def test_exported_cues_and_grids_land_on_the_click(dj, clicks, player, all_aiff, copies):
    for name in dj.ids:
        seconds = click_seconds(dj.music / name)
        dj.prepare(name, grid={"segments": [{"start_seconds": seconds, "bpm": 120}]}, cues=[{"seconds": seconds}])
    assert dj.export(player, all_aiff=all_aiff)["summary"]["copied"] == copies
    assert len(dj.exported()) == len(dj.ids)
    for path, track in dj.exported().items():
        heard = untrimmed_click_seconds(path) + clicks.get(path.name, 0)
        assert float(track.find("POSITION_MARK").get("Start")) == pytest.approx(heard, abs=0.001), path.name
        assert float(track.find("TEMPO").get("Inizio")) == pytest.approx(heard, abs=0.001), path.name


def test_a_cue_that_another_program_sets_on_our_exported_one_comes_back_on_the_click(dj, clicks, monkeypatch):
    """Each program gets a pad of its own. Our own cue would be recognised, and prove nothing about its time."""
    monkeypatch.setattr(extra, "is_installed", lambda: False)
    for name in dj.ids:
        dj.prepare(name, cues=[{"seconds": click_seconds(dj.music / name), "pad": 0}])
    top = dj.out

    def doubled(track, pad):
        cues = track.work.cues
        return replace(track, work=replace(track.work, cues=(*cues, replace(cues[0], pad=pad, id=""))))

    dj.out = top / "traktor"
    dj.export(to="traktor")
    _, theirs = programs.read(Source(dj.out / "slipmat.nml"))
    theirs.tracks = {path: doubled(track, 1) for path, track in theirs.tracks.items()}
    traktor.PROGRAM.write(theirs, dj.out)
    dj.bring_in_path(dj.out / "slipmat.nml")

    dj.out = top / "serato"
    dj.export(to="serato")
    for file in dj.out.glob("Contents/*/*"):
        audio_tags.write_file(file, doubled(audio_tags.read_file(file), 2))
    dj.bring_in_path(dj.out)

    decks = StickDj(dj.server, dj.music, top / "stick")
    decks.write(player="cdj-2000nxs2")
    for row in decks.library().tracks:
        dat = decks.stick.file(row.analysis_path)
        cues = decks.cues_in(dat)
        decks.save_cues_in(dat, [*cues, StickCue(cues[0].milliseconds, pad=3)])
    dj.bring_in_path(decks.out)

    for name in dj.ids:
        found = {cue["pad"]: cue["seconds"] for cue in dj.track(name)["cues"]}
        assert found == pytest.approx(dict.fromkeys(range(4), click_seconds(dj.music / name)), abs=0.001), name


def test_imported_cues_land_on_the_click(dj, clicks):
    heard = {name: untrimmed_click_seconds(dj.music / name) + clicks.get(name, 0) for name in dj.ids}
    dj.bring_in(collection(*(entry(dj.music / name, f'<POSITION_MARK Start="{heard[name]:.3f}"/>') for name in heard)))
    for name in dj.ids:
        assert dj.track(name)["cues"][0]["seconds"] == pytest.approx(click_seconds(dj.music / name), abs=0.001), name


def test_what_would_start_before_the_audio_stays_in_time():
    work = Preparation(grid=Grid((Segment(0.025, 120, 4),)), cues=(Cue(seconds=0.025, end_seconds=2.025),))
    moved = shifted(work, -0.051)
    assert moved.grid == Grid((Segment(0.474, 120, 1),))
    assert moved.cues == (Cue(seconds=0, end_seconds=2),)


@pytest.mark.parametrize("start_is_noted", [True, False])
def test_cues_are_placed_without_the_disk_if_the_scan_noted_how_the_file_starts(dj, start_is_noted):
    rewrite_header(write_click(dj.music / "lame.mp3"), b"LAME3.100", sound_crc=True)
    dj.scan()
    if not start_is_noted:
        with (catalog := dj.server.app.catalog).transaction():
            track = catalog.track(EMBEDDED_WORKSPACE, dj.ids["lame.mp3"])
            track.observe(replace(track.state.file, start=None), track.state.tags)
            catalog.save(track)
    xml = collection(entry(dj.music / "lame.mp3", '<POSITION_MARK Start="1.051" Num="0"/>'))

    away = dj.music.rename(dj.music.with_name("unplugged"))
    report = dj.bring_in(xml)
    if not start_is_noted:
        assert "placing them needs its file" in report["notes"][0]["reason"]
        assert dj.track("lame.mp3")["cues"] == []
        away.rename(dj.music)
        report = dj.bring_in(xml)
    assert report["notes"] == []
    assert [cue["seconds"] for cue in dj.track("lame.mp3")["cues"]] == [1.0]
