"""What a DJ does with the club features, through the API."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes
from xml.etree import ElementTree

from msgspec.structs import replace

from slipmat_shared.contracts.evolve_track import evolve
from slipmat_shared.contracts.jobs import DescribeCapacity, Stage
from slipmat_shared.contracts.reports import MusicalSummary, NativeSummary
from slipmat_shared.contracts.track_facts import Outline, TrackMeasured
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key

NATIVE = NativeSummary(
    duration_seconds=300,
    sample_rate=44_100,
    channels=2,
    loudness_lufs=-9,
    loudness_range_lu=5,
    true_peak_dbtp=-0.3,
    clipped_samples=0,
    leading_silence_seconds=0,
    trailing_silence_seconds=0,
    stereo_correlation=0.9,
    cutoff_hz=22_050,
    truncated=False,
    decode_errors=0,
)
MUSICAL = MusicalSummary(
    bpm=100,
    bpm_alternatives=(),
    tempo_confidence=0.9,
    grid=Grid((Segment(0.1, 100),)),
    grid_confidence=0.9,
    key=Key.C_MAJOR,
    key_runner_up=None,
    key_confidence=0.9,
    tuning_cents=0,
    energy=5,
    vocal_score=0,
    vocals_in_intro=False,
    vocals_in_outro=False,
    needs_review=False,
)


class Dj:
    def __init__(self, server, music, out):
        self.server, self.music, self.out = server, music, out
        self.ids = {}

    def scan(self):
        self.server.scan(self.music)
        self.ids = {track["path"]: track["id"] for track in self.server.tracks()}

    def track(self, path):
        return self.server.get(f"/api/tracks/{self.ids[path]}")

    def change(self, method, path, route="", **fields):
        body = {"expected_revision": self.track(path)["revision"], **fields}
        return self.server.call(method, f"/api/tracks/{self.ids[path]}{route}", json=body)

    def prepare(self, path, *, cues=None, **review):
        if review:
            self.change("POST", path, "/review", **review)
        if cues is not None:
            self.change("PUT", path, "/cues", cues=cues)

    def measure(self, path, *, pipelines=None, needs_review=False, **figures):
        """Give a track the result that an analysis with these figures would."""
        capacity, catalog = self.server.ask(DescribeCapacity()), self.server.app.catalog
        with catalog.transaction():
            entry = catalog.track(EMBEDDED_WORKSPACE, self.ids[path])
            measured = TrackMeasured(
                track_id=entry.id,
                revision=entry.state.revision,
                job_id="job",
                stage=Stage.NEURAL,
                pcm_id=entry.id,
                native=replace(NATIVE, **figures),
                musical=replace(MUSICAL, needs_review=needs_review),
                native_pipeline=pipelines or capacity.native_pipeline,
                musical_pipeline=pipelines or capacity.musical_pipeline,
            )
            entry.record(replace(measured, outline=Outline.of(evolve(entry.state, measured))))
            catalog.save(entry)

    def crate(self, name, *paths, **fields):
        body = {"name": name, "track_ids": [self.ids[path] for path in paths], **fields}
        return self.server.post("/api/crates", body)["id"]

    def crate_id(self, name):
        return next(crate["id"] for crate in self.server.items("/api/crates") if crate["name"] == name)

    def crates(self):
        """Each crate's path in the tree, and the names of its tracks' files, without extensions."""
        crates = {crate["id"]: crate for crate in self.server.items("/api/crates")}
        stems = {id: Path(path).stem for path, id in self.ids.items()}

        def path(crate):
            return (path(crates[crate["parent_id"]]) + "/" if crate["parent_id"] else "") + crate["name"]

        return {
            path(crate): [stems[track_id] for track_id in self.server.get(f"/api/crates/{id}")["track_ids"]]
            for id, crate in crates.items()
        }

    def readiness(self, *players, **selection):
        request = {"players": players or ["any"], **selection}
        return self.report("/api/readiness", self.server.post("/api/readiness", request))

    def export(self, *players, **options):
        request = {"players": players or ["any"], "folder": str(self.out), **options}
        return self.report("/api/exports", self.server.post("/api/exports", request))

    def bring_in(self, content, name="collection.xml", **parameters):
        content = content.encode() if isinstance(content, str) else content
        accepted = self.server.call("POST", "/api/imports", params={"name": name, **parameters}, content=content)
        return self.report("/api/imports", accepted)

    def bring_in_path(self, path, **parameters):
        accepted = self.server.post("/api/imports/from-path", {"path": str(path), **parameters})
        return self.report("/api/imports", accepted)

    def links(self):
        return list(self.server.items("/api/links"))

    def report(self, route, accepted):
        ended = self.server.finish(accepted)
        if ended["status"] == "failed":
            raise Refusal(422, ended["reason"], ended["detail"])
        return self.server.get(f"{route}/{ended['id']}")

    def exported(self):
        """Each TRACK of the bundle's XML, by the file that it locates."""
        tracks = ElementTree.parse(self.out / "rekordbox.xml").findall("COLLECTION/TRACK")
        locations = (unquote_to_bytes(track.get("Location").removeprefix("file://localhost")) for track in tracks)
        return {Path(os.fsdecode(location)): track for location, track in zip(locations, tracks, strict=True)}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def collection(*tracks, playlists=""):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<DJ_PLAYLISTS Version="1.0.0">\n'
        f"<COLLECTION>\n{''.join(tracks)}</COLLECTION>\n"
        f'<PLAYLISTS><NODE Type="0" Name="ROOT">{playlists}</NODE></PLAYLISTS></DJ_PLAYLISTS>'
    )


def entry(location, inside="", **attributes):
    text = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f'<TRACK Location="file://localhost/{str(location).lstrip("/")}"{text}>{inside}</TRACK>\n'


def playlist(name, *keys):
    tracks = "".join(f'<TRACK Key="{key}"/>' for key in keys)
    return f'<NODE Type="1" Name="{name}" KeyType="0">{tracks}</NODE>'
