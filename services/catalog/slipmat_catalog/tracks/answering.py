"""Answers an import's conflict in the other program's favour, as the edit that a person would make by hand."""

from msgspec.structs import replace

from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_shared.contracts.imports import TakeTheirs
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.track_commands import ReviewTrack
from slipmat_shared.contracts.tracks import Details, SourceWork
from slipmat_shared.messaging.routes import Table


def take_theirs(catalog: Catalog, caller: Caller, command: TakeTheirs) -> None:
    """A track that has been removed is passed over, and so is an import that has been undone."""
    tracks = {track.id: track for track in catalog.tracks(caller.workspace, (item.track_id for item in command.items))}
    for item in command.items:
        if (track := tracks.get(item.track_id)) and (said := track.state.imports.get(item.source)):
            _take(track, said, item.key, caller.user, catalog.now())
    catalog.save_action(caller, *tracks.values(), summary="Took the other program's changes")


def _take(track: TrackAggregate, said: SourceWork, key: str, user: str | None, at: float) -> None:
    review = ReviewTrack(track.id, track.state.revision)
    if key in Details.__struct_fields__:
        track.edit(Details(**{key: getattr(said.details, key)}))
    elif key == "tempo":
        grid = said.work.grid
        track.review(replace(review, grid=grid) if grid else replace(review, bpm=said.work.bpm), user, at)
    elif key == "key":
        track.review(replace(review, key=said.work.key), user, at)
    elif theirs := next((cue for cue in said.work.cues or () if cue.id == key), None):
        # A cue of ours on the same pad is not lost: it becomes a memory cue.
        others = (replace(cue, pad=None) if cue.pad == theirs.pad else cue for cue in track.state.cues if cue.id != key)
        track.set_cues((*others, theirs))
    else:
        track.remove_cue(key)


ROUTES: Table = {TakeTheirs: take_theirs}
