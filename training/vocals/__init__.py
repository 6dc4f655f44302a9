"""The vocals network."""
