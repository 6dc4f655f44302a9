"""Cues in bulk: the same thing on the same pad in every track."""
