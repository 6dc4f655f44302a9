"""What the stick's databases list: the set's tracks and crates, under the ids that they had last time."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from slipmat_exchange.exporting.copies import Copy
from slipmat_exchange.stick.analyses import Analyses
from slipmat_formats.rekordbox.vocabulary import COLOURS
from slipmat_formats.stick.library import DETAILS, StickPlaylist, StickTrack
from slipmat_shared.contracts.club import Playlist
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.tracks import Details

_COLOUR_IDS: dict[str | None, int] = {name: id for id, name in enumerate(COLOURS, 1)}
_LARGEST = 0xFFFF


class Numbers:
    """Gives each id the number that it had, or one that nothing has had."""

    def __init__(self, earlier: Mapping[str, int], in_use: Iterable[int] = ()) -> None:
        self.all = dict(earlier)
        self._unused = count(max((*earlier.values(), *in_use), default=0) + 1)

    def of(self, id: str) -> int:
        if id not in self.all:
            self.all[id] = next(self._unused)
        return self.all[id]


def stick_track(copy: Copy, number: int, analyses: Analyses) -> StickTrack:
    track, listed = copy.track, copy.listed
    details, work, picture = listed.details or Details(), listed.work, analyses.pictures.get(track.id)
    (file_type, bit_depth), written = analyses.formats[track.id], analyses.written[track.id]
    shared = {name: value for name in DETAILS if (value := getattr(details, name))}
    shared.setdefault("title", listed.path.rpartition("/")[2].rpartition(".")[0])
    return StickTrack(
        **shared,
        id=number,
        path=f"/{listed.path}",
        analysis_path=written.path,
        label=details.record_label or "",
        key=work.key.short_name if work.key else "",
        date_added=listed.added_on.isoformat() if listed.added_on else "",
        colour_id=_COLOUR_IDS.get(details.colour, 0),
        artwork_id=picture.id if picture else 0,
        play_count=min(listed.play_count or 0, _LARGEST),
        bpm_x100=round(100 * (work.bpm or 0)),
        seconds=int(listed.seconds or 0) if written.seconds is None else written.seconds,
        size_bytes=listed.size_bytes or 0,
        file_type=file_type,
        sample_rate=listed.sample_rate or 0,
        bit_depth=bit_depth,
        bitrate_kbps=listed.bitrate_kbps or 0,
    )


def stick_playlists(
    crates: Iterable[Playlist], numbers: Numbers, tracks: Mapping[str, StickTrack], parent_id: int = 0
) -> Iterator[StickPlaylist]:
    """`tracks` is by track id. One that it lacks was left out."""
    for position, crate in enumerate(crates):
        number = numbers.of(crate.id or "")
        yield StickPlaylist(
            id=number,
            name=crate.name,
            parent_id=parent_id,
            position=position,
            is_folder=crate.kind is CrateKind.FOLDER,
            track_ids=tuple(tracks[id].id for id in crate.track_ids if id in tracks),
        )
        yield from stick_playlists(crate.children, numbers, tracks, number)
