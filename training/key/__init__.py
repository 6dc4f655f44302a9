"""The key network."""
