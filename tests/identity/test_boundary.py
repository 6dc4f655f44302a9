"""Nothing crosses from one workspace to another, by any route or page."""

import json
import re
from types import SimpleNamespace

import pytest

from slipmat_shared.contracts.messages import new_id
from slipmat_shared.settings import Settings
from tests.identity.belongings import MARK, furnish
from tests.identity.site import running_site, sign_in_for
from tests.identity.walk import all_routes
from tests.support.audio import write_tone

PUBLIC = re.compile(r"/healthz|/readyz|/sign-in(/callback|/ended)?|/sign-out|/static/.*")
SHARED_WITH_MEMBERS = re.compile(
    r"GET (/library/tracks/\{id\}|/api/libraries/\{id\}|/api/videos/\{id\}(/file)?"
    r"|/api/tracks/\{id\}(/(art|audio|listen|stream|waveform|timeline|report|similar|next|seam/\{next_id\}))?)"
)
BROWSED_BY_MEMBERS = re.compile(r"GET /api/(libraries|tracks|track-order|track-rows|albums|artists|genres|videos)")
LISTS_OF_IDS = {"GET /api/track-order", "GET /api/review-order"}
LISTS_OF_OTHER_SONGS = {"GET /api/tracks/{id}/next", "GET /api/duplicates"}
"""The owner's tracks are too short to be offered, and have no copies, so these lists may be empty."""
FOR_ADMINISTRATORS = {
    "POST /api/libraries",
    "POST /api/libraries/validate",
    "POST /api/rebuild",
    *(f"POST /api/move{step}" for step in ("", "/files", "/parts", "/finish")),
    "POST /api/imports/from-path",
    "GET /api/users",
    "DELETE /api/users/{user}/workspace",
}
ADMINISTRATORS_REACH = {"GET /api/users", "DELETE /api/users/{user}/workspace"}
"""All that an administrator can do with somebody else's workspace."""
OWNER_LACKS = {
    "POST /api/tracks/{id}/restore-work": "There is no such earlier work.",
    "PATCH /api/tracks/{id}/cues/{cue_id}": "There is no such cue.",
    "POST /api/crates/{id}/put-back": "Say which version to put back",
    "POST /api/crates/{id}/plan": "There are no tracks to plan with.",
    "PUT /api/tracks/{id}/next/{next_id}": "A track cannot follow itself.",
    "POST /api/tags/write/{id}/stop": "There is no such running write.",
    "POST /api/duplicates/merge": "A track is named twice.",
    "POST /api/duplicates/carry-cues": "Choose another track",
    "POST /api/exports/{id}/cancel": "There is no such running export.",
    "PATCH /api/crates/{id}": "A saved search needs a `search`, and nothing else takes one.",
}
"""The owner gets past the id, and is refused for what comes after it."""
OWNERS_LAST = (
    "POST /api/jobs",
    "POST /api/deletions",
    "DELETE /api/links/{id}",
    "DELETE /api/gigs/{id}",
    "DELETE /api/crates/{id}",
    "DELETE /api/libraries/{id}",
    "DELETE /api/users/{user}/workspace",
)
"""In this order, since each does away with ids that other routes need."""


@pytest.fixture(scope="module")
def scene(keycloak, tmp_path_factory):
    """An owner; a member of both the owner's libraries; and a stranger, who is even an administrator."""
    folder = tmp_path_factory.mktemp("server")
    settings = Settings(data_dir=folder / "data", workers=1, allowed_roots=(folder / "shares",))
    with running_site(keycloak, settings, analyse=True) as site:
        owner, member, stranger = site.user("owner", admin=True), site.user("member"), site.user("other", admin=True)
        owner.ids = furnish(owner, folder / "shares" / MARK)
        for library in ("library", "video library"):
            owner.post(f"/api/libraries/{owner.ids[library]}/members", {"user": member.id})
        for outsider in (member, stranger):
            track = outsider.upload(write_tone(folder / "tone.flac"))["track_id"]
            outsider.ids = {"track": track, "crate": outsider.post("/api/crates", {"name": "Mine"})["id"]}
            outsider.drain()
        routes = all_routes(owner.get("/api/openapi.json"), sign_in_for(keycloak, site.gateway, public_url=site.url))
        assert {"GET /library", "GET /api/events", *FOR_ADMINISTRATORS, *OWNERS_LAST} <= {*map(str, routes)}
        (vacant := folder / "shares/vacant").mkdir()
        values = {"name": "x.m3u", "path": str(vacant), "user": new_id(), "cues": [], "keep": "ours"}
        values |= {"expected_revision": 1, "shelved_revision": 1, "seconds": 1, "entry_ids": [], "fixes": []}
        values |= {"accept": True, "tempo_range": None}
        private = [route for route in routes if not PUBLIC.fullmatch(route.path)]
        yield SimpleNamespace(
            site=site, owner=owner, member=member, stranger=stranger, routes=private, values=values, folder=folder
        )


def send(http, request):
    """The status and the body, which for a stream of events is its first one."""
    with http.stream(**request) as response:
        if response.headers.get("content-type", "").startswith("text/event-stream"):
            return response.status_code, next(line for line in response.iter_lines() if line.startswith("data:"))
        return response.status_code, response.read().decode("latin-1")


def holdings(user):
    lists = (
        "activity",
        "libraries",
        "tracks",
        "videos",
        "crates",
        "gigs",
        "jobs",
        f"libraries/{user.ids['library']}/members",
    )
    return [user.get(f"/api/{name}") for name in lists]


def test_signed_out_gives_401_or_the_sign_in_page(scene):
    for http in (scene.site.client(), scene.site.client("forged")):
        for route in scene.routes:
            response = http.request(route.method, re.sub(r"\{\w+\}", scene.owner.ids["track"], route.path))
            expected = (401, "") if route.path.startswith("/api/") else (303, "/sign-in")
            location = response.headers.get("location", "").partition("?")[0]
            assert (response.status_code, location) == expected, str(route)


def test_only_administrators_reach_their_routes(scene):
    for route in scene.routes:
        if str(route) in FOR_ADMINISTRATORS:
            status, body = send(scene.member.http, route.request(scene.owner.ids, scene.values))
            assert (status, json.loads(body)["reason"]) == (403, "admin_only"), str(route)


def test_the_queue_and_its_events_count_only_ones_own_tracks(scene):
    for user, tracks in ((scene.owner, 2), (scene.member, 1), (scene.stranger, 1)):
        _, event = send(user.http, {"method": "GET", "url": "/api/events"})
        for queue in (user.get("/api/queue"), json.loads(event.removeprefix("data:"))):
            assert sum(queue["counts"].values()) == tracks


def test_somebody_elses_id_is_answered_as_one_that_does_not_exist(scene):
    """The outsiders go first, and then the owner makes the same requests. That uses up the owner's workspace."""
    owner, before = scene.owner, holdings(scene.owner)
    faults = [*outsiders_faults(scene, scene.stranger), *outsiders_faults(scene, scene.member)]
    assert not faults, "\n".join(faults)
    assert holdings(owner) == before

    faults = list(owners_faults(scene))
    assert not faults, "\n".join(faults)


def outsiders_faults(scene, user):
    owner, is_member = scene.owner, user is scene.member
    paths = [str(scene.folder / "data"), str(scene.folder / "shares" / MARK), owner.workspace]
    secrets = [MARK, *paths, *owner.ids.values()]
    for route in scene.routes:
        if str(route) in {"DELETE /api/me/workspace", *(FOR_ADMINISTRATORS if is_member else ADMINISTRATORS_REACH)}:
            continue
        needs_an_id = any(slot.place != "query" for slot in route.slots)
        for slot in route.slots if needs_an_id else [None, *route.slots]:
            id, unknown = slot and owner.ids[slot.kind], new_id()
            status, body = send(user.http, route.request(user.ids, scene.values, slot, id))
            shared = is_member and any(p.fullmatch(str(route)) for p in (SHARED_WITH_MEMBERS, BROWSED_BY_MEMBERS))
            shared = shared and not (slot and slot.kind == "crate" and not slot.filters)  # only tracks are shared
            case = f"{'member' if is_member else 'stranger'}: {route} {slot} gave {status} {body[:200]!r}"
            if leaked := [secret for secret in (paths if shared else secrets) if secret != id and secret in body]:
                yield f"{case}, which shows {leaked}"
            if status >= 500 or (shared and status != 200):
                yield case
            if slot and not shared and (route.method == "GET" or not slot.filters):
                other_status, other_body = send(user.http, route.request(user.ids, scene.values, slot, unknown))
                same = (status, body) == (other_status, other_body.replace(unknown, id))
                if not same or status != (200 if slot.filters else 404):
                    yield f"{case}, and {other_status} for an unknown id"


def owners_faults(scene):
    owner = scene.owner
    (vacant := scene.folder / "shares/still vacant").mkdir()

    def order(route):
        return OWNERS_LAST.index(str(route)) if str(route) in OWNERS_LAST else -1

    for route in sorted(scene.routes, key=order):
        for slot in route.slots:
            values = scene.values | {"path": str(vacant)}
            if (route.body or {}).get("expected_revision"):
                values["expected_revision"] = owner.get(f"/api/tracks/{owner.ids['track']}")["revision"]
            status, body = send(owner.http, route.request(owner.ids, values, slot, owner.ids[slot.kind]))
            # A conflict, such as cancelling a job that has ended, is about a thing that was found.
            through = status < 300 or status == 409 or OWNER_LACKS.get(str(route), "\0") in body
            shows_names = slot.place == "query" and str(route) not in LISTS_OF_IDS | LISTS_OF_OTHER_SONGS
            if not through or (shows_names and MARK not in body):
                yield f"owner: {route} {slot} gave {status} {body[:200]!r}"
            if status == 202 and "operation" in (accepted := json.loads(body)):
                owner.finish(accepted)
                if str(route) == "POST /api/deletions":
                    owner.finish(owner.post("/api/restorations", {"ids": [owner.ids["track"]]}))
