"""A workspace's preferences. They are not undone, so each event carries them whole."""

from typing import Any

from slipmat_catalog.application import Catalog
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.preferences import Preferences, PreferencesChanged, ReadPreferences
from slipmat_shared.messaging.routes import Table
from slipmat_shared.storage.aggregate import StateAggregate


class PreferencesAggregate(StateAggregate[Preferences]):
    """Its id is its workspace's."""

    kind = "preferences"
    state = Preferences()

    def apply(self, event: PreferencesChanged) -> None:
        self.state = event.preferences

    def change(self, **changes: Any) -> None:
        self._note(PreferencesChanged, **changes)


def of(catalog: Catalog, workspace: str) -> Preferences:
    return _load(catalog, workspace).state


def change(catalog: Catalog, workspace: str, **changes: Any) -> Preferences:
    preferences = _load(catalog, workspace)
    preferences.change(**changes)
    catalog.save(preferences)
    return preferences.state


def read(catalog: Catalog, caller: Caller, _query: ReadPreferences) -> Preferences:
    return of(catalog, caller.workspace)


def _load(catalog: Catalog, workspace: str) -> PreferencesAggregate:
    return catalog.find(PreferencesAggregate, workspace) or PreferencesAggregate(workspace, workspace)


ROUTES: Table = {ReadPreferences: read}
