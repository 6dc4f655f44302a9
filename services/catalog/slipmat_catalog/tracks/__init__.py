"""Tracks: what may change one, how imports merge into it, and how each change is worded and undone."""
