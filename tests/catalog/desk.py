"""The catalog's API, as its tests use it."""

from tests.support.tracks import new_track
from tests.support.waiting import eventually


class Desk:
    """The API as a page uses it. `write` gives the id of the action, and keeps the answer in `answer`."""

    def __init__(self, server):
        self.server = server
        self.get = server.get
        self.answer = None

    def tracks(self, *aggregates):
        catalog = self.server.app.catalog
        with catalog.transaction():
            catalog.save(*aggregates)
        eventually(lambda: self.server.http.get(f"/api/tracks/{aggregates[-1].id}").is_success)
        return [aggregate.id for aggregate in aggregates]

    def track(self, **options):
        return self.tracks(new_track(**options))[0]

    def titled(self, titles):
        return self.tracks(*(new_track(title=title) for title in titles))

    def write(self, method, path, headers=None, **body):
        response = self.server.http.request(method, f"/api{path}", json=body or None, headers=headers)
        assert response.is_success, response.text
        self.answer = response.json() if response.content else None
        return response.headers.get("Slipmat-Action")

    def refused(self, method, path, **body):
        response = self.server.http.request(method, f"/api{path}", json=body or None)
        assert response.is_client_error, response.text
        return response.json()

    def edit(self, track_id, **fields):
        return self.write("PATCH", f"/tracks/{track_id}", **fields)

    def review(self, track_id, **corrections):
        revision = self.shown(track_id)["revision"]
        return self.write("POST", f"/tracks/{track_id}/review", expected_revision=revision, **corrections)

    def add_cue(self, track_id, **cue):
        return self.write("POST", f"/tracks/{track_id}/cues", **cue)

    def shown(self, track_id):
        return self.get(f"/api/tracks/{track_id}")

    def cues(self, track_id):
        return {cue["id"]: cue for cue in self.shown(track_id)["cues"]}

    def history(self, track_id):
        return [moment["summary"] for moment in self.get(f"/api/tracks/{track_id}/history")["items"]]

    def crate(self, titles="", name="Set", **fields):
        """Returns the crate's id, and the ids of its entries by their tracks' titles."""
        self.write("POST", "/crates", name=name, track_ids=self.titled(titles) if titles else [], **fields)
        return self.answer["id"], dict(
            zip(titles, (entry["id"] for entry in self.answer["entries"] or ()), strict=True)
        )

    def order(self, crate_id, **when):
        return "".join(track["title"] for track in self.server.items(f"/api/crates/{crate_id}/tracks", **when))

    def undo(self, action):
        self.write("POST", f"/activity/{action}/undo")
        operation = self.server.finish(self.answer)
        assert operation["status"] == "completed", operation
        return operation["result"]

    def bytes_stored_by(self, change):
        catalog = self.server.app.catalog
        head = catalog.head()
        change()
        return sum(len(entry.record) for entry in catalog.read_log(head, private=True).entries)
