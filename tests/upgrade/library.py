"""A DJ's work, done through the API of the release that wrote format 1, and all that the API then says about it."""

from types import SimpleNamespace

from tests.support.audio import write_beat, write_tone
from tests.support.snapshot import missing

GRID = '<TEMPO Inizio="0.100" Bpm="100.00" Metro="4/4" Battito="1"/>'
CUE = '<POSITION_MARK Name="Drop" Type="0" Start="0.5" Num="1" Red="255" Green="0" Blue="0"/>'


def collection(file, playlist, inside="", attributes=""):
    return (
        f'<DJ_PLAYLISTS Version="1.0.0"><COLLECTION><TRACK TrackID="1" Location="file://localhost{file}" {attributes}>'
        f'{inside}</TRACK></COLLECTION><PLAYLISTS><NODE Type="0" Name="ROOT">'
        f'<NODE Type="1" Name="{playlist}" KeyType="0"><TRACK Key="1"/></NODE></NODE></PLAYLISTS></DJ_PLAYLISTS>'
    ).encode()


def do_work(server, music, hold_transfers):
    """Returns what the API said about the tracks and crates, and the operations of the transfers."""
    write_beat(music / "reviewed.flac", bpm=124, seconds=12, rate=16000, title="Reviewed", artist="Änne")
    for seed, name in enumerate(("imported", "late", "deleted")):
        write_tone(music / f"{name}.wav", seed=seed, seconds=1, title=name.title())
    server.scan(music)
    upload = write_tone(music.parent / "upload.mp3", seed=4, seconds=1, title="Upload").read_bytes()
    server.call("POST", "/api/uploads", files={"files": ("upload.mp3", upload)})
    server.drain()
    ids = {track["title"]: track["id"] for track in server.tracks()}

    def change(method, title, route, **fields):
        path = f"/api/tracks/{ids[title]}"
        server.call(method, path + route, json={"expected_revision": server.get(path)["revision"], **fields})

    def start_import(*parts):
        return server.call("POST", "/api/imports", params={"name": "collection.xml"}, content=collection(*parts))

    def start_transfers(*imported):
        chosen = {"track_ids": [ids["Reviewed"]]}
        return {
            "readiness": server.post("/api/readiness", chosen),
            "exports": server.post("/api/exports", chosen | {"base_path": "/Users/dj/Set"}),
            "imports": start_import(*imported),
        }

    change("POST", "Reviewed", "/review", bpm=62, key="3A")
    change(
        "PUT", "Reviewed", "/cues", cues=[{"seconds": 1.5, "pad": 0, "name": "In"}, {"seconds": 2, "end_seconds": 4}]
    )
    change("PATCH", "Upload", "", rating=4, labels=["peak"], comment="Mine")
    server.finish(server.post("/api/deletions", {"track_ids": [ids["Deleted"]]}))
    folder = server.post("/api/crates", {"name": "Gigs", "kind": "folder"})
    friday = [ids["Upload"], ids["Imported"], ids["Reviewed"]]
    server.post("/api/crates", {"name": "Friday", "parent_id": folder["id"], "track_ids": friday})
    server.post("/api/crates", {"name": "Slow", "search": "bpm_max=70&key=3A"})

    details = 'Name="Imported (Dub)" Genre="Dub" Rating="153" Tonality="Am" AverageBpm="100.00"'
    started = start_transfers(music / "imported.wav", "From rekordbox", GRID + CUE, details)
    finished = {route: server.finish(accepted) for route, accepted in started.items()}
    assert {operation["status"] for operation in finished.values()} == {"completed"}
    tracks = [f"/api/tracks/{ids[title]}" for title in ("Reviewed", "Imported", "Upload")]
    paths = [
        *tracks,
        *(f"{track}/report" for track in tracks),
        *(f"/api/crates/{crate['id']}" for crate in server.items("/api/crates")),
        *(f"/api/operations/{operation['id']}" for operation in finished.values()),
    ]
    reports = [f"/api/{route}/{operation['id']}" for route, operation in finished.items()]
    bundle = f"/api/exports/{finished['exports']['id']}/bundle"
    work = SimpleNamespace(
        ids=ids,
        upload=upload,
        answers={path: server.get(path) for path in paths},
        reports={path: server.get(path) for path in reports},
        bundle=(bundle, server.http.get(bundle).content),
    )
    # That release gave a corrected or imported tempo the confidence of the one that its analysis had found.
    for title in ("Reviewed", "Imported"):
        del work.answers[f"/api/tracks/{ids[title]}"]["confidence"]
    hold_transfers()
    work.unfinished = start_transfers(music / "late.wav", "Late list", CUE)
    return work


def check_tracks_and_crates(server, work):
    assert list(missing(work.answers, {path: server.get(path) for path in work.answers})) == []
    assert sorted(track["title"] for track in server.tracks()) == ["Imported (Dub)", "Late", "Reviewed", "Upload"]
    assert server.http.get(f"/api/tracks/{work.ids['Upload']}/audio").content == work.upload


def check_finished_transfers(server, work):
    assert list(missing(work.reports, {path: server.get(path) for path in work.reports})) == []
    path, content = work.bundle
    assert server.http.get(path).content == content


def check_unfinished_transfers(server, work):
    ended = {route: server.finish(accepted)["status"] for route, accepted in work.unfinished.items()}
    assert ended == dict.fromkeys(work.unfinished, "completed")
    assert [cue["name"] for cue in server.get(f"/api/tracks/{work.ids['Late']}")["cues"]] == ["Drop"]
    assert "Late list" in [crate["name"] for crate in server.items("/api/crates")]


def check_work_goes_on(server, work):
    """An edit on top of the old events keeps all that they held."""
    path = f"/api/tracks/{work.ids['Imported']}"
    server.call("PATCH", path, json={"comment": "After the upgrade"})
    now, then = server.get(path), work.answers[path]
    assert now["comment"] == "After the upgrade"
    kept = ("title", "genre", "rating", "bpm", "key", "grid", "cues")
    assert list(missing({field: then[field] for field in kept}, now)) == []
    server.call("PATCH", path, json={"comment": then["comment"]})
