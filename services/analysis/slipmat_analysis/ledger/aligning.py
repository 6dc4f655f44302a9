"""Answers where two versions of a track have the same audio. It needs no job, since it decodes nothing."""

from slipmat_analysis.ledger.application import Ledger
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.sounds import AlignSounds, Passage
from slipmat_shared.errors import conflict
from slipmat_shared.messaging.routes import Table
from slipmat_shared.report_store import ReportStore


def align_sounds(ledger: Ledger, caller: Caller, query: AlignSounds) -> list[Passage]:
    reports = ReportStore(ledger.settings.workspace_dir(caller.workspace))
    if not ((one := reports.read_print(query.pcm_id)) and (other := reports.read_print(query.other_pcm_id))):
        raise conflict("not_analysed", "An earlier version of Slipmat analysed one of the tracks. Analyse it again.")
    # librosa takes seconds to import, and nothing else in the server needs it.
    from slipmat_analysis.alignment import shared_passages
    from slipmat_shared.sound.prints import Sound

    return shared_passages(Sound(one), Sound(other))


ROUTES: Table = {AlignSounds: align_sounds}
