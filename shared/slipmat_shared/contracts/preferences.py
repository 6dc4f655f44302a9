"""What a workspace has chosen once and for all. Each feature has its own fields."""

from msgspec import Struct

from slipmat_shared.contracts.counting import TempoRange
from slipmat_shared.contracts.cue_templates import CueSettings
from slipmat_shared.contracts.messages import Event, Query
from slipmat_shared.contracts.tidying import Rule


class Preferences(Struct, frozen=True, kw_only=True, omit_defaults=True):
    rules: tuple[Rule, ...] = ()
    """Fixes for the details of new arrivals, in the order in which they run."""
    cues: CueSettings = CueSettings()
    tempo_range: TempoRange | None = None


class PreferencesChanged(Event, tag="catalog.preferences_changed.v1", frozen=True):
    """It carries all the preferences, as they then stand."""

    preferences: Preferences


class ReadPreferences(Query[Preferences], tag="catalog.read_preferences", frozen=True): ...
