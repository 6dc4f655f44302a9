"""Where a workspace stands still in a log, because a projection failed. These rows commit with all the others."""

from slipmat_gateway.read_models.store import Drop, Is, Put, Table
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.parked import Parked

PARKED = Table("parked", Parked, ("source",), lambda parked: {"source": str(parked.source)})


def parked_id(source: Source | None, workspace: str) -> str:
    return f"{source}/{workspace}"


def hold(workspace: str, parked: Parked) -> Put[Parked]:
    return Put(PARKED, parked_id(parked.source, workspace), workspace, parked)


def release(source: Source, workspace: str) -> Drop:
    return Drop(PARKED, [Is("id", parked_id(source, workspace))])
