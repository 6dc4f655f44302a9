"""Every event that a release has stored must be readable, whole, by every later one."""

import json

import msgspec
import pytest

from slipmat_shared.contracts.messages import decode_record
from slipmat_shared.errors import NewerData
from tests.stored_events.examples import FIXTURES, event_types

STORED = sorted(FIXTURES.glob("*.json"))


@pytest.fixture(scope="module")
def kinds():
    return event_types()


def test_every_event_type_has_a_fixture(kinds):
    without = kinds.keys() - {path.stem for path in STORED}
    assert not without, "Run `python -m tests.stored_events`, and commit what it writes."


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_event_is_read_whole(kinds, path):
    """Decoding refuses a topic, a field or a value that the code no longer knows."""
    event = decode_record(path.stem, path.read_bytes()).event
    assert type(event) in kinds[path.stem].read_as()


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_field_from_a_newer_release_is_refused(kinds, path):
    record = json.loads(path.read_bytes())
    record["event"]["from_the_future"] = 1
    with pytest.raises(NewerData, match="from_the_future"):
        decode_record(path.stem, msgspec.json.encode(record))
