"""Bringing in the work that was done in other programs."""
