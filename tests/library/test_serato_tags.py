import pytest

from slipmat_formats import offsets, serato, timeline
from slipmat_formats.collection import CollectionTrack
from slipmat_shared.contracts.track_commands import SetCues
from slipmat_shared.contracts.tracks import Cue, Preparation
from slipmat_shared.music.grid import Grid, Segment
from tests.support.audio import RATE, write_tone

GRID = Grid((Segment(0.25, 120, 1, 4),))


def prepare_in_serato(path, *seconds):
    with path.open("rb") as file:
        lead_in = serato.PROGRAM.lead_in(offsets.read_start(file, path.suffix[1:]))
    work = Preparation(bpm=120, grid=GRID, cues=tuple(Cue(seconds=at, pad=pad) for pad, at in enumerate(seconds)))
    on_its_timeline = timeline.shifted(work, timeline.lead_in_seconds(lead_in, RATE))
    serato.audio_tags.write_file(path, CollectionTrack(path="", work=on_its_timeline))
    return path


def cue_times(track):
    return [cue.seconds for cue in track.shown.cues]


@pytest.mark.parametrize("name", ["a.mp3", "a.aiff", "a.wav", "a.flac", "a.m4a"])
def test_a_scan_picks_up_seratos_cues_and_grid(rig, music, name):
    prepare_in_serato(write_tone(music / name), 0.5, 1.5)
    rig.imported(music)
    track = rig.tracks()[name]
    assert cue_times(track) == [0.5, 1.5]
    assert track.shown.grid == GRID


def test_an_upload_brings_them_too(rig, music):
    id = rig.upload(prepare_in_serato(write_tone(music / "a.mp3"), 0.5)).track_id
    rig.settle()
    assert cue_times(rig.track(id)) == [0.5]


def test_a_cue_set_later_in_serato_joins_those_set_here_and_a_removed_one_stays_away(rig, music):
    path = prepare_in_serato(write_tone(music / "a.flac"), 0.5)
    library = rig.imported(music)
    track = rig.tracks()["a.flac"]
    rig.ask(SetCues(track.id, track.revision, (Cue(seconds=2, pad=5),)))
    prepare_in_serato(path, 0.5, 1)
    rig.scan(library)
    assert cue_times(rig.track(track.id)) == [1, 2]
