"""Sticks made straight from the format's writers, and the bytes of one as a player or a fault would change them."""

import io
import struct
import sys
from importlib import import_module
from itertools import count
from pathlib import Path

from msgspec.structs import replace
from PIL import Image

from slipmat_formats.stick.analysis import write_analysis
from slipmat_formats.stick.artwork import write_artwork
from slipmat_formats.stick.cues import fitting
from slipmat_formats.stick.library import FileType, History, StickLibrary, StickPlaylist, StickTrack
from slipmat_formats.stick.meter import lead_in_of, measure_columns
from slipmat_formats.stick.pdb import write_pdb
from slipmat_formats.stick.places import PDB, Stick, analysis_folder, analysis_paths
from slipmat_formats.stick.seeking import seek_tables
from slipmat_shared.contracts.tracks import Cue, Preparation
from slipmat_shared.music.grid import Grid, Segment
from tests.support.audio import write_beat
from tests.support.servers_local import ROOT, unavailable

AWKWARD = (
    "Don’t Stop",
    "Rødhåd",
    "東京Remix ひらがな カタカナ",
    "🔥 Fire",
    "A" * 126,
    "B" * 127,
    "Ж" * 255,
    "AC/DC: \"Live\" <1> & '2'",
    "x",
    "فيروز",
    "'); DROP TABLE content; --",
)
CUES = (
    Cue(seconds=0.25, pad=0, name="Intro’s end", colour="#e62828"),
    Cue(seconds=1.0, end_seconds=2.0, pad=2),
    Cue(seconds=1.5, pad=6, colour="#305aff"),
    Cue(seconds=0.5, name="Bass in", colour="#00ff00"),
    Cue(seconds=1.25),
    Cue(seconds=2.0, end_seconds=2.25),
)
WORK = Preparation(bpm=120, grid=Grid((Segment(0.1234, 120, 3),)), cues=CUES)


def independent_reader(module):
    """Their own requirements clash with Slipmat's, so they are installed apart, without those."""
    folder = ROOT / ".tools" / "readers"
    if not folder.is_dir():
        unavailable("The independent stick readers are not installed (.ci/install-stick-readers)")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return import_module(module)


def awkward_library(size):
    def text(number, shift):
        return f"{number} {AWKWARD[(number + shift) % len(AWKWARD)]}"[:255]

    tracks = [
        StickTrack(
            id=number,
            path=(path := f"/Contents/{'Beyoncé' if number % 2 else 'Moss'}/Album/{number}.mp3"),
            analysis_path=Stick(Path()).analysis_path(path),
            title=AWKWARD[number % len(AWKWARD)],
            artist=text(number % 700, 1),
            album=text(number % 300, 2),
            genre=text(number % 40, 3),
            label=text(number % 20, 4),
            comment=text(number, 5) * (number % 3 == 0),
            key=("Am", "F#", "Bbm")[number % 3],
            rating=number % 6,
            colour_id=number % 9,
            bpm_x100=9000 + number,
            year=1990 + number % 30,
            seconds=200 + number % 100,
            file_type=FileType.MP3,
            sample_rate=44_100,
        )
        for number in range(1, size + 1)
    ]
    backwards = tuple(range(size, 0, -1))
    playlists = [
        StickPlaylist(id=1, name="Fridays ☾", is_folder=True),
        StickPlaylist(id=2, name="Warm-up ’26", parent_id=1, track_ids=backwards),
        StickPlaylist(id=3, name="Twice", position=1, track_ids=(1, size, 1)),
    ]
    return StickLibrary(
        name="Züge",
        date="2027-01-01",
        tracks=tracks,
        playlists=playlists,
        histories=[History(1, "HISTORY 001", backwards)],
    )


def colliding_names(pattern):
    """Two numbers that, put into the pattern, give paths with the same analysis folder."""
    seen = {}
    for number in count():
        if (other := seen.setdefault(analysis_folder(pattern.format(number)), number)) != number:
            return other, number
    return None


def put(root, stored_path, content):
    path = root / stored_path.lstrip("/")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def columns_of(audio):
    return measure_columns(audio, lead_in_of(audio, audio.suffix[1:]))


def add_track(stick, id, path, work=WORK, **fields):
    """Writes the analysis of audio that is on the stick already, and returns its row."""
    audio = stick.file(path)
    file_type = FileType[audio.suffix[1:].upper()]
    measured = columns_of(audio)
    with audio.open("rb") as file:
        seeking = seek_tables(file, file_type, measured)
    contents = write_analysis(path, work, fitting(work.cues or ()), measured, seeking)
    for name, content in zip(analysis_paths(stick.analysis_path(path)), contents, strict=True):
        put(stick.root, name, content)
    return StickTrack(
        id=id,
        path=path,
        analysis_path=stick.analysis_path(path),
        file_type=file_type,
        size_bytes=audio.stat().st_size,
        sample_rate=measured.sample_rate,
        seconds=measured.frames // measured.sample_rate,
        bpm_x100=round(100 * (work.bpm or 0)),
        **fields,
    )


def small_stick(root):
    """An MP3 with a cover and a FLAC, as another program would have written them. Returns its library."""
    stick, paths = Stick(root), ("/Contents/Moss/Tides/Harbour.mp3", "/Contents/Rødhåd/Tides/Don’t.flac")
    for path in paths:
        write_beat(root / path[1:], 120, 3)
    first = add_track(stick, 1, paths[0], title="Harbour", artist="Moss", album="Tides", key="Am", rating=4)
    second = add_track(stick, 2, paths[1], title="Don’t", artist="Rødhåd", genre="Dub", label="Night", colour_id=2)
    cover = io.BytesIO()
    Image.new("RGB", (500, 300), "red").save(cover, "JPEG")
    for name, content in write_artwork(stick, 1, cover, "ab").items():
        put(root, name, content)
    library = replace(
        awkward_library(2), tracks=[replace(first, artwork_id=1), second], artwork={1: stick.artwork_path(1)}
    )
    put(root, f"PIONEER/rekordbox/{PDB}", write_pdb(library))
    return library


def poke(path, at, form, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(form, data, at, *values)
    path.write_bytes(data)


def peek(path, at, form):
    return struct.unpack_from(form, path.read_bytes(), at)[0]


def section_at(path, tag, nth=0):
    """Where a section of an analysis file starts."""
    data, at, found = path.read_bytes(), 28, []
    while at < len(data):
        found += [at] * (data[at : at + 4] == tag.encode())
        at += int.from_bytes(data[at + 8 : at + 12])
    return found[nth]


def replace_section(path, tag, content, nth=0):
    data, at = path.read_bytes(), section_at(path, tag, nth)
    path.write_bytes(data[:at] + content + data[at + peek(path, at + 8, ">I") :])
    poke(path, 8, ">I", path.stat().st_size)
