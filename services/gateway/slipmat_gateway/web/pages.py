"""The pages. Each is a frame that its script fills from the REST API."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any, get_args

from litestar import Router, get
from litestar.di import NamedDependency
from litestar.params import FromPath
from litestar.response import Redirect, Template
from litestar.types import ControllerRouterHandler

from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.gigs import GIGS
from slipmat_gateway.responses import AnyRequest
from slipmat_gateway.web import assets
from slipmat_gateway.workspace import Workspace
from slipmat_shared import paths
from slipmat_shared.contracts.tracks import Colour
from slipmat_shared.errors import Refusal
from slipmat_shared.music.keys import Key

TEMPLATES = Path(__file__).parent / "templates"
PLAIN_PAGES = (
    "albums",
    "gigs",
    "videos",
    "queue",
    "audit",
    "requests",
    "analysis",
    "transfer",
    "activity",
    "trash",
    "tidy",
    "duplicates",
)
"""Each is at /library/NAME, with templates/NAME.html and static/js/pages/NAME.js."""


def _key_wheel() -> dict[Key, list[str]]:
    """The keys in Camelot order, each with the ways to type it, so that the pages need no parser of their own."""
    spellings = defaultdict(list)
    named = product("abcdefg", ("", "#", "b", "♯", "♭"), ("", "m", "min", "minor", "maj", "major"))
    numbered = product(map(str, range(1, 13)), "abdm")
    for text in map("".join, (*named, *numbered)):
        spellings[Key.parse(text)].append(text)
    return {key: spellings[key] for key in sorted(Key, key=lambda key: (key.hour, not key.minor))}


_KEY_WHEEL = _key_wheel()


def _page(name: str, status: int = 200, **context: Any) -> Template:
    shared = {"static": assets.STATIC, "styles": assets.STYLES, "scripts": assets.scripts, "key_wheel": _KEY_WHEEL}
    return Template(f"{name}.html", context=shared | context, status_code=status)


def _plain_page(path: str, name: str) -> ControllerRouterHandler:
    @get(path)
    async def page() -> Template:
        return _page(name)

    return page


@get("/")
async def home() -> Redirect:
    return Redirect("/library")


@get("/library/tracks/{id:str}")
async def track_page(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Template:
    track, _ = await workspace.track(id)
    return _page("track", title=track.details.title or paths.display(track.file.path), colours=get_args(Colour))


@get("/library/crates/{id:str}")
async def crate_page(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Template:
    return _page("crate", crate=await workspace.row(CRATES, id, "crate"))


@get("/library/gigs/{id:str}")
async def gig_page(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Template:
    return _page("gig", gig=await workspace.row(GIGS, id, "gig"))


def _refusal_page(_: AnyRequest, refusal: Refusal) -> Template:
    return _page("refused", refusal.status, refusal=refusal)


ROUTES: list[ControllerRouterHandler] = [
    Router(
        "/",
        route_handlers=[
            home,
            track_page,
            crate_page,
            gig_page,
            _plain_page("/library", "library"),
            *(_plain_page(f"/library/{name}", name) for name in PLAIN_PAGES),
        ],
        exception_handlers={Refusal: _refusal_page},
        include_in_schema=False,
    ),
    assets.asset,
]
