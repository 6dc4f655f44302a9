"""Writes tags into users' files when they ask, and puts the old ones back."""
