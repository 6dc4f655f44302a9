"""Gigs, and the plays that they give to tracks."""
