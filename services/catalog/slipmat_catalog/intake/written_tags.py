"""Hears that the library has written tags to a file: the track takes note, and Activity lists it."""

from slipmat_catalog.activity.actions import Step
from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.tracks.sentences import track_name
from slipmat_shared.contracts.activity import ActionKind
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.tag_writing import OldTagsExpired, TagsWritten
from slipmat_shared.messaging.routes import Table


def note_written_tags(catalog: Catalog, record: Record[TagsWritten]) -> None:
    event = record.event
    track = catalog.get(TrackAggregate, event.track_id, record.workspace)
    if reading := event.reading:
        track.observe(reading.file, reading.tags, retagged_from=event.earlier_stamp)
        if event.serato:
            track.note_own_words("serato", reading.serato)
        elif reading.serato:
            track.import_work("serato", reading.serato)
        catalog.save(track)
    step = Step("Tags written to the disk", track_name(track.state), track.id, tracks=1)
    catalog.actions.add(Caller(record.workspace, record.user, event.action), step, ActionKind.TAG_WRITE)


def close_expired(catalog: Catalog, record: Record[OldTagsExpired]) -> None:
    catalog.actions.make_final(record.workspace, record.event.action)


ROUTES: Table = {TagsWritten: note_written_tags, OldTagsExpired: close_expired}
