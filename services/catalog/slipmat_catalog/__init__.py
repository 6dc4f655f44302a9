"""Tracks and all human work on them: reviews, cues, crates and club export."""
