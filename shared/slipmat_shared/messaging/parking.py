"""What every consumer does with an event or an effect that it cannot handle: it says so, and keeps it for later."""

import msgspec
import structlog
from msgspec import Struct
from msgspec.structs import replace

from slipmat_shared import metrics
from slipmat_shared.contracts.messages import LogEntry, Source
from slipmat_shared.contracts.parked import Parked, ParkedReason, retry_seconds
from slipmat_shared.errors import NewerData, Refusal

log = structlog.get_logger()


class _Envelope(Struct):
    workspace: str


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def workspace_of(entry: LogEntry) -> str:
    """This works for an event that cannot be decoded, too."""
    return _decode_envelope(entry.record).workspace


def park(
    error: Exception,
    *,
    service: Source,
    workspace: str,
    topic: str,
    source: Source | None = None,
    position: int | None = None,
    earlier: Parked | None,
    now: float,
) -> Parked:
    """Log and count a failure, and describe it. `earlier` is what was parked before this retry."""
    again = earlier is not None and earlier.position == position
    attempts = earlier.attempts + 1 if earlier and again else 1
    metrics.HANDLING_FAILURES.labels(service, topic).inc()
    log.error(
        "event_parked" if source else "effect_parked",
        service=service.value,
        workspace=workspace,
        source=source and source.value,
        position=position,
        topic=topic,
        attempts=attempts,
        error=f"{type(error).__name__}: {error}",
        exc_info=None if again or isinstance(error, Refusal) else error,  # one traceback is enough
    )
    return Parked(
        service=service,
        source=source,
        position=position,
        topic=topic,
        reason=ParkedReason.NEWER_DATA if isinstance(error, NewerData) else ParkedReason.FAILED,
        detail=_detail(error),
        attempts=attempts,
        waiting=earlier.waiting if earlier else 0,
        since=earlier.since if earlier else now,
        retry_at=now + retry_seconds(attempts),
    )


def with_waiting(parked: Parked, more: int) -> Parked:
    return replace(parked, waiting=max(parked.waiting + more, 0))


def _detail(error: Exception) -> str:
    """Users see this, so it holds none of the server's paths or values."""
    if isinstance(error, Refusal):
        return error.detail
    cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
    return f"It failed ({cause}). The server's log has the details."
