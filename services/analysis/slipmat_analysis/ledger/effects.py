"""The files that the ledger removes. It does so after a commit, so a slow or faulty disk holds nobody up."""

from slipmat_analysis.handover import Handover
from slipmat_shared.contracts.messages import Effect
from slipmat_shared.messaging.routes import Table
from slipmat_shared.report_store import ReportStore
from slipmat_shared.storage.service import Service


class DiscardHandover(Effect, tag="analysis.discard_handover.v1", frozen=True):
    track_id: str


class DiscardReports(Effect, tag="analysis.discard_reports.v1", frozen=True):
    """Unless a track has this audio by then."""

    pcm_id: str


class DiscardAllReports(Effect, tag="analysis.discard_all_reports.v1", frozen=True): ...


def discard_handover(ledger: Service, workspace: str, effect: DiscardHandover) -> None:
    Handover(ledger.settings.workspace_dir(workspace), effect.track_id).discard()


def discard_reports(ledger: Service, workspace: str, effect: DiscardReports) -> None:
    in_use = "SELECT 1 FROM tracks WHERE workspace = ? AND pcm_id = ? LIMIT 1"
    if not ledger.database.execute(in_use, workspace, effect.pcm_id):
        ReportStore(ledger.settings.workspace_dir(workspace)).remove(effect.pcm_id)


def discard_all_reports(ledger: Service, workspace: str, _effect: DiscardAllReports) -> None:
    ReportStore(ledger.settings.workspace_dir(workspace)).remove_all()


ROUTES: Table = {
    DiscardHandover: discard_handover,
    DiscardReports: discard_reports,
    DiscardAllReports: discard_all_reports,
}
