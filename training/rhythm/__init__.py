"""Trains the pulse and bar networks."""
