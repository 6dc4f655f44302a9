"""Pages that need no analysis, on a server that does none."""
