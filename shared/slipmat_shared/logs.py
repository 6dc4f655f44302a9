"""Structured logs, and the correlation id that ties a request to everything that it causes in any service."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import structlog
from structlog.typing import EventDict, Processor

from slipmat_shared.contracts.messages import new_id

_cause: ContextVar[tuple[str, str | None] | None] = ContextVar("cause", default=None)


@contextmanager
def caused_by(correlation_id: str, user: str | None = None) -> Iterator[None]:
    """Stamp the log lines, events and commands made inside."""
    token = _cause.set((correlation_id, user))
    try:
        yield
    finally:
        _cause.reset(token)


def current_cause() -> tuple[str, str | None]:
    """The correlation id and the user. Work that nothing asked for starts an id of its own."""
    return _cause.get() or (new_id(), None)


def configure(level: str, *, as_json: bool) -> None:
    """Send our logs and our libraries' to standard error. Both renderers escape the line breaks in a file's name."""
    stamps: list[Processor] = [
        _add_correlation_id,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso"),
    ]
    renderers: list[Processor] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if as_json
        else [
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
            )
        ]
    )
    # By way of `logging`, which never raises: a log file on a full disk must not fail the work that it reports.
    ours = logging.getLogger("slipmat")
    ours.setLevel(logging.DEBUG)
    structlog.configure(
        processors=[*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: ours,
    )
    handler = logging.StreamHandler()
    strip = structlog.stdlib.ProcessorFormatter.remove_processors_meta
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(foreign_pre_chain=stamps, processors=[strip, *renderers]))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)


def _add_correlation_id(_logger: object, _method: str, line: EventDict) -> EventDict:
    if cause := _cause.get():
        line["correlation_id"] = cause[0]
    return line
