"""A service's own store: its event log, and the few plain tables that commit with it."""
