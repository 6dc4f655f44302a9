"""A whole library moves from a backup into a workspace on PostgreSQL and MongoDB, and can be erased there."""

import shutil
from types import SimpleNamespace

import msgspec
import pytest

from slipmat import archive, moving
from slipmat.data_folder import DataFolder
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.moves import FilePiece, Rows
from slipmat_shared.errors import Refusal, unavailable
from slipmat_shared.settings import Settings
from tests.identity.belongings import MARK, furnish
from tests.identity.site import running_site
from tests.support.audio import write_tone
from tests.support.server import start_server
from tests.support.snapshot import everything
from tests.support.stores import AFTER_ERASURE, places_that_mention, services_of, stored_topics
from tests.support.waiting import eventually


def row_counts(app, workspace):
    return {
        (service.source, table): service.database.execute(f"SELECT count(*) FROM {table} WHERE {own}", workspace)[0][0]
        for service in services_of(app)
        for table, own in service.moves.tables().items()
    }


def as_shown(server):
    """Without what must differ on another server: where the folders are, and whose name is on the history."""
    shown = everything(server)
    shown["libraries"] = [(library["id"], library["name"]) for library in shown["libraries"]]
    shown["activity"] = [action | {"user": None} for action in server.items("/api/activity")]
    for track in shown["tracks"]:
        track["/history"] = [line | {"user": None} for line in track["/history"]["items"]]
    return shown


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    """It has one of everything. A feature that adds to `furnish` is thereby moved and erased here too."""
    top = tmp_path_factory.mktemp("laptop")
    with start_server(Settings(data_dir=top / "data", port=0, workers=1, watch=False), analyse=True) as server:
        server.id = "owner"
        ids = furnish(server, top / "home")
        upload = write_tone(top / "upload.flac", seed=9).read_bytes()
        (uploaded,) = server.call("POST", "/api/uploads", files={"files": ("upload.flac", upload)})["items"]
        server.drain()
        archive.write(DataFolder(top / "data"), top / "backup.zip")
        shutil.copytree(top / "home", top / "share")
        return SimpleNamespace(
            top=top,
            ids=ids | {"upload": uploaded["track_id"]},
            upload=upload,
            shown=as_shown(server),
            topics=stored_topics(server.app, "default"),
            rows=row_counts(server.app, "default"),
        )


def move(laptop, user):
    roots = [(str(laptop.top / "home"), str(laptop.top / "share"))]
    return moving.move(laptop.top / "backup.zip", user, roots, announce=lambda _: None)


def reason(call, *arguments, **options):
    with pytest.raises(Refusal) as caught:
        call(*arguments, **options)
    return caught.value.reason


def cut_off_after(user, parts, monkeypatch):
    """The server takes in the last of these parts, and its answer is lost."""
    call, sent = user.call, []

    def failing(method, path, **options):
        answer = call(method, path, **options)
        sent.extend([path] * (path == "/api/move/parts"))
        if len(sent) == parts:
            raise unavailable("The connection was lost.")
        return answer

    monkeypatch.setattr(user, "call", failing)


@pytest.mark.usefixtures("cluster_stores", "quick_erasure")
def test_everything_moves_in_despite_an_interruption_and_is_erased_again(laptop, keycloak, settings, monkeypatch):
    monkeypatch.setattr(moving, "PART_BYTES", 8000)
    monkeypatch.setattr(moving, "PIECE_BYTES", 20_000)
    with running_site(keycloak, settings) as site:
        ada, bo, ids = site.user("ada", admin=True), site.user("bo", admin=True), laptop.ids
        kept = bo.post("/api/crates", {"name": "Kept"})
        with monkeypatch.context() as patch:
            cut_off_after(ada, 4, patch)
            assert reason(move, laptop, ada) == "unavailable"
        assert reason(ada.post, "/api/crates", {"name": "Too soon"}) == "moving_in"
        bo.call("PATCH", f"/api/crates/{kept['id']}", json={"name": "Between two parts"})

        assert (
            move(laptop, ada)
            == move(laptop, ada)
            == moving.Moved(len(laptop.shown["tracks"]), len(laptop.shown["crates"]), [])
        )
        assert not list(laptop.top.glob(".slipmat-moving*"))
        assert laptop.topics - stored_topics(site.app, ada.workspace) == {}
        assert row_counts(site.app, ada.workspace) == laptop.rows
        assert places_that_mention(site.app, '"default"', "default/") == set()
        eventually(lambda: ada.get(f"/api/tracks/{ids['track']}/similar")["items"])
        assert as_shown(ada) == laptop.shown
        assert ada.http.get(f"/api/tracks/{ids['upload']}/audio").content == laptop.upload
        assert ada.http.get(f"/api/tracks/{ids['track']}/audio").is_success

        ada.finish(ada.post(f"/api/activity/{ids['action']}/undo"))
        assert f"{MARK} to undo" not in [crate["name"] for crate in ada.items("/api/crates")]

        ada.call("DELETE", "/api/me/workspace")
        traces = MARK, ada.workspace, ada.id, *(id for kind, id in ids.items() if kind != "user" and len(id) > 20)
        eventually(lambda: places_that_mention(site.app, *traces) <= AFTER_ERASURE, seconds=60)
        assert bo.get(f"/api/crates/{kept['id']}")["name"] == "Between two parts"
        assert move(laptop, site.user("ada", admin=True)).tracks == len(laptop.shown["tracks"])


def test_a_move_that_cannot_work_is_refused_before_anything_changes(laptop, keycloak, settings):
    with running_site(keycloak, settings) as site:
        ada, bo = site.user("ada", admin=True), site.user("bo", admin=True)
        bo.post("/api/crates", {"name": "Mine"})
        assert reason(move, laptop, bo) == "workspace_not_empty"
        assert (
            reason(moving.move, laptop.top / "backup.zip", ada, [("/", str(laptop.top / "none"))], print)
            == "not_a_directory"
        )
        assert not list(laptop.top.glob(".slipmat-moving*"))
        assert bo.http.post("/api/crates", json={"name": "Still open"}).is_success

        shutil.copytree(laptop.top / "share", laptop.top / "other share")
        move(laptop, ada)
        roots = [(str(laptop.top / "home"), str(laptop.top / "other share"))]
        cleo = site.user("cleo", admin=True)
        assert reason(moving.move, laptop.top / "backup.zip", cleo, roots, print) == "moved_already"


def test_a_move_writes_only_its_own_workspaces_files_and_tables(server):
    def send(path, content, **parameters):
        return server.call("POST", f"/api/move{path}", content=msgspec.msgpack.encode(content), params=parameters)

    piece = FilePiece(b"uploads/one.flac", 0, b"audio", 0)
    assert reason(send, "/files", [piece]) == "no_move"
    stores = {service.source: moving._outline(service) for service in services_of(server.app)}
    outline = {"backup": "digest", "copy": "copy", "upload_bytes": 0, "stores": stores}
    later = stores | {Source.CATALOG: {"migrations": ["from a later release"], "first_stream": None}}
    assert reason(send, "", outline | {"stores": later}) == "other_release"
    send("", outline)
    assert reason(send, "/files", [msgspec.structs.replace(piece, path=b"../other/one.flac")]) == "outside_root"
    assert reason(send, "/parts", Rows("cursors", ["name", "position"], [["catalog", 9]])) == "bad_part"
    assert reason(send, "/parts", Rows("libraries", ["id"], [["one"]])) == "bad_part"
    assert reason(send, "/parts", Rows("libraries", [], []), number=1) == "no_move"


def test_every_table_either_belongs_to_workspaces_or_holds_nothing_of_theirs(server):
    """A new table with no `workspace` column needs an entry in its service's `rows_of_workspace`, or a line here."""
    everybodys = {"stored_events", "migrations", "cursors", "workers", "allowances"}
    only_random_ids = {"leases", "progress", "dead_letters", "taken_requests", *AFTER_ERASURE}
    deleted_with_the_account = {"sessions"}
    for service in services_of(server.app):
        others = service.database.tables().keys() - service.workspace_tables().keys()
        assert others <= everybodys | only_random_ids | deleted_with_the_account, service.source
