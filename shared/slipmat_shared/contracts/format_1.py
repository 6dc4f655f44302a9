"""The track and crate events that format 1 stored. Each is a snapshot. They are still read, and never written."""

from msgspec import Struct

from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.messages import Event
from slipmat_shared.contracts.track_facts import TrackSnapshot


class TrackObservedV1(TrackSnapshot, tag="catalog.track_observed.v1", frozen=True): ...


class AudioReplacedV1(TrackSnapshot, tag="catalog.audio_replaced.v1", frozen=True): ...


class TrackMeasuredV1(TrackSnapshot, tag="catalog.track_measured.v1", frozen=True): ...


class TrackReviewedV1(TrackSnapshot, tag="catalog.track_reviewed.v1", frozen=True): ...


class TrackEditedV1(TrackSnapshot, tag="catalog.track_edited.v1", frozen=True): ...


class CuesSetV1(TrackSnapshot, tag="catalog.cues_set.v1", frozen=True): ...


class WorkImportedV1(TrackSnapshot, tag="catalog.work_imported.v1", frozen=True): ...


class WorkRestoredV1(TrackSnapshot, tag="catalog.work_restored.v1", frozen=True): ...


class TrackDeletedV1(TrackSnapshot, tag="catalog.track_deleted.v1", frozen=True): ...


class TrackRestoredV1(TrackSnapshot, tag="catalog.track_restored.v1", frozen=True): ...


class CrateV1(Struct, frozen=True, kw_only=True):
    id: str
    revision: int
    name: str
    kind: CrateKind
    parent_id: str | None
    track_ids: tuple[str, ...] = ()
    search: str | None = None
    created_at: float
    deleted: bool = False


class CrateSnapshot(Event, frozen=True):
    crate: CrateV1

    @property
    def crate_id(self) -> str:
        return self.crate.id

    @property
    def revision(self) -> int:
        return self.crate.revision


class CrateCreatedV1(CrateSnapshot, tag="catalog.crate_created.v1", frozen=True): ...


class CrateChangedV1(CrateSnapshot, tag="catalog.crate_changed.v1", frozen=True): ...


class CrateDeletedV1(CrateSnapshot, tag="catalog.crate_deleted.v1", frozen=True): ...
