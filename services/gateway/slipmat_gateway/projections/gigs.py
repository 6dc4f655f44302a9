"""Gigs, in order of their days."""

from collections.abc import Iterator

from slipmat_gateway.read_models.store import Change, Drop, Fold, Is, Put, Table, Value, Write
from slipmat_shared.contracts.gigs import Gig, GigFact, GigRecorded, evolve
from slipmat_shared.contracts.messages import Record
from slipmat_shared.messaging import routes


def _values(gig: Gig) -> dict[str, Value]:
    """Within a day they go by their start, and a stick's histories by the numbers in their names."""
    start = gig.details.plays[0].started_at if gig.details.plays else None
    return {"day": f"{gig.day or ''} {start.time() if start else ''} {gig.details.name}"}


GIGS = Table("gigs", Gig, ("day",), _values, indexes=(("day",),))


def project_gig(record: Record[GigFact]) -> Iterator[Change]:
    fact, id = record.event, record.aggregate_id

    def fold(gig: Gig | None) -> Iterator[Write]:
        # A removed gig has no row. It needs none, since `GigRecorded` carries it whole.
        if gig or isinstance(fact, GigRecorded):
            gig = evolve(gig, fact)
            yield Drop(GIGS, [Is("id", id)]) if gig.removed else Put(GIGS, id, record.workspace, gig)

    yield Fold(GIGS, id, fold)


TABLES = (GIGS,)
ROUTES: routes.Table = {GigFact: project_gig}
