"""Two tiny services on real stores: one keeps tallies, and the other follows its log."""

import asyncio
from contextlib import asynccontextmanager

from msgspec import Struct

from slipmat_shared.contracts.messages import Event, Source
from slipmat_shared.messaging.local import LocalBus
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service


class Added(Event, tag="toy.added.v2", frozen=True):
    number: int


class AddedAsText(Event, tag="toy.added.v1", frozen=True):
    digits: str

    def upcast(self) -> Added:
        return Added(int(self.digits))


class Sum(Struct, frozen=True):
    total: int = 0


class Tally(Aggregate):
    kind = "tally"
    snapshot_every = 10
    state_type = Sum

    state = Sum()
    events_applied = 0

    def apply(self, event):
        self.state = Sum(self.state.total + event.number)
        self.events_applied += 1


class Speaker(Service):
    source = Source.LIBRARY

    def say(self, workspace, *events):
        """Numbers stand for `Added`. Returns the batch that a follower would get."""
        before = self.head()
        with self.transaction():
            for event in events:
                self.announce(workspace, Added(event) if isinstance(event, int) else event)
        return self.read_log(before)

    def add(self, id, *numbers):
        with self.transaction():
            tally = self.find(Tally, id) or Tally(id, "home")
            for number in numbers:
                tally.record(Added(number))
            self.save(tally)


class Listener(Service):
    source = Source.CATALOG
    migrations = (Migration("heard", "CREATE TABLE heard (place BIGINT, workspace TEXT, number BIGINT)"),)

    def note(self, workspace, number):
        statement = "INSERT INTO heard SELECT count(*), ?, CAST(? AS BIGINT) FROM heard"
        self.database.execute(statement, workspace, number)

    def heard(self, workspace="home"):
        rows = self.database.execute("SELECT number FROM heard WHERE workspace = ? ORDER BY place", workspace)
        return [number for (number,) in rows]


@asynccontextmanager
async def running(*starts):
    """Each is given one bus, and runs for as long as the block lasts."""
    bus = LocalBus()
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(start(bus)) for start in starts]
        yield bus
        for task in tasks:
            task.cancel()
