"""What the services' databases really hold, read without asking the services."""

from collections import Counter

from slipmat_shared.contracts.messages import LogEntry
from slipmat_shared.messaging.parking import workspace_of


def services_of(app):
    return app.library, app.catalog, app.exchange, app.ledger, app.indexer, app.gateway


def stored_topics(app, workspace):
    """How many of each kind of event the logs hold for the workspace."""
    return Counter(
        topic
        for service in services_of(app)
        for topic, state in service.database.execute("SELECT topic, state FROM stored_events")
        if workspace_of(LogEntry(0, topic, state)) == workspace
    )


def places_that_mention(app, *texts):
    """Tables, and for events their topics."""
    found = set()
    for service in services_of(app):
        for table, columns in service.database.tables().items():
            for row in service.database.execute(f"SELECT {', '.join(columns)} FROM {table}"):
                cells = b"\n".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in row)
                if any(text.encode() in cells for text in texts):
                    found.add(row[columns.index("topic")] if table == "stored_events" else table)
    return found


AFTER_ERASURE = {"gateway.workspace_deleted.v1", "any.workspace_erased.v1"} | {
    "erasures",
    "closed_workspaces",
    "deleted_workspaces",
}
"""All that may still mention a deleted workspace. They hold nothing but its id and its user's."""
