"""What becomes of predictions: the tempo range that they are counted in, and the newer grids that are on offer."""

from litestar import get, post, put
from litestar.di import NamedDependency
from litestar.params import JSONBody
from msgspec import Struct

from slipmat_gateway.responses import Accepted
from slipmat_gateway.selection import Selection
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.counting import TempoRange
from slipmat_shared.contracts.offers import AnswerOffers, SetTempoRange
from slipmat_shared.contracts.preferences import ReadPreferences


class AnalysisSettings(Struct, forbid_unknown_fields=True):
    tempo_range: TempoRange | None
    """Null leaves the octave to each file's BPM tag and to the analysis."""


class Answer(Selection, kw_only=True):
    accept: bool
    """True takes the newer grid, and false keeps the present one. Cues stay at their times either way."""


@get("/api/analysis/settings")
async def analysis_settings(workspace: NamedDependency[Workspace]) -> AnalysisSettings:
    return AnalysisSettings((await workspace.send(ReadPreferences())).tempo_range)


@put("/api/analysis/settings")
async def change_analysis_settings(
    workspace: NamedDependency[Workspace], data: JSONBody[AnalysisSettings]
) -> AnalysisSettings:
    """It applies to tracks that are analysed from now on. Analysing one again decodes nothing."""
    return AnalysisSettings((await workspace.send(SetTempoRange(data.tempo_range))).tempo_range)


@post("/api/analysis/offers", status_code=202)
async def answer_offers(workspace: NamedDependency[Workspace], data: JSONBody[Answer]) -> Accepted:
    """Take or turn down the newer grids on offer for these tracks. The result counts those that `changed`."""
    return Accepted(await workspace.act(AnswerOffers(await data.resolve(workspace), data.accept)))


ROUTES = (analysis_settings, change_analysis_settings, answer_offers)
