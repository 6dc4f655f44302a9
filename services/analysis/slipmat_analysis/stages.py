"""The native and neural stages, as a worker process runs them: reuse what is stored, and compute the rest."""

from pathlib import Path

from slipmat_analysis import identity
from slipmat_analysis.features import Features
from slipmat_analysis.handover import Handover
from slipmat_analysis.native.measure import measure
from slipmat_analysis.neural.interpret import interpret
from slipmat_analysis.sound_print import take_print
from slipmat_shared.contracts.jobs import FILE_UNREADABLE, STALE, Assignment, FileStamp, Mode, StageResult
from slipmat_shared.contracts.reports import MusicalReport, NativeReport
from slipmat_shared.errors import Refusal, conflict, invalid
from slipmat_shared.media import UndecodableAudio
from slipmat_shared.report_store import ReportStore


class TrackStages:
    """A refusal with status 422 fails the job at once. Any other is tried again."""

    def __init__(self, assignment: Assignment, file: Path, workspace_dir: Path) -> None:
        self._job = assignment.job
        self._file = file
        self._reports = ReportStore(workspace_dir)
        self._handover = Handover(workspace_dir, assignment.job.track_id)
        self._stamp = _stamp(file)
        self._known_pcm_id = assignment.job.pcm_id if self._stamp == assignment.stamp else None

    def native(self) -> StageResult:
        if (report := self._stored_native()) and self._reports.has_print(report.pcm_id):
            return self._result(report, reused=True)
        report, features = self._decode()
        if self._job.mode is Mode.FULL and not self._stored_musical(report):
            self._handover.leave(_address(report), features)
        return self._result(report)

    def neural(self) -> StageResult:
        native, features = self._stored_native(), None
        if native and (musical := self._stored_musical(native)):
            self._handover.discard()
            return self._result(native, musical, reused=True)
        if native:
            features = self._handover.collect(_address(native))
        if not (native and features):
            native, features = self._decode()
            if self._job.pcm_id not in (None, native.pcm_id):
                raise invalid(STALE, "The file's audio has changed. Queue a fresh job to analyse it as it is now.")
        musical = self._reports.keep(interpret(features, native))
        self._handover.discard()
        return self._result(native, musical)

    def _stored_native(self) -> NativeReport | None:
        return self._reports.read(NativeReport, self._known_pcm_id, identity.native_pipeline())

    def _stored_musical(self, native: NativeReport) -> MusicalReport | None:
        return self._reports.read(MusicalReport, native.pcm_id, identity.musical_pipeline())

    def _decode(self) -> tuple[NativeReport, Features]:
        try:
            report, features = measure(self._file, self._reports.keep_columns)
        except UndecodableAudio as error:
            raise invalid("undecodable", str(error)) from None
        except OSError as error:
            raise _unreadable(error) from None
        if _stamp(self._file) != self._stamp:
            raise conflict(FILE_UNREADABLE, "The file changed while it was being read.")
        self._reports.keep_print(report.pcm_id, take_print(features))
        return self._reports.keep(report), features

    def _result(self, native: NativeReport, musical: MusicalReport | None = None, reused: bool = False) -> StageResult:
        return StageResult(
            pcm_id=native.pcm_id,
            pipeline=(musical or native).pipeline,
            reused=reused,
            stamp=self._stamp,
            native=native.summary,
            native_pipeline=native.pipeline,
            musical=musical.summary if musical else None,
        )


def _address(native: NativeReport) -> str:
    return f"{native.pcm_id}.{native.pipeline}"


def _stamp(file: Path) -> FileStamp:
    try:
        stat = file.stat()
    except OSError as error:
        raise _unreadable(error) from None
    return stat.st_size, stat.st_mtime_ns


def _unreadable(error: OSError) -> Refusal:
    return conflict(FILE_UNREADABLE, f"The file cannot be read: {error.strerror}.")
