"""Finds every route, and builds a request for each place in it that takes an id.

A new route is walked with no change here, unless it has an id or a required field that these tables do not know.
Then the walk fails, and says which table needs a line.
"""

import re
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

from slipmat_gateway.app import create_app

PATH_IDS = {
    "operations": "operation",
    "libraries": "library",
    "tracks": "track",
    "next": "track",
    "seam": "track",
    "videos": "video",
    "rules": "rule",
    "write": "operation",
    "crates": "crate",
    "gigs": "gig",
    "jobs": "job",
    "deletions": "deletion",
    "readiness": "readiness",
    "exports": "export",
    "imports": "import",
    "links": "link",
    "activity": "action",
    "users": "user",
    "cues": None,  # a cue's id means something only within its track
    "members": None,  # whom to act on, which is not a thing that anybody owns
    "openapi.json": None,  # Litestar answers 404 for anything below it
}
"""By the segment before the parameter."""
FIELD_IDS = {
    "library": "video library",
    "library_id": "library",
    "track_id": "track",
    "track_ids": "track",
    "album_id": "album",
    "video_ids": "video",
    "crate_id": "crate",
    "crate_ids": "crate",
    "parent_id": "folder",
    "conflict_ids": "conflict",
    "ids": "deleted track",
    "search": "library",
    "corrections": "track",
    "digests": "track",
    "art_id": "art",
    "in_crate": "crate",
    "not_in_crate": "crate",
    "in_search": "library",
    "before": "track",
    "first": "track",
    "last": "track",
    "pinned": "track",
    "keep": "track",
    "merge": "track",
    "source_id": "track",
    "target_id": "track",
}
"""By the field's name. A nested field, such as `pool.crate_id`, goes by its last part."""
_LOOKS_LIKE_AN_ID = re.compile(
    r"(.*_)?(ids?|library|track|crate|search|work|corrections|digests|workspace|owner|collection)"
)
_IDS_BY_OTHER_NAMES = {"plan": {"first", "last", "pinned"}, "next": {"before"}, "merge": {"keep", "merge"}}
"""By the path's last segment, since other routes use these words for other things."""
_NAMES_ONE_THING = {"in_crate", "not_in_crate", "before"}
_ID_WITHIN_A_THING = re.compile(r"(.*cues\.)?id|entry_ids")
"""A cue or a crate's entry, which is looked for only in the track or crate that the request names."""
_SELECTORS = {"track_ids", "album_id", "video_ids", "crate_id", "crate_ids", "search"}


class Slot(NamedTuple):
    place: str
    name: str
    kind: str

    @property
    def field(self):
        return self.name.rpartition(".")[2]

    @property
    def filters(self):
        """It narrows a list, where the others name one thing."""
        return (self.place == "query" and self.name not in _NAMES_ONE_THING) or self.field == "search"

    def holding(self, id):
        """The slot as part of a query or a body."""
        search = f"library_id={id}"
        shapes = {"search": search, "in_search": search, "pinned": {"1": id}}
        shapes |= {"corrections": {id: {"before": {}, "after": {}}}, "digests": {id: ""}}
        value = shapes.get(self.field, [id] if self.field.endswith(("ids", "merge")) else id)
        for part in reversed(self.name.split(".")):
            value = {part: value}
        return value


@dataclass
class Route:
    method: str
    path: str
    query: dict
    """Whether each parameter is required, by name."""
    body: dict | None
    """Likewise; None for a route that takes no JSON."""

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def path_ids(self):
        found = re.findall(r"([^/]*)/\{(\w+)\}", self.path)
        return {name: _look_up(PATH_IDS, segment, f"PATH_IDS, for {self}") for segment, name in found}

    @property
    def slots(self):
        slots = [Slot("path", name, kind) for name, kind in self.path_ids.items() if kind]
        other_names = _IDS_BY_OTHER_NAMES.get(self.path.rpartition("/")[2], ())
        for place, names in (("query", self.query), ("body", self.body or {})):
            for name in names:
                field = name.rpartition(".")[2]
                if name in other_names or (
                    _LOOKS_LIKE_AN_ID.fullmatch(field) and not _ID_WITHIN_A_THING.fullmatch(name)
                ):
                    slots.append(Slot(place, name, _look_up(FIELD_IDS, field, f"FIELD_IDS, for {self}")))
        return slots

    def request(self, own, values, slot=None, id=None):
        """Arguments for an HTTP client: `id` in the slot, and the sender's `own` ids wherever else one is needed."""
        values = values | dict.fromkeys(("source_id", "target_id"), own["track"])
        path = {name: own.get(kind) if kind else values["user"] for name, kind in self.path_ids.items()}
        query, body = (
            {name: _look_up(values, name, f"the values, for {self}") for name in _needed(fields, slot)}
            for fields in (self.query, self.body or {})
        )
        if "track_ids" in (self.body or {}) and not (slot and slot.name in _SELECTORS):
            body["track_ids"] = [own["track"]]
        if self.path.endswith("/duplicates/merge"):
            body |= {"keep": own["track"], "merge": [own["track"]]}
        if "base_path" in (self.body or {}):
            body["base_path"] = "/Users/dj/Set"
        if slot:
            {"path": path, "query": query, "body": body}[slot.place].update(slot.holding(id))
        assert None not in path.values(), f"The sender owns nothing to put in {self}"
        request = {"method": self.method, "url": self.path.format(**path), "params": query}
        return request | ({} if self.body is None else {"json": body})


def all_routes(document, sign_in):
    """Those of the OpenAPI document, and those that the application serves besides. Reads come first."""
    routes = {}
    for served in create_app(SimpleNamespace(), sign_in)._app.routes:
        for method in served.methods - {"OPTIONS"}:
            path = re.sub(r":\w+\}", "}", served.path)
            routes[method, path] = Route(method, path, {}, None)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = routes[method.upper(), path]
            route.query = {p["name"]: p["required"] for p in operation.get("parameters", ()) if p["in"] == "query"}
            if content := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                route.body = _fields(document, content["schema"])
    return sorted(routes.values(), key=lambda route: (route.method != "GET", str(route)))


def _fields(document, schema):
    if "$ref" in schema:
        return _fields(document, document["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    fields = {}
    for part in filter(None, (*schema.get("oneOf", ()), schema.get("items"))):
        fields |= _fields(document, part)
    for name, inner in schema.get("properties", {}).items():
        fields[name] = name in schema.get("required", ())
        fields |= {f"{name}.{nested}": False for nested in _fields(document, inner)}
    return fields


def _needed(fields, slot):
    return [name for name, required in fields.items() if required and not (slot and slot.name == name)]


def _look_up(table, name, where):
    assert name in table, f"Add {name!r} to {where}"
    return table[name]
