"""A newer prediction that waits for a person's answer, because work rests on the grid that it would replace."""

from slipmat_shared.contracts.counting import TempoRange
from slipmat_shared.contracts.messages import Command, Event
from slipmat_shared.contracts.preferences import Preferences


class TracksExported(Event, tag="exchange.tracks_exported.v1", frozen=True):
    """An export has begun to carry these tracks' grids to another program or to a player."""

    track_ids: tuple[str, ...]


class AnswerOffers(Command[str], tag="catalog.answer_offers", frozen=True):
    """Answers with an operation's id. Its result counts the tracks that `changed`."""

    track_ids: list[str]
    accept: bool


class SetTempoRange(Command[Preferences], tag="catalog.set_tempo_range", frozen=True):
    tempo_range: TempoRange | None
