"""Answers where two versions of a track have the same audio. It needs no job, since it decodes nothing."""

import threading

from slipmat_analysis.ledger.application import Ledger
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.sounds import ALIGNMENT_SECONDS, AlignSounds, Passage, SoundPrint
from slipmat_shared.errors import conflict
from slipmat_shared.isolation import ProcessLost, ProcessPool
from slipmat_shared.messaging.routes import Table
from slipmat_shared.report_store import ReportStore

_one_at_a_time = threading.Lock()


def align_sounds(ledger: Ledger, caller: Caller, query: AlignSounds) -> list[Passage]:
    reports = ReportStore(ledger.settings.workspace_dir(caller.workspace))
    if not ((one := reports.read_print(query.pcm_id)) and (other := reports.read_print(query.other_pcm_id))):
        raise conflict("not_analysed", "An earlier version of Slipmat analysed one of the tracks. Analyse it again.")
    with _one_at_a_time, ProcessPool(1) as pool:
        try:
            return pool.call(_align, one, other, timeout=ALIGNMENT_SECONDS)
        except ProcessLost:
            raise conflict("not_aligned", "Aligning the two tracks failed, or took too long. Try again.") from None


def _align(one: SoundPrint, other: SoundPrint) -> list[Passage]:
    """librosa takes seconds to import and much memory, so it lives only as long as this one process."""
    from slipmat_analysis.alignment import shared_passages
    from slipmat_shared.sound.prints import Sound

    return shared_passages(Sound(one), Sound(other))


ROUTES: Table = {AlignSounds: align_sounds}
