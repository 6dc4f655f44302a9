"""Readiness that a DJ can act on."""

import msgspec
import pytest

from slipmat_exchange.readiness.format_changes import format_changes
from slipmat_exchange.readiness.report import readiness_lines
from slipmat_shared.contracts.club import Readiness
from tests.support.audio import write_beat, write_tone


def joined(path, first, second):
    parts = [write_beat(path, seconds=6, **first).read_bytes(), write_beat(path, seconds=1, **second).read_bytes()]
    path.write_bytes(b"".join(parts))
    return path


@pytest.mark.parametrize("container", ["mp3", "aac"])
@pytest.mark.parametrize(("second", "changes"), [({"rate": 32_000}, True), ({"kbps": 96}, False)])
def test_a_rate_that_changes_inside_a_file_is_found(tmp_path, container, second, changes):
    with joined(tmp_path / f"a.{container}", {}, second).open("rb") as file:
        assert format_changes(file, container) is changes


def test_a_file_whose_format_changes_fails_and_is_converted(dj):
    dj.music.mkdir(exist_ok=True)
    joined(dj.music / "a.mp3", {"muxer": {"write_xing": "0"}}, {"rate": 32_000, "muxer": {"write_xing": "0"}})
    dj.scan()
    (finding, *_) = dj.readiness("cdj-3000")["tracks"][0]["findings"]
    assert (finding["verdict"], finding["code"], finding["mended"]) == ("fails", "format_changes", True)
    assert dj.write()["summary"]["converted"] == 1


def test_too_many_memory_cues_and_none_at_all_are_warnings(dj):
    dj.add("none.wav", "ten.wav", "eleven.wav")
    for name, count in (("none.wav", 0), ("ten.wav", 10), ("eleven.wav", 11)):
        dj.measure(name)
        dj.prepare(name, key="A minor", cues=[{"seconds": number / 10} for number in range(count)])
    found = {track["path"]: [f["code"] for f in track["findings"]] for track in dj.readiness()["tracks"]}
    assert found == {"none.wav": ["no_cues"], "ten.wav": [], "eleven.wav": ["memory_cues"]}


def test_findings_are_folded_and_sorted_by_who_has_to_act(dj):
    for seed in range(7):
        write_tone(dj.music / f"{seed}.{'ogg' if seed < 2 else 'wav'}", seed, 0.2)
    write_tone(dj.music / "gone.wav", 8, 0.2)
    dj.scan()
    (dj.music / "gone.wav").unlink()
    report = dj.readiness("cdj-3000")
    text = "\n".join(readiness_lines(msgspec.convert(report, Readiness)))
    assert [(group["action"], group["code"], len(group["track_ids"])) for group in report["groups"]] == [
        ("needed", "missing", 1),
        ("none", "format", 2),
        ("advised", "not_analysed", 7),
    ]
    assert (report["summary"]["needs_you"], report["summary"]["mended"]) == (1, 2)
    assert text.count("It has not been analysed") == 1
    assert text.endswith("and 2 more")
