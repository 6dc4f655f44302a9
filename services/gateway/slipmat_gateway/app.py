"""Assembles the Litestar application."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from litestar import Litestar, Response, Router
from litestar.datastructures import MutableScopeHeaders, State
from litestar.di import Provide
from litestar.exceptions import HTTPException, ValidationException
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.params import HeaderParameter
from litestar.plugins.jinja import JinjaTemplateEngine
from litestar.template import TemplateConfig
from litestar.types import Message, Scope

from slipmat_gateway.api import (
    activity,
    art,
    audit,
    club,
    crates,
    cue_templates,
    cues,
    deletions,
    duplicates,
    files,
    gigs,
    groups,
    imports,
    jobs,
    libraries,
    links,
    matches,
    media,
    move,
    parked,
    plans,
    predictions,
    queue,
    request_lists,
    seams,
    search_help,
    server,
    tags,
    track_order,
    tracks,
    trash,
    uploads,
    videos,
)
from slipmat_gateway.guard import Guard
from slipmat_gateway.identity.sign_in import SignIn
from slipmat_gateway.paging import Paging
from slipmat_gateway.responses import AnyRequest, problem
from slipmat_gateway.track_search import TrackSearch, refuse_unknown_filters
from slipmat_gateway.web import pages
from slipmat_gateway.workspace import Backend, Workspace
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.failures import explain

MAX_BODY_BYTES = 8 << 20
_RESOURCES = (
    server,
    parked,
    plans,
    predictions,
    libraries,
    files,
    trash,
    uploads,
    deletions,
    duplicates,
    videos,
    audit,
    request_lists,
    search_help,
    track_order,
    tracks,
    cues,
    tags,
    cue_templates,
    matches,
    seams,
    media,
    move,
    art,
    groups,
    crates,
    gigs,
    activity,
    jobs,
    queue,
    club,
    imports,
    links,
)


def create_app(backend: Backend, sign_in: SignIn) -> Guard:
    api = [Router("/", route_handlers=module.ROUTES, tags=[module.__name__.split(".")[-1]]) for module in _RESOURCES]
    app = Litestar(
        [*api, *pages.ROUTES, *sign_in.routes],
        state=State({"backend": backend}),
        dependencies={
            "workspace": Provide(_open_workspace),
            "paging": Provide(Paging, sync_to_thread=False),
            "search": Provide(TrackSearch, sync_to_thread=False),
        },
        before_send=[_mark_stale, activity.name_action],
        exception_handlers={Exception: _answer_error},
        request_max_body_size=MAX_BODY_BYTES,
        template_config=TemplateConfig(directory=pages.TEMPLATES, engine=JinjaTemplateEngine),
        logging_config=None,
        openapi_config=OpenAPIConfig(
            title="Slipmat",
            version=version("slipmat"),
            path="/api/openapi.json",
            render_plugins=[JsonRenderPlugin(path="/")],
            use_handler_docstrings=True,
            components=Components(security_schemes={"bearer": SecurityScheme(type="http", scheme="bearer")}),
            security=[{"bearer": []}],
        ),
    )
    return Guard(app, sign_in)


async def _open_workspace(
    request: AnyRequest,
    state: State,
    idempotency_key: Annotated[
        str | None,
        HeaderParameter(name="Idempotency-Key", description="A write repeated with the same key is done once."),
    ] = None,
) -> Workspace:
    refuse_unknown_filters(request)
    request.state.workspace = workspace = Workspace(state.backend, request.user, idempotency_key)
    return workspace


async def _mark_stale(message: Message, scope: Scope) -> None:
    """A write is answered even when reads cannot show it in time. Every response says so until they do."""
    if message["type"] == "http.response.start" and (identity := scope.get("user")):
        backend: Backend = scope["litestar_app"].state.backend
        if await backend.projector.is_stale(identity.workspace):
            MutableScopeHeaders.from_message(message)["Slipmat-Stale"] = "true"


def _answer_error(request: AnyRequest, error: Exception) -> Response[Any]:
    """Every error leaves as a problem with a stable reason."""
    if isinstance(error, ValidationException):
        causes = [
            f"{cause.get('key')}: {cause.get('message')}" for cause in error.extra or () if isinstance(cause, dict)
        ]
        return problem(invalid("invalid_request", "; ".join(causes) or error.detail))
    if isinstance(error, HTTPException) and isinstance(error.__cause__, msgspec.ValidationError):
        # Litestar blames the server for a bad field that has a dependency's name, such as `search`.
        return problem(invalid("invalid_request", str(error.__cause__)))
    if isinstance(error, HTTPException) and error.status_code < 500:
        reason = HTTPStatus(error.status_code).phrase.lower().replace(" ", "_")
        return problem(Refusal(error.status_code, "too_large" if error.status_code == 413 else reason, error.detail))
    if isinstance(error, RecursionError | UnicodeError):
        return problem(invalid("invalid_request", "The request is nested too deeply, or is not valid UTF-8."))
    outages = request.app.state.backend.gateway.database.outages
    return problem(explain(error, outages, "request_failed", path=request.scope["path"]))
