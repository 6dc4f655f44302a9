"""`python -m tests.stored_events` writes a fixture for each event type that has none. It never changes one.

Where an example breaks a rule of its type, such as the order of a grid's segments, mend the new file by hand.
"""

import msgspec

from tests.stored_events.examples import FIXTURES, event_types, example_record

for topic, kind in sorted(event_types().items()):
    if not (path := FIXTURES / f"{topic}.json").exists():
        path.write_bytes(msgspec.json.encode(example_record(kind)) + b"\n")
        print(path)
