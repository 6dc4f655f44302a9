"""What a workspace may hold and share, and what is left when it is deleted."""

import asyncio

import pytest
from msgspec.structs import replace

from slipmat.data_folder import DataFolder
from slipmat_gateway.identity import leftovers
from slipmat_gateway.projector import SOURCES, TABLES, Projector
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_gateway.read_models.store import Is
from slipmat_indexer.vectors import Within
from slipmat_shared.contracts.crates import CrateKind, CreateCrate
from slipmat_shared.contracts.jobs import JobState
from slipmat_shared.contracts.libraries import RegisterLibrary
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.errors import Refusal
from tests.identity.belongings import MARK, furnish
from tests.identity.site import running_site
from tests.support.audio import write_beat, write_tone
from tests.support.stores import AFTER_ERASURE, places_that_mention
from tests.support.tracks import new_track
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def quick_sweeps(monkeypatch):
    monkeypatch.setattr(leftovers, "SWEEP_SECONDS", 0.2)


def refusal(call, *arguments, **options):
    with pytest.raises(Refusal) as caught:
        call(*arguments, **options)
    return caught.value.status, caught.value.reason


async def tables_holding(models, workspace):
    return {table.name for table in TABLES if await models.count(table, [Is("workspace", workspace)])}


async def live_tables_holding(settings, workspace):
    models = SqliteReadModels(DataFolder(settings.data_dir).read_models, TABLES)
    try:
        return await tables_holding(models, workspace)
    finally:
        await models.close()


async def follow(models, services):
    """One whole log after another."""
    projector = Projector(models)
    for service in services:
        while (batch := service.read_log(await models.position(service.source))).through > batch.after:
            await projector.apply(batch)


def test_only_an_administrator_registers_folders_and_only_under_the_allowed_roots(keycloak, settings, music):
    (music / "house").mkdir()
    (outside := music.with_name("music-private")).mkdir()
    (music / "link").symlink_to(outside)
    with running_site(keycloak, replace(settings, allowed_roots=(music,))) as site:
        admin, dj = site.user("root", admin=True), site.user("ada")
        assert refusal(dj.post, "/api/libraries", {"path": str(music / "house")}) == (403, "admin_only")
        library = "/api/libraries/" + admin.post("/api/libraries", {"path": str(music / "house")})["id"]
        for path in (outside, music / "link", music / "../music-private", music.parent, outside / "missing"):
            for method, url in (("POST", "/api/libraries"), ("POST", "/api/libraries/validate"), ("PATCH", library)):
                assert refusal(admin.call, method, url, json={"path": str(path)}) == (403, "root_not_allowed")

        demoted = site.user("root")
        assert refusal(demoted.call, "PATCH", library, json={"path": str(music)}) == (403, "admin_only")
        track = dj.upload(write_tone(outside / "tone.flac"))["track_id"]
        export = {"track_ids": [track], "folder": str(music)}
        assert refusal(dj.post, "/api/exports", export) == (403, "folder_not_allowed")


def test_the_quota_is_each_workspaces_own_and_so_is_a_duplicate(keycloak, settings, music):
    first, second = (write_tone(music / f"{seed}.wav", seed) for seed in range(2))
    with running_site(keycloak, replace(settings, quota_bytes=first.stat().st_size * 3 // 2)) as site:
        ada, bo = site.user("ada"), site.user("bo")
        stored, same_audio = ada.upload(first), bo.upload(first)
        assert (stored["status"], same_audio["status"]) == ("imported", "imported")
        assert stored["track_id"] != same_audio["track_id"]

        assert ada.upload(second)["reason"] == "quota_exceeded"
        assert [path.name for path in settings.workspace_dir(ada.workspace).rglob("*") if path.is_file()] == ["0.wav"]
        ada.finish(ada.post("/api/deletions", {"track_ids": [stored["track_id"]]}))
        assert ada.upload(second)["reason"] == "quota_exceeded", "A file that was kept still takes up room"
        ada.finish(ada.post("/api/restorations", {"ids": [stored["track_id"]]}))
        ada.finish(ada.post("/api/deletions", {"track_ids": [stored["track_id"]], "delete_files": True}))
        assert ada.upload(second)["status"] == "imported"


def test_a_membership_covers_one_library_and_ends_with_the_next_request(site, music):
    owner, member = site.user("owner", admin=True), site.user("member")
    write_tone(music / "shared.flac", 1)
    members = f"/api/libraries/{owner.scan(music)}/members"
    private = owner.upload(write_tone(music.parent / "private.flac", 2))["track_id"]
    owner.post(members, {"user": member.id})
    (track,) = member.tracks()
    assert member.http.get(f"/api/tracks/{track['id']}/audio").content == (music / "shared.flac").read_bytes()
    assert member.http.get(f"/api/tracks/{private}/audio").status_code == 404
    assert member.upload(music / "shared.flac")["status"] == "imported"

    owner.call("DELETE", f"{members}/{member.id}")
    assert member.http.get(f"/api/tracks/{track['id']}/audio").status_code == 404
    assert [library["owned"] for library in member.items("/api/libraries")] == [True]


def test_deleting_a_workspace_fails_its_jobs_and_undoes_writes_that_were_under_way(site, settings, music):
    ada, bo = site.user("ada", admin=True), site.user("bo", admin=True)
    jobs = {user: user.upload(write_tone(music / "tone.flac"))["track_id"] for user in (ada, bo)}
    ada.call("DELETE", "/api/me/workspace")

    def job(user):
        return site.app.ledger.pipeline(user.workspace, jobs[user]).job

    eventually(lambda: job(ada).state is JobState.FAILED)
    assert (job(ada).reason, job(bo).state) == ("workspace_deleted", JobState.QUEUED)

    folder = settings.workspace_dir(ada.workspace)
    eventually(lambda: not folder.exists())
    for command in (CreateCrate("Late", CrateKind.CRATE), RegisterLibrary(bytes(music))):
        asyncio.run_coroutine_threadsafe(site.app.bus.ask(Caller(ada.workspace), command), site.app.loop).result()
    (late := music / "late").mkdir()
    (late / "report").touch()
    late.rename(folder)
    eventually(lambda: not (folder.exists() or site.app.catalog.crates(ada.workspace)))
    eventually(lambda: bo.http.post("/api/libraries", json={"path": str(music)}).is_success)


@pytest.mark.usefixtures("quick_erasure")
def test_a_deleted_workspace_leaves_no_file_vector_row_or_event(keycloak, settings, music, tmp_path):
    with running_site(keycloak, settings, analyse=True) as site:
        app, ada, bo = site.app, site.user("ada", admin=True), site.user("bo")
        ids = furnish(ada, music)
        upload = write_beat(tmp_path / "upload.flac", seconds=8, seed=5)
        kept = bo.upload(upload)["track_id"]
        assert ada.http.get(f"/api/tracks/{ada.upload(upload)['track_id']}/listen").is_success
        bos_members = f"/api/libraries/{bo.tracks()[0]['library_id']}/members"
        bo.post(bos_members, {"user": ada.id})
        ada.post(f"/api/libraries/{ids['library']}/members", {"user": bo.id})
        ada.drain(), bo.drain()
        vector = app.indexer.profile(bo.workspace, kept).vector
        folder, originals = settings.workspace_dir(ada.workspace), sorted(music.rglob("*"))
        models = SqliteReadModels(tmp_path / "models.sqlite", TABLES)
        services = (app.library, app.catalog, app.exchange, app.ledger, app.gateway)
        assert {service.source for service in services} == set(SOURCES)

        def rows(user):
            return asyncio.run(live_tables_holding(settings, user.workspace))

        def points(user):
            return app.indexer.vectors.nearest(vector, Within(user.workspace), 10)

        assert {path.name for path in folder.iterdir()} >= {"uploads", "reports", "art", "cache", "transfers"}
        assert rows(ada) == {table.name for table in TABLES} - {"deleted_workspaces", "parked"}
        eventually(lambda: len(points(ada)) == 3)

        ada.call("DELETE", "/api/me/workspace")
        assert [track["id"] for track in bo.tracks()] == [kept]
        eventually(lambda: not (folder.exists() or points(ada) or rows(ada) or bo.get(bos_members)["items"]))
        eventually(lambda: places_that_mention(app, MARK, ada.workspace, ids["track"]) <= AFTER_ERASURE)
        late = app.bus.ask(Caller(ada.workspace, ada.id), CreateCrate("Late", CrateKind.CRATE))
        assert refusal(asyncio.run_coroutine_threadsafe(late, app.loop).result) == (410, "workspace_deleted")
        with app.catalog.transaction():
            app.catalog.save(new_track(ada.workspace, title=MARK))
        eventually(lambda: not places_that_mention(app, MARK))
        assert sorted(music.rglob("*")) == originals
        assert bo.http.get(f"/api/tracks/{kept}/report").is_success
        assert points(bo)

        again = site.user("ada", admin=True)
        again.post("/api/rebuild")
        assert not rows(ada)
        assert [again.get(f"/api/{name}")["total"] for name in ("tracks", "libraries", "crates", "jobs")] == [0] * 4

        async def replay_with_each_log_first():
            for order in (services[first:] + services[:first] for first in range(len(services))):
                await follow(generation := await models.draft(), order)
                assert not await tables_holding(generation, ada.workspace)
                assert "tracks" in await tables_holding(generation, bo.workspace)
                await models.adopt(generation)
            await models.close()

        asyncio.run(replay_with_each_log_first())
