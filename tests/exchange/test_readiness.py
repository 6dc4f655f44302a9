import os

import numpy as np
import pytest

from slipmat_exchange.readiness.players import PLAYERS
from slipmat_shared.contracts.club import PlayerName
from slipmat_shared.errors import Refusal
from tests.support.audio import write_audio, write_tone

NXS, NXS2, CDJ_3000, RX3, XZ = "cdj-2000nxs", "cdj-2000nxs2", "cdj-3000", "xdj-rx3", "xdj-xz"
OMNIS = "omnis-duo"
UP_TO_96 = {NXS2, CDJ_3000, "cdj-3000x", "xdj-az", "opus-quad"}
ALL = {NXS, RX3, XZ, OMNIS, *UP_TO_96}


def codes(report, *, warnings=False):
    return {
        track["path"]: [f["code"] for f in track["findings"] if (f["verdict"] == "plays") == warnings]
        for track in report["tracks"]
    }


def test_every_player_can_be_named():
    assert set(PlayerName.__args__) == {*PLAYERS, "any"} == {*ALL, "any"}


def test_each_player_takes_what_its_manual_lists(dj):
    files = {
        "cd.mp3": ({}, ALL),
        "32.mp3": ({"rate": 32_000}, {NXS, NXS2, RX3, XZ}),
        "22.mp3": ({"rate": 22_050, "kbps": 96}, {NXS, NXS2}),
        "aac.m4a": ({}, ALL),
        "alac.m4a": ({"codec": "alac"}, {OMNIS, *UP_TO_96}),
        "cd.flac": ({}, ALL - {NXS}),
        "96.flac": ({"rate": 96_000}, UP_TO_96),
        "cd.wav": ({}, ALL),
        "24.aiff": ({"codec": "pcm_s24be", "rate": 48_000}, ALL),
        "88.aif": ({"rate": 88_200}, UP_TO_96),
        "192.aiff": ({"rate": 192_000}, set()),
        "vorbis.ogg": ({}, set()),
    }
    for seed, (name, (options, _)) in enumerate(files.items()):
        write_tone(dj.music / name, seed, 1, **options)
    dj.scan()
    for players in (*({player} for player in ALL), {NXS, CDJ_3000}, {"any"}):
        needed = ALL if players == {"any"} else players
        verdicts = {track["path"]: track["verdict"] for track in dj.readiness(*players)["tracks"]}
        assert verdicts == {name: "plays" if needed <= taking else "fails" for name, (_, taking) in files.items()}


def test_each_fault_of_format_has_its_reason_and_fix(dj):
    write_tone(dj.music / "extensible.wav", 1, 1, codec="pcm_s24le")
    late = write_tone(dj.music / "late-header.wav", 2, 1, codec="pcm_s24le")
    late.write_bytes(late.read_bytes()[:12] + b"JUNK\3\0\0\0abc\0" + late.read_bytes()[12:])
    write_tone(dj.music / "rf64.wav", 9, 1, muxer={"rf64": "always"})
    write_tone(dj.music / "32-bit.aiff", 3, 1, codec="pcm_s32be")
    write_tone(dj.music / "mono.mp3", 4, 1, channels=1)
    write_tone(dj.music / "surround.flac", 5, 1, channels=6)
    write_tone(dj.music / "compressed.aiff", 6, 1, codec="pcm_s16le")
    write_tone(dj.music / "really.flac", 7, 1).rename(dj.music / "flac.mp3")
    adts = write_tone(dj.music / "main-profile.aac", 8, 1)
    adts.write_bytes(adts.read_bytes().replace(b"\xff\xf1\x50", b"\xff\xf1\x10"))
    noise = np.random.default_rng(0).normal(0, 0.1, (88_200, 2)) * (np.arange(88_200) > 44_100)[:, None]
    write_audio(dj.music / "vbr.mp3", noise, encoder={"abr": "1"}, muxer={"write_xing": "0"})
    dj.scan()
    report = dj.readiness(CDJ_3000)
    assert codes(report) == {
        "extensible.wav": ["wav_header"],
        "late-header.wav": ["wav_header"],
        "rf64.wav": ["rf64"],
        "32-bit.aiff": ["bit_depth"],
        "mono.mp3": ["channels"],
        "surround.flac": ["channels"],
        "compressed.aiff": ["aiff_c"],
        "flac.mp3": ["wrong_extension"],
        "main-profile.aac": ["format"],
        "vbr.mp3": ["vbr_header"],
    }
    assert report["summary"]["verdict"] == "fails"
    assert report["summary"]["counts"] == {"plays": 0, "unknown": 5, "fails": 5}
    assert "E-8305" in next(t for t in report["tracks"] if t["path"] == "extensible.wav")["findings"][0]["reason"]
    assert all(f["reason"] and f["fix"] for track in report["tracks"] for f in track["findings"])

    assert dj.export(CDJ_3000)["readiness"]["summary"]["verdict"] == "plays"
    dj.server.scan(dj.out)
    copies = [track["id"] for track in dj.server.tracks() if track["path"].startswith("Contents/")]
    assert dj.readiness(CDJ_3000, track_ids=copies)["summary"]["counts"] == {"plays": 10, "unknown": 0, "fails": 0}


def test_files_are_judged_as_they_are_on_disk_now(dj):
    for seed, name in enumerate(("gone.mp3", "changed.wav", "junk.mp3", "cut.wav", "cut.mp3", "cut.flac", "holes.mp3")):
        path = write_tone(dj.music / name, seed, 2)
        if name in ("cut.wav", "cut.mp3"):
            os.truncate(path, path.stat().st_size // 2)
    dj.scan()
    (dj.music / "gone.mp3").unlink()
    write_tone(dj.music / "changed.wav", 9, 1, codec="pcm_s24le")
    (dj.music / "junk.mp3").write_bytes(b"not audio")
    dj.measure("cut.flac", truncated=True)
    dj.measure("holes.mp3", decode_errors=3)
    assert codes(dj.readiness(CDJ_3000)) == {
        "gone.mp3": ["missing"],
        "changed.wav": ["wav_header", "changed"],
        "junk.mp3": ["damaged"],
        "cut.wav": ["truncated"],
        "cut.mp3": ["truncated"],
        "cut.flac": ["truncated"],
        "holes.mp3": ["damaged"],
    }


def test_warnings_are_listed_and_do_not_change_the_verdict(dj):
    figures = {
        "ready": {},
        "outdated": {"pipelines": "old"},
        "clipped": {"clipped_samples": 100_000},
        "transcoded": {"cutoff_hz": 16_000},
        "quiet": {"loudness_lufs": -16},
        "unreviewed": {},
        "doubtful": {"needs_review": True},
    }
    for seed, name in enumerate((*figures, "raw")):
        write_tone(dj.music / f"{name}.wav", seed, 1)
    write_tone(dj.music / "twin.wav", 7, 1)
    write_tone(dj.music / "honest.mp3", 8, 1, kbps=128)
    dj.scan()
    for name, measured in {**{f"{n}.wav": f for n, f in figures.items()}, "honest.mp3": {"cutoff_hz": 16_000}}.items():
        dj.measure(name, **measured)
        dj.prepare(name, cues=[{"seconds": 0}])
        if name not in ("unreviewed.wav", "doubtful.wav"):
            dj.prepare(name, key="A minor")
    report = dj.readiness()
    assert codes(report, warnings=True) == {
        "ready.wav": [],
        "honest.mp3": [],
        "outdated.wav": ["outdated_analysis"],
        "clipped.wav": ["clipping"],
        "transcoded.wav": ["transcode"],
        "quiet.wav": ["loudness"],
        "unreviewed.wav": ["unreviewed"],
        "doubtful.wav": ["doubtful"],
        "raw.wav": ["not_analysed"],
        "twin.wav": ["not_analysed", "duplicate"],
    }
    assert (report["summary"]["verdict"], report["summary"]["warnings"]) == ("plays", 8)


def test_only_the_selected_tracks_are_checked(dj):
    write_tone(dj.music / "good.mp3", 1, 1)
    write_tone(dj.music / "bad.ogg", 2, 1)
    dj.scan()
    assert dj.readiness(crate_id=dj.crate("Set", "good.mp3"))["summary"]["verdict"] == "plays"
    assert dj.readiness(search="q=bad")["summary"]["reason"] == "1 of 1 track will not play."
    for selection, reason in (({"crate_id": dj.crate("Empty")}, "no_tracks"), ({"crate_id": "x"}, "not_found")):
        with pytest.raises(Refusal) as refused:
            dj.readiness(**selection)
        assert refused.value.reason == reason
