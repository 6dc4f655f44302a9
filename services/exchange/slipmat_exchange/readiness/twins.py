"""Which tracks of a set hold a recording that an earlier one holds too."""

from slipmat_exchange.transfer import Transfer
from slipmat_shared.contracts.sounds import FindLinks, Links
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import Refusal
from slipmat_shared.sound.groups import Clues, copies

_PATIENCE_SECONDS = 5


class Twins:
    """Sound decides, as on the Duplicates page. Until a track's sound has been compared, there is only a guess."""

    def __init__(self, transfer: Transfer) -> None:
        self._transfer = transfer
        self._guesses: dict[str, tuple[object, ...]] = {}

    def add(self, track: Track) -> None:
        details = track.details
        names = [text.casefold() for text in (details.artist, details.title) if text]
        song = (*names, round(track.duration_seconds / 5)) if len(names) == 2 else None
        self._guesses[track.id] = tuple(filter(None, (track.pcm_id, track.file.fingerprint, song)))

    def earlier_ones(self) -> dict[str, str]:
        """For each track that has one, the id of its earlier twin."""
        links = self._links()
        compared = {id for recording in links.recordings if recording.compared for id in recording.track_ids}
        linked = {place for link in links.links for place in (link.one, link.other)}
        alike = (each for place, each in enumerate(links.recordings) if place in linked or len(each.track_ids) > 1)
        tracks = self._transfer.tracks(id for each in alike for id in each.track_ids)
        clues = {track.id: Clues.of(track) for track in tracks}
        recordings = {id: (same[0],) for same in copies(links, clues) for id in same}
        doubtful = {guess for id, guesses in self._guesses.items() if id not in compared for guess in guesses}

        first_with: dict[object, str] = {}
        twins = {}
        for id, guesses in self._guesses.items():
            signs = [recordings.get(id, (id,)), *(guess for guess in guesses if guess in doubtful)]
            firsts = [first_with.setdefault(sign, id) for sign in signs]
            if twin := next((first for first in firsts if first != id), None):
                twins[id] = twin
        return twins

    def _links(self) -> Links:
        """There are none while the indexer is down, when a set can still go to the club."""
        try:
            return self._transfer.task.ask(FindLinks(list(self._guesses)), timeout=_PATIENCE_SECONDS)
        except Refusal:
            return Links([], [])
