"""What a cluster's processes count. No label names a workspace, a user or a track."""

from prometheus_client import Counter, Gauge, Histogram

COMMANDS = Histogram("slipmat_command_seconds", "Commands sent, and the time until their answer", ["command", "status"])
EVENTS_PUBLISHED = Counter("slipmat_events_published", "Events relayed to the broker", ["source"])
WORK_OFFERED = Counter("slipmat_work_offered", "Stage messages published", ["stage", "queue"])
WORK = Histogram(
    "slipmat_work_seconds",
    "Stage messages handled, and the time until their acknowledgement",
    ["stage"],
    buckets=(0.1, 0.5, 1, 2, 5, 10, 30, 60, 300, 1800),
)
BUSY_SLOTS = Gauge("slipmat_busy_slots", "Worker slots in use", ["stage"])
HEALTHY = Gauge("slipmat_healthy", "Whether a check passed when it last ran", ["check"])
LOG_HEAD = Gauge("slipmat_log_position", "The end of a service's log", ["source"])
PROJECTED = Gauge("slipmat_projected_position", "How far the read models have followed a log", ["source"])
PARKED = Gauge("slipmat_parked", "Events and effects that failed, and wait to be tried again", ["service", "kind"])
HANDLING_FAILURES = Counter("slipmat_handling_failures", "Failed attempts at events and effects", ["service", "topic"])
BACKLOG = Gauge("slipmat_stage_backlog", "Tracks that wait for a stage, by the ledger", ["stage"])
