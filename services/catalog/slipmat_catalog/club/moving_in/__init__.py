"""Bringing in work from other DJ software."""
