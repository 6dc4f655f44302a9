"""Writes every tag into copies of some files, clears them, and undoes both: `python -m benchmarks.tag_writing DIR`.

After each write it decodes every file, and has mutagen list the items that are not ours. Neither may have changed.
"""

import hashlib
import io
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import mutagen
from PIL import Image

from slipmat.client import Api, connect_to
from slipmat.embedded import in_background
from slipmat_library.reading.fields import ITEMS
from slipmat_shared import logs
from slipmat_shared.contracts.tidying import TEXT_FIELDS
from slipmat_shared.media.decode import Decoder
from slipmat_shared.settings import Settings

FULL = {field: f"Ночь {field} é" for field in TEXT_FIELDS} | {
    "year": 1999,
    "track_number": 7,
    "disc_number": 2,
    "rating": 4,
}
BLANK = {field: type(value)() for field, value in FULL.items()}
OPTIONS = {"fields": [*FULL, "art", "bpm", "key", "serato"]}

_OURS = {name for names in ITEMS.values() for name in names} | {"txxx:label", "----:com.apple.itunes:publisher"}
_ALSO_OURS = re.compile(r"comm:(id3v1 comment)?:|popm|apic|covr|metadata_block_picture|cover art|.*serato")


def sound_and_foreign_items(path: Path) -> tuple[str, set[tuple[str, str]]]:
    digest = hashlib.sha256()
    with Decoder(path) as decoder:
        for block in decoder.blocks():
            digest.update(block.tobytes())
    try:
        tags = getattr(mutagen.File(path), "tags", None) or {}
    except mutagen.MutagenError:
        tags = {}
    names = (name for name in tags.keys() if name.lower() not in _OURS and not _ALSO_OURS.match(name.lower()))  # noqa: SIM118
    return digest.hexdigest(), {(name, repr(tags[name])) for name in names}


def prepare(api: Api, tracks: list[Any]) -> None:
    picture = io.BytesIO()
    Image.effect_noise((600, 600), 60).save(picture, "PNG")
    art = api.call("POST", "/api/art", content=picture.getvalue())
    for track in tracks:
        grid = {"segments": [{"start_seconds": 0, "bpm": 123}]}
        api.post(
            f"/api/tracks/{track['id']}/review", {"expected_revision": track["revision"], "key": "8A", "grid": grid}
        )
        api.post(f"/api/tracks/{track['id']}/cues", {"seconds": 0.01})
    api.finish(api.post("/api/tracks/art", {"search": ""} | art))


def write(api: Api, details: dict[str, Any]) -> str:
    """Returns the action's id."""
    api.call("PATCH", "/api/tracks", json={"search": "", "details": details})
    plans, cursor = [], ""
    while cursor is not None:
        page = api.post("/api/tags/write/preview", {"search": "", "options": OPTIONS, "cursor": cursor})
        plans, cursor = [*plans, *page["items"]], page["next_cursor"]
    began, digests = time.perf_counter(), {plan["track_id"]: plan["digest"] for plan in plans if plan["digest"]}
    response = api.http.post("/api/tags/write", json={"digests": digests, "options": OPTIONS})
    result = api.finish(response.json())["result"]
    print(f"Wrote {result['written']} files in {time.perf_counter() - began:.1f} s")
    for left in (*(plan for plan in plans if plan["reason"]), *result["left"]):
        print(f"  left {left['path']}: {left['reason']}")
    return str(response.headers["Slipmat-Action"])


def run(api: Api, music: Path) -> Counter[str]:
    originals = {path: path.read_bytes() for path in music.rglob("*") if path.is_file()}
    scan = f"/api/libraries/{api.post('/api/libraries', {'path': str(music), 'type': 'music'})['id']}/scan"
    api.finish(api.post(scan))
    tracks = list(api.items("/api/tracks"))
    print(f"{len(tracks)} tracks among {len(originals)} files")
    before = {music / track["path"]: sound_and_foreign_items(music / track["path"]) for track in tracks}
    prepare(api, tracks)
    faults, actions = Counter[str](), []
    for details in (FULL, BLANK):
        actions.append(write(api, details))
        for path, (sound, items) in before.items():
            sound_now, items_now = sound_and_foreign_items(path)
            faults["files that decode differently"] += sound_now != sound
            faults["foreign items changed"] += len(items - items_now)
        faults["changes that a scan saw"] += sum(map(bool, api.finish(api.post(scan))["result"].values()))
    for action in reversed(actions):
        api.finish(api.post(f"/api/activity/{action}/undo"))
    now = {path: path.read_bytes() for path in music.rglob("*") if path.is_file()}
    faults["files that differ after the undo"] = len({path for path, _ in now.items() ^ originals.items()})
    print(f"Foreign items checked: {sum(len(items) for _, items in before.values())}")
    return faults


def main() -> None:
    logs.configure("error", as_json=False)
    with tempfile.TemporaryDirectory() as scratch:
        music = shutil.copytree(sys.argv[1], Path(scratch) / "music", copy_function=shutil.copyfile)
        for folder in (music, *filter(Path.is_dir, music.rglob("*"))):
            folder.chmod(0o755)
        settings = Settings(data_dir=Path(scratch) / "data", port=0, watch=False, workers=1)
        with in_background(settings, analyse=False) as app, connect_to(app.address) as api:
            faults = run(api, music)
    for name, count in faults.items():
        print(f"{name.capitalize()}: {count}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
