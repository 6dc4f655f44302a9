"""A small collection with everything in it, and a way to read a library back."""

from datetime import date

from slipmat_formats import programs
from slipmat_formats.collection import Collection, CollectionTrack, PlaylistNode
from slipmat_formats.program import Source
from slipmat_shared.contracts.tracks import Cue, Details, Preparation
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key

SECONDS = 300
STEADY = Grid((Segment(0.12, 127.987654, 3),))
CHANGING = Grid((Segment(0.1, 120, 4), Segment(31.1, 126.5, 2), Segment(100.007, 90.25, 1)))
CUES = (
    Cue(seconds=1.5, pad=0, name="Intro", colour="#cc0000"),
    Cue(seconds=30.25, pad=6, name="Ça <tombe>", colour="#0000cc"),
    Cue(seconds=60, end_seconds=67.5, name="Outro loop"),
)


def read(path, name=""):
    return programs.read(Source(path, name))[1]


def track(path, grid=STEADY, cues=CUES):
    details = Details(
        title='Night "Bus" & Co',
        artist="Jörg 東京",
        album="Harbour",
        genre="House",
        comment="Warm",
        remixer="Moss",
        record_label="Night Shift",
        year=2021,
        track_number=3,
        colour="green",
    )
    work = Preparation(bpm=grid.main_bpm(SECONDS), key=Key.F_SHARP_MINOR, grid=grid, cues=cues)
    return CollectionTrack(
        path=path, seconds=SECONDS, details=details, work=work, added_on=date(2024, 2, 29), play_count=7
    )


def collection(*paths):
    crate = PlaylistNode("Peak", id="a" * 32, paths=[*reversed(paths), paths[-1]])
    playlists = [PlaylistNode("Gigs", is_folder=True, children=[crate]), PlaylistNode("Empty", id="b" * 32)]
    return Collection(tracks={path: track(path) for path in paths}, playlists=playlists)


def outline(nodes):
    return [(node.name, outline(node.children) if node.is_folder else node.paths) for node in nodes]


def beat_error_seconds(grid, expected):
    """The worst distance from an expected beat to the nearest in the grid."""
    beats = [seconds for seconds, _ in grid.beats(SECONDS + 1)]
    return max(min(abs(seconds - other) for other in beats) for seconds, _ in expected.beats(SECONDS))


def downbeats(grid):
    return [seconds for seconds, place in grid.beats(SECONDS) if place == 1]
